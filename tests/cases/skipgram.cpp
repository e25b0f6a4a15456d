#include "hopvec/ops/skipgram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/skipgram.hpp"

namespace hopvec::test::skipgram {
namespace {

using SkipGram = BackendTest;

constexpr double kTolerance = 2e-5;

/// CUDA then runs the kernel that has the reference's estimator; tests/cuda covers the other.
Context context_in(bool deterministic, int threads = 3) {
  return tested_context(
      {.threads = threads, .deterministic = deterministic, .precision = Precision::StrictFp32});
}

void expect_near(const Result& actual, const Result& expected) {
  EXPECT_TRUE(near(actual.embeddings, expected.embeddings, kTolerance));
  EXPECT_TRUE(near(actual.contexts, expected.contexts, kTolerance));
  EXPECT_NEAR(actual.loss, expected.loss, kTolerance * expected.loss);
  EXPECT_NEAR(actual.pairs, expected.pairs, kTolerance * expected.pairs);
}

void expect_parity(const Problem& problem, bool deterministic) {
  SCOPED_TRACE(deterministic ? "deterministic" : "fast");
  const Result expected = run(reference_context({.deterministic = deterministic}), problem);
  ASSERT_FALSE(near(expected.embeddings, problem.embeddings, 10 * kTolerance));
  expect_near(run(context_in(deterministic), problem), expected);
}

TEST_F(SkipGram, TakesAKnownStep) {
  // Every score is 0. Positions 1 and 2 apart weigh 1 and 1/2, and all negatives are node 3.
  const Result result =
      run(tested, {.walks = {1, 3, {0, 1, 2}},
                   .embeddings = {4, 2, {1, 0, 2, 0, 4, 0, 8, 0}},
                   .contexts = {4, 2, {0, 1, 0, 2, 0, 4, 0, 8}},
                   .noise = {0, 0, 0, 1},
                   .options = {.window = 2, .negatives = 1, .learning_rate = 0.05F}});
  expect_near(result, {.embeddings = {4, 2, {1, -0.2F, 2, -0.275F, 4, -0.2375F, 8, 0}},
                       .contexts = {4, 2, {0.1F, 1, 0.125F, 2, 0.0625F, 4, -0.2875F, 8}},
                       .loss = 10 * std::log(2.0),
                       .pairs = 5});
}

TEST_F(SkipGram, ATileStepsDownTheGradientOfItsLoss) {
  constexpr float kRate = 0x1p-7F;
  const Problem problem = random_problem({.nodes = 5, .walks = 1, .length = 8, .width = 3},
                                         {.window = 3, .negatives = 2, .learning_rate = kRate});
  const auto descended = [&](HostMatrix<> Problem::*table) {
    const auto loss = [&](const HostMatrix<>& point) {
      Problem moved = problem;
      moved.*table = point;
      return run(reference, moved).loss;
    };
    HostMatrix<> values = numeric_gradient(loss, problem.*table, 2e-3F);
    std::ranges::transform((problem.*table).values, values.values, values.values.begin(),
                           [](float value, float slope) { return value - kRate * slope; });
    return values;
  };
  const Result result = run(tested, problem);
  EXPECT_TRUE(near(result.embeddings, descended(&Problem::embeddings), kTolerance));
  EXPECT_TRUE(near(result.contexts, descended(&Problem::contexts), kTolerance));
}

TEST_F(SkipGram, MatchesTheReferenceAtAnyWidthAndLayout) {
  std::uint32_t seed = 0;
  for (const int width : {1, 7, 16, 20, 48, 128, 132, 259, 388}) {
    for (const Layout layout : {Layout::Packed, Layout::Padded, Layout::Unaligned}) {
      SCOPED_TRACE(::testing::Message() << "width " << width << ", seed " << ++seed);
      const bool in_rounds = seed % 2 == 0;
      Problem problem =
          random_problem({.nodes = in_rounds ? 64 : 20, .length = 9, .width = width, .seed = seed},
                         {.window = 2, .negatives = 1, .seed = seed});
      problem.layout = layout;
      problem.totals = seed % 5 != 0;
      expect_parity(problem, in_rounds);
    }
  }
}

TEST_F(SkipGram, MatchesTheReferenceWithAnyWindowAndNegatives) {
  for (const auto& [window, negatives] : {std::pair{1, 0}, {3, 2}, {10, 5}, {0x7FFFFFFF, 1}}) {
    SCOPED_TRACE(::testing::Message() << "window " << window << ", " << negatives << " negatives");
    expect_parity(random_problem({.length = 35}, {.window = window, .negatives = negatives}),
                  false);
  }
  // Too many targets for shared memory.
  expect_parity(random_problem({.walks = 1, .length = 9}, {.negatives = 70}), false);
  expect_parity(random_problem({.nodes = 64, .length = 5}, {.negatives = 70}), true);
}

TEST_F(SkipGram, RoundsMatchTheReferenceOnWalksOfAnyLength) {
  Problem problem =
      random_problem({.nodes = 400, .walks = 29, .length = 18}, {.window = 4,
                                                                 .negatives = 1,
                                                                 .learning_rate = 0.05F,
                                                                 .learning_rate_drop = 0.002F,
                                                                 .first_walk = 1LL << 40});
  for (int walk = 0; walk < 18; ++walk) problem.walks(walk + 5, walk) = kNoNode;
  expect_parity(problem, true);
}

TEST_F(SkipGram, TheFastModeTrainsEveryWalkOnce) {
  // No two walks share a node, so their order does not matter.
  Problem problem = random_problem({.nodes = 370, .walks = 37, .length = 10},
                                   {.window = 2, .negatives = 0, .learning_rate_drop = 5e-4F});
  std::iota(problem.walks.values.begin(), problem.walks.values.end(), 0);
  for (int walk = 0; walk < 10; ++walk) problem.walks(3 * walk, walk) = kNoNode;
  expect_parity(problem, false);
}

TEST_F(SkipGram, BatchesDrawAsOneCallWould) {
  const Problem whole = random_problem({}, {.window = 2, .negatives = 1, .learning_rate = 0.01F});
  Problem part = whole;
  Result result;
  for (int walk = 0; walk < 2; ++walk) {
    part.walks = to_host(reference, whole.walks.view().row_block(walk, 1));
    part.options.first_walk = walk;
    result = run(tested, part);
    part.embeddings = result.embeddings;
    part.contexts = result.contexts;
  }
  EXPECT_EQ(result.contexts.values, run(tested, whole).contexts.values);
  part = whole;
  part.options.seed = 1;
  EXPECT_NE(result.contexts.values, run(tested, part).contexts.values);
}

TEST_F(SkipGram, PaddingIsNeverTrained) {
  for (const bool deterministic : {false, true}) {
    expect_padding_untrained(context_in(deterministic), 5);
  }
}

TEST_F(SkipGram, DeterministicModeRepeatsItsBitsAtAnyThreadCount) {
  const Problem problem = random_problem({.nodes = 700, .walks = 25, .length = 12, .width = 20},
                                         {.window = 3, .negatives = 1});
  const Result expected = run(context_in(true, 1), problem);
  for (const int threads : {2, 5}) {
    const Result actual = run(context_in(true, threads), problem);
    EXPECT_EQ(actual.embeddings.values, expected.embeddings.values);
    EXPECT_EQ(actual.contexts.values, expected.contexts.values);
    EXPECT_EQ(actual.loss, expected.loss);
  }
}

TEST_F(SkipGram, StarsAndLoopsStayStableAtAnyRate) {
  Problem problem =
      random_problem({.nodes = 256, .walks = 24, .length = 24}, {.learning_rate = 100});
  for (int walk = 0; walk < 24; ++walk) {
    for (int i = 0; i < 24; ++i) {
      // Node 0 is the star's centre, and node 1 has only a loop.
      if (walk % 8 == 0 || i % 2 == 0) problem.walks(walk, i) = walk % 8 == 0 ? 1 : 0;
    }
  }
  problem.noise[0] = 100;
  for (const auto& [deterministic, negatives] : {std::pair{false, 5}, {true, 5}, {true, 1}}) {
    problem.options.negatives = negatives;
    const Result result = run(context_in(deterministic), problem);
    EXPECT_TRUE(near(result.embeddings, HostMatrix<>::zeros(256, 8), 5));
    EXPECT_LT(result.loss / result.pairs, (1 + negatives) * std::log(2.0));  // That of zeros.
  }
}

TEST_F(SkipGram, NamesWhatIsWrong) {
  const auto refuses = [&](std::string_view words, const std::function<void(Problem&)>& change) {
    Problem problem = random_problem({});
    change(problem);
    return fails_with(words, [&] { run(tested, problem); });
  };
  EXPECT_TRUE(refuses("window is 0", [](Problem& p) { p.options.window = 0; }));
  EXPECT_TRUE(refuses("negatives is -1", [](Problem& p) { p.options.negatives = -1; }));
  EXPECT_TRUE(refuses("learning rate", [](Problem& p) { p.options.learning_rate = NAN; }));
  EXPECT_TRUE(refuses("drop", [](Problem& p) { p.options.learning_rate_drop = INFINITY; }));
  EXPECT_TRUE(refuses("first_walk", [](Problem& p) { p.options.first_walk = -1; }));
  EXPECT_TRUE(refuses("noise has 19 nodes", [](Problem& p) { p.noise.pop_back(); }));
  EXPECT_TRUE(refuses("contexts", [](Problem& p) { p.contexts = random_matrix(20, 7, 1); }));

  Matrix<> table(tested, 1, 2);
  const NodeDistribution noise(tested, std::vector<float>{1});
  EXPECT_TRUE(fails_with(
      "overlap", [&] { skipgram_update(tested, {}, noise, table.view(), table.view(), {}); }));
}

}  // namespace
}  // namespace hopvec::test::skipgram

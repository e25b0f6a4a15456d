#include "hopvec/ops/pair_loss.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using PairLoss = BackendTest;

constexpr double kTolerance = 2e-5;
constexpr PairLossOptions kObjectives[] = {{Decoder::Dot, Loss::Squared},
                                           {Decoder::Dot, Loss::Logistic},
                                           {Decoder::Dot, Loss::NegativeSampling},
                                           {Decoder::SquaredDistance, Loss::Squared},
                                           {Decoder::SquaredDistance, Loss::Logistic},
                                           {Decoder::SquaredDistance, Loss::NegativeSampling}};

struct Problem {
  std::vector<NodeId> sources = {};
  std::vector<NodeId> targets = {};
  std::vector<float> values = {};
  HostMatrix<NodeId> negatives = {};
  HostMatrix<> source_table = {};
  HostMatrix<> target_table = {};  ///< Without rows, targets share the sources' table and gradient.
  PairLossOptions options = {};
  Layout layout = Layout::Packed;
  bool source_gradient = true;
  bool target_gradient = true;
  float earlier = 0;  ///< What the loss and every gradient hold beforehand.
};

struct Result {
  double loss = 0;
  HostMatrix<> sources;
  HostMatrix<> targets;
};

Result run(Context& context, const Problem& problem) {
  const bool shared = problem.target_table.rows == 0;
  const auto gradient_for = [&](HostMatrix<> table) {
    std::ranges::fill(table.values, problem.earlier);
    return GuardedMatrix(context, table, problem.layout);
  };
  const HostMatrix<>& target_table = shared ? problem.source_table : problem.target_table;
  const GuardedMatrix u(context, problem.source_table, problem.layout);
  const GuardedMatrix v(context, target_table, problem.layout);
  GuardedMatrix du = gradient_for(problem.source_table);
  GuardedMatrix dv = gradient_for(target_table);
  const Buffer<NodeId> sources(context, problem.sources);
  const Buffer<NodeId> targets(context, problem.targets);
  const Buffer<float> values(context, problem.values);
  const Matrix<NodeId> negatives(context, problem.negatives.view());
  Buffer<double> loss(context, std::vector<double>{problem.earlier});

  PairTables<float> gradients;
  if (problem.source_gradient) gradients.sources = du.view();
  if (problem.target_gradient) gradients.targets = shared ? du.view() : dv.view();
  pair_loss(context, {sources.view(), targets.view(), values.view(), negatives.view()},
            {u.view(), shared ? u.view() : v.view()}, gradients, loss.view(), problem.options);
  return {to_host(context, loss.view())[0], du.read(), dv.read()};
}

struct Shape {
  int pairs = 40;
  int negatives = 2;
  int width = 8;
  int nodes = 12;
  std::uint32_t seed = 1;
};

/// Sources come in runs, a third of the targets are one hub, and some nodes are out of range.
Problem random_problem(const Shape& shape, const PairLossOptions& options = {}) {
  std::mt19937 random(shape.seed);
  const auto node = [&] { return static_cast<NodeId>(random() % (shape.nodes + 2)) - 1; };
  const auto table = [&](int rows) {
    HostMatrix<> values = random_matrix(rows, shape.width, random());
    for (float& value : values.values) value *= 1.5F / std::sqrt(static_cast<float>(shape.width));
    return values;
  };
  Problem problem{.source_table = table(shape.nodes),
                  .target_table = table(shape.nodes - 1),
                  .options = options};
  for (int i = 0; i < shape.pairs; ++i) {
    problem.sources.push_back(i > 0 && random() % 3 != 0 ? problem.sources.back() : node());
    problem.targets.push_back(random() % 3 == 0 ? 1 : node());
    problem.values.push_back(static_cast<float>(random() % 9) / 8);
  }
  if (options.decoder == Decoder::Dot || options.loss != Loss::Squared) {
    problem.negatives = HostMatrix<NodeId>::zeros(shape.pairs, shape.negatives);
    std::ranges::generate(problem.negatives.values, node);
  }
  return problem;
}

/// In both modes.
void expect_parity(const Problem& problem) {
  Context reference = reference_context();
  const Result expected = run(reference, problem);
  for (const bool deterministic : {false, true}) {
    SCOPED_TRACE(deterministic ? "deterministic" : "fast");
    Context context = tested_context({.threads = 3, .deterministic = deterministic});
    const Result actual = run(context, problem);
    EXPECT_NEAR(actual.loss, expected.loss, kTolerance * (1 + std::fabs(expected.loss)));
    EXPECT_TRUE(near(actual.sources, expected.sources, kTolerance));
    EXPECT_TRUE(near(actual.targets, expected.targets, kTolerance));
  }
}

TEST_F(PairLoss, GivesKnownValues) {
  // The dot product is 1 and the squared distance is 13.
  Problem problem{.sources = {0},
                  .targets = {0},
                  .values = {0.5F},
                  .source_table = {1, 2, {1, 2}},
                  .target_table = {1, 2, {3, -1}}};
  const double losses[] = {
      0.25,   std::log1p(std::exp(1.0)) - 0.5,   0.5 * std::log1p(std::exp(-1.0)),
      156.25, std::log1p(std::exp(-13.0)) + 6.5, 0.5 * std::log1p(std::exp(13.0))};
  for (int i = 0; i < std::ssize(kObjectives); ++i) {
    problem.options = kObjectives[i];
    EXPECT_NEAR(run(tested, problem).loss, losses[i], 1e-6 * losses[i]) << i;
  }
  problem.options = {Decoder::SquaredDistance, Loss::Squared, 2};
  const Result result = run(tested, problem);
  EXPECT_EQ(result.sources.values, (std::vector<float>{-200, 300}));
  EXPECT_EQ(result.targets.values, (std::vector<float>{200, -300}));
}

TEST_F(PairLoss, GradientsMatchFiniteDifferences) {
  for (const PairLossOptions& options : kObjectives) {
    for (const bool shared : {false, true}) {
      Problem problem = random_problem({.pairs = 9, .width = 3, .nodes = 4, .seed = 3}, options);
      if (shared) problem.target_table = {};
      const auto numeric = [&](HostMatrix<> Problem::*table) {
        const auto loss = [&](const HostMatrix<>& point) {
          Problem moved = problem;
          moved.*table = point;
          return run(reference, moved).loss;
        };
        return numeric_gradient(loss, problem.*table, 2e-3F);
      };
      const Result result = run(tested, problem);
      ASSERT_GT(inner_product(result.sources, result.sources), 0.01);
      EXPECT_TRUE(near(result.sources, numeric(&Problem::source_table), 1e-3));
      if (shared) continue;
      EXPECT_TRUE(near(result.targets, numeric(&Problem::target_table), 1e-3));
    }
  }
}

TEST_F(PairLoss, MatchesTheReferenceAtAnyWidthAndLayout) {
  std::uint32_t seed = 0;
  for (const int width : {1, 4, 7, 16, 20, 33, 64, 128, 132, 259, 520}) {
    for (const Layout layout : {Layout::Packed, Layout::Padded, Layout::Unaligned}) {
      SCOPED_TRACE(::testing::Message() << "width " << width << ", seed " << ++seed);
      const int negatives = static_cast<int>(seed * 7 % 5);
      Problem problem =
          random_problem({.pairs = 14, .negatives = negatives, .width = width, .seed = seed},
                         kObjectives[(seed + seed / 6) % std::size(kObjectives)]);
      problem.layout = layout;
      problem.earlier = 0.5F;
      problem.options.scale = 0.75F;
      if (seed % 4 == 0) problem.target_table = {};
      if (seed % 5 == 0) problem.values = {};
      expect_parity(problem);
    }
  }
}

TEST_F(PairLoss, MatchesTheReferenceOnHubsAndManyNegatives) {
  expect_parity(random_problem({.pairs = 700, .negatives = 1, .nodes = 5}, {.scale = 0.1F}));
  expect_parity(random_problem({.pairs = 4, .negatives = 300, .nodes = 50}));
}

/// Every term counts.
Problem whole_problem(int pairs, int width, int nodes = 12) {
  Problem problem = random_problem({.pairs = 0, .negatives = 0, .width = width, .nodes = nodes});
  problem.target_table = {};
  for (int i = 0; i < pairs; ++i) {
    problem.sources.push_back(i % nodes);
    problem.targets.push_back(nodes - 1 - i % nodes);
  }
  return problem;
}

TEST_F(PairLoss, MatchesTheReferenceAroundEachWidth) {
  for (const int width : widths_up_to(256)) {
    SCOPED_TRACE(width);
    Problem problem = whole_problem(3, width);
    expect_parity(problem);
    problem.layout = Layout::Unaligned;
    if (width % 16 == 0) expect_parity(problem);
  }
}

TEST_F(PairLoss, MatchesTheReferenceAroundEachNumberOfTerms) {
  // A CPU has blocks of 256. Its second thread starts at the fourth, and three hold 24 at a time.
  const bool on_cpu = tested.device().kind == DeviceKind::Cpu;
  for (const int terms :
       on_cpu ? around({4, 8, 16, 256, 3 * 256, 24 * 256}) : around({4, 32, 256, 32 * 32})) {
    SCOPED_TRACE(terms);
    expect_parity(whole_problem(terms, terms < 100 ? 128 : 4, 500));
  }
}

TEST_F(PairLoss, MatchesTheReferenceWhereverARowsRunEnds) {
  // A GPU sorts the gradients by row, and cuts them into chunks of 64.
  for (const int first_run : around({64})) {
    for (const int second_run : around({64, 128})) {
      SCOPED_TRACE(::testing::Message() << first_run << " and " << second_run);
      Problem problem = whole_problem(first_run + second_run, 4);
      problem.target_gradient = false;
      std::ranges::fill(problem.sources, 1);
      std::fill_n(problem.sources.begin(), first_run, 0);
      expect_parity(problem);
    }
  }
}

TEST_F(PairLoss, MatchesTheReferenceAroundEachNumberOfBitsInARow) {
  for (const int nodes : around({16})) {
    Problem problem = whole_problem(200, 4, nodes);
    // A skipped pair is sorted as one row past the last.
    for (int pair = 1; pair < 200; pair += 50) problem.targets[pair] = kNoNode;
    expect_parity(problem);
  }
}

TEST_F(PairLoss, DISABLED_SlowCountsEveryTermAroundTheLargestBatch) {
  Context context = tested_context({.deterministic = true});
  for (const int terms : around({1 << 21})) {
    // Each term adds 1 to the loss, and -2 to its source's gradient.
    const Result result = run(context, {.sources = std::vector<NodeId>(terms),
                                        .targets = std::vector<NodeId>(terms),
                                        .source_table = {1, 1, {0}},
                                        .target_table = {1, 1, {1}},
                                        .options = {Decoder::Dot, Loss::Squared}});
    EXPECT_EQ(result.loss, terms);
    EXPECT_EQ(result.sources(0, 0), -2 * terms);
  }
}

TEST_F(PairLoss, EachGradientIsOptional) {
  for (const int wanted : {0, 1, 2}) {
    Problem problem = random_problem({});
    problem.source_gradient = wanted == 1;
    problem.target_gradient = wanted == 2;
    expect_parity(problem);
  }
}

TEST_F(PairLoss, OneTableMayBeTheFirstRowsOfTheOther) {
  const Matrix<> table(tested, HostMatrix<>{4, 1, {1, 2, 3, 4}}.view());
  const Buffer<NodeId> early(tested, std::vector<NodeId>{0, 1});
  const Buffer<NodeId> late(tested, std::vector<NodeId>{3, 2});
  tested.synchronize();
  for (const bool deterministic : {false, true}) {
    Context context = tested_context({.deterministic = deterministic});
    GuardedMatrix gradient(context, HostMatrix<>::zeros(4, 1), Layout::Packed);
    const auto few = table.view().row_block(0, 2);
    const auto of_few = gradient.view().row_block(0, 2);
    // Each call adds 2 (u v - 1) v to the gradient of u, and likewise to that of v.
    pair_loss(context, {early.view(), late.view()}, {few, table.view()}, {of_few, gradient.view()},
              {}, {Decoder::Dot, Loss::Squared});
    EXPECT_EQ(gradient.read().values, (std::vector<float>{24, 30, 20, 6}));
    pair_loss(context, {late.view(), early.view()}, {table.view(), few}, {gradient.view(), of_few},
              {}, {Decoder::Dot, Loss::Squared});
    EXPECT_EQ(gradient.read().values, (std::vector<float>{48, 60, 40, 12}));
  }
}

TEST_F(PairLoss, SkippedPairsTouchNothing) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Problem problem{.sources = {kNoNode, 0, 3, 1},
                        .targets = {0, kNoNode, 0, 2},
                        .negatives = {4, 1, {0, 0, 0, kNoNode}},
                        .source_table = {3, 1, {nan, 2, 1}},
                        .options = {Decoder::Dot, Loss::Squared}};
  for (const bool deterministic : {false, true}) {
    Context context = tested_context({.deterministic = deterministic});
    const Result result = run(context, problem);
    EXPECT_EQ(result.loss, 1);
    EXPECT_EQ(result.sources.values, (std::vector<float>{0, 2, 4}));
    EXPECT_EQ(run(context, {.source_table = {1, 1, {1}}}).loss, 0);
  }
}

TEST_F(PairLoss, LogisticLossIsAccurateAtAnyScore) {
  for (const float score : {-3e4F, -90.0F, -7.3F, -0.51F, 0.0F, 1e-3F, 2.2F, 17.0F, 200.0F}) {
    const Result result = run(tested, {.sources = {0},
                                       .targets = {0},
                                       .source_table = {1, 1, {score}},
                                       .target_table = {1, 1, {1}}});
    const double loss = std::max(0.0F, -score) + std::log1p(std::exp(-std::fabs(double{score})));
    EXPECT_NEAR(result.loss, loss, 2e-6 * loss + 1e-11) << score;
    EXPECT_NEAR(result.sources(0, 0), -1 / (1 + std::exp(double{score})), 3e-7) << score;
  }
}

TEST_F(PairLoss, DeterministicModeRepeatsItsBitsAtAnyThreadCount) {
  Problem problem = random_problem({.pairs = 800, .negatives = 2, .width = 20, .nodes = 30});
  problem.target_table = {};
  Context serial = tested_context({.threads = 1, .deterministic = true});
  const Result expected = run(serial, problem);
  for (const int threads : {2, 5}) {
    Context context = tested_context({.threads = threads, .deterministic = true});
    const Result actual = run(context, problem);
    EXPECT_EQ(actual.loss, expected.loss);
    EXPECT_EQ(actual.sources.values, expected.sources.values);
  }
}

TEST_F(PairLoss, NamesWhatIsWrong) {
  const auto refuses = [&](std::string_view words, const auto& change) {
    Problem problem = random_problem({});
    change(problem);
    return fails_with(words, [&] { run(tested, problem); });
  };
  EXPECT_TRUE(refuses("Classifier", [](Problem& p) { p.options.decoder = Decoder::Classifier; }));
  EXPECT_TRUE(refuses("Softmax", [](Problem& p) { p.options.loss = Loss::Softmax; }));
  EXPECT_TRUE(refuses("negatives do not go", [](Problem& p) { p.options = kObjectives[3]; }));
  EXPECT_TRUE(refuses("scale", [](Problem& p) { p.options.scale = std::nanf(""); }));
  EXPECT_TRUE(refuses("pairs.targets", [](Problem& p) { p.targets.pop_back(); }));
  EXPECT_TRUE(refuses("pairs.values", [](Problem& p) { p.values.pop_back(); }));
  EXPECT_TRUE(
      refuses("tables.targets", [](Problem& p) { p.target_table = random_matrix(3, 2, 1); }));

  Matrix<> table(tested, 2, 2);
  EXPECT_TRUE(fails_with("overlap", [&] {
    pair_loss(tested, {}, {table.view(), table.view()}, {.sources = table.view()}, {});
  }));
}

}  // namespace
}  // namespace hopvec::test

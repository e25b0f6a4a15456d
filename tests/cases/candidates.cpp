#include "hopvec/ops/candidates.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "hopvec/graph.hpp"
#include "host/ops/dense.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

struct Shape {
  int queries;
  int candidates;
  int width;
};

// Around a vector, a strip and a tile of the CPU, and a block, a part and a slice of CUDA.
const std::vector<Shape> kShapes{{1, 1, 1},     {15, 31, 7},  {17, 33, 8},  {127, 95, 9},
                                 {129, 97, 16}, {260, 5, 63}, {3, 257, 64}, {2, 400, 65},
                                 {5, 40, 128},  {4, 36, 129}, {2, 9, 260}};

std::vector<NodeId> drawn(int count, int below, int seed) {
  std::mt19937 random(seed);
  std::vector<NodeId> ids(count);
  for (NodeId& id : ids) id = static_cast<NodeId>(random() % below);
  return ids;
}

struct Problem {
  HostMatrix<> queries;
  HostMatrix<> candidates;
  std::vector<NodeId> targets = {};
  HostMatrix<> positives = {};
  std::vector<float> bias = {};
  std::vector<float> weights = {};
  float temperature = 1;
  int groups = 1;
};

/// The losses as one row, and then the three gradients.
std::vector<HostMatrix<>> solved(Context& context, const Problem& problem,
                                 Layout layout = Layout::Packed, bool differentiates = true) {
  std::vector<GuardedMatrix> inputs;
  std::vector<GuardedMatrix> results;
  results.emplace_back(context, random_matrix(1, problem.queries.rows, 9));
  for (const HostMatrix<>* input : {&problem.queries, &problem.candidates, &problem.positives}) {
    inputs.emplace_back(context, *input, layout);
    results.emplace_back(context, *input, layout);
  }
  const Buffer<NodeId> targets(context, problem.targets);
  const Buffer<float> bias(context, problem.bias);
  const Buffer<float> weights(context, problem.weights);
  const SoftmaxGradients gradients{results[1].view(), results[2].view(), results[3].view()};
  candidate_softmax(context,
                    {inputs[0].view(), inputs[1].view(), targets.view(), inputs[2].view(),
                     bias.view(), weights.view()},
                    differentiates ? gradients : SoftmaxGradients{},
                    {results[0].view().data, problem.queries.rows, context.device()},
                    {problem.temperature, problem.groups});
  std::vector<HostMatrix<>> read(results.size());
  std::ranges::transform(results, read.begin(), &GuardedMatrix::read);
  return read;
}

Problem problem_of(const Shape& shape, bool with_positives) {
  const auto [queries, candidates, width] = shape;
  Problem problem{random_matrix(queries, width, 1), random_matrix(candidates, width, 2)};
  problem.temperature = std::sqrt(static_cast<float>(width)) / 4;
  if (with_positives) {
    problem.positives = random_matrix(queries, width, 3);
    problem.weights = random_matrix(1, queries, 4).values;
  } else {
    problem.targets = drawn(queries, candidates + 1, 5);  // The last is out of range.
    problem.bias = random_matrix(1, candidates, 6).values;
  }
  return problem;
}

class CandidateSoftmax : public BackendTest {
 protected:
  void expect_the_reference(Context& context, const Problem& problem, double tolerance,
                            Layout layout = Layout::Packed) {
    const auto actual = solved(context, problem, layout);
    const auto expected = solved(reference, problem);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(near(actual[i], expected[i], tolerance)) << "result " << i;
    }
  }
};

TEST_F(CandidateSoftmax, GivesKnownValues) {
  // The logits are log 1, log 3 and minus infinity.
  const auto results = solved(tested, {.queries = {1, 1, {2}},
                                       .candidates = {3, 1, {0, std::log(3.0F), 5}},
                                       .targets = {0},
                                       .bias = {0, 0, -INFINITY},
                                       .temperature = 2});
  EXPECT_TRUE(near(results[0], {1, 1, {std::log(4.0F)}}, 1e-6));
  EXPECT_TRUE(near(results[1], {1, 1, {0.375F * std::log(3.0F)}}, 1e-6));
  EXPECT_TRUE(near(results[2], {3, 1, {-0.75F, 0.75F, 0}}, 1e-6));
}

TEST_F(CandidateSoftmax, HasTheGradientsOfItsLosses) {
  for (const bool with_positives : {false, true}) {
    const Problem problem = problem_of({3, 4, 2}, with_positives);
    const auto results = solved(tested, problem);
    int place = 0;
    for (const auto input : {&Problem::queries, &Problem::candidates, &Problem::positives}) {
      const auto total = [&](const HostMatrix<>& changed) {
        Problem other = problem;
        other.*input = changed;
        const std::vector<float> losses = solved(tested, other, Layout::Packed, false)[0].values;
        return std::accumulate(losses.begin(), losses.end(), 0.0);
      };
      EXPECT_TRUE(near(results[++place], numeric_gradient(total, problem.*input), 2e-3));
    }
  }
}

TEST_F(CandidateSoftmax, MatchesTheReferenceAtEveryShape) {
  Context rounding = tested_context();
  bool with_positives = false;
  for (const Shape& shape : kShapes) {
    SCOPED_TRACE(std::to_string(shape.queries) + " x " + std::to_string(shape.candidates));
    with_positives = !with_positives;
    expect_the_reference(tested, problem_of(shape, with_positives), 1e-4, Layout::Unaligned);
    expect_the_reference(rounding, problem_of(shape, !with_positives), 2e-2);
  }
}

TEST_F(CandidateSoftmax, KeepsGroupsApart) {
  const auto results = solved(tested, {.queries = {2, 1, {1, 1}},
                                       .candidates = {4, 1, {0, 0, 9, 9}},
                                       .targets = {1, 0},
                                       .groups = 2});
  EXPECT_TRUE(near(results[2], {4, 1, {0.5F, -0.5F, -0.5F, 0.5F}}, 1e-5));
  Context two = tested_context({.threads = 2, .precision = Precision::StrictFp32});
  for (const Shape shape : {Shape{8, 1040, 3}, Shape{1040, 8, 3}, Shape{12, 12, 70}}) {
    Problem problem = problem_of(shape, shape.queries == 8);
    for (NodeId& target : problem.targets) target %= 3;
    problem.groups = 4;
    expect_the_reference(two, problem, 1e-4, Layout::Padded);
  }
}

TEST_F(CandidateSoftmax, SurvivesHugeLogitsAndShowsNan) {
  Problem problem{
      .queries = {2, 1, {100, -100}}, .candidates = {3, 1, {-64, 32, 0}}, .targets = {1, 1}};
  expect_the_reference(tested, problem, 1e-5);
  problem.candidates.values[2] = NAN;
  EXPECT_TRUE(std::isnan(solved(tested, problem)[0].values[0]));
}

TEST_F(CandidateSoftmax, GivesTheSameBitsAtAnyThreadCount) {
  const Problem problem = problem_of({40, 700, 12}, false);
  Context one = tested_context({.threads = 1});
  Context three = tested_context({.threads = 3});
  const auto expected = solved(one, problem);
  const auto actual = solved(three, problem);
  for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_EQ(actual[i].values, expected[i].values);
}

TEST_F(CandidateSoftmax, RefusesWhatDoesNotFit) {
  Problem problem = problem_of({2, 3, 4}, true);
  problem.targets = {0, 1};
  EXPECT_TRUE(fails_with("either targets or positives", [&] { solved(tested, problem); }));
  problem.positives = {};
  problem.temperature = 0;
  EXPECT_TRUE(fails_with("temperature", [&] { solved(tested, problem); }));
  problem.candidates = random_matrix(3, 5, 1);
  EXPECT_TRUE(fails_with("candidates is 3 x 5", [&] { solved(tested, problem); }));
}

struct Found {
  std::vector<NodeId> indices;
  std::vector<float> scores;
  std::vector<double> ranks;  ///< With ties to the lower index, and then at their mean. NaN is 0.

  friend bool operator==(const Found&, const Found&) = default;
};

Found searched(Context& context, const Problem& problem, int k, const Csr& excluded = {}) {
  const GuardedMatrix queries(context, problem.queries, Layout::Unaligned);
  const GuardedMatrix candidates(context, problem.candidates, Layout::Padded);
  const std::int64_t count = problem.queries.rows;
  const Buffer<std::int64_t> offsets(context, excluded.offsets);
  const Buffer<NodeId> left_out(context, excluded.indices);
  const CandidateSearch search{queries.view(),
                               candidates.view(),
                               {excluded.rows, excluded.cols, left_out.size(), offsets.data(),
                                left_out.data(), nullptr, context.device()}};
  Matrix<NodeId> indices(context, count, k);
  GuardedMatrix scores(context, HostMatrix<>::zeros(count, k), Layout::Padded);
  top_k(context, search, indices.view(), scores.view());
  const Buffer<NodeId> targets(context, problem.targets);
  Buffer<double> ranks(context, 2 * count);
  rank_targets(context, search, targets.view(), ranks.view().subspan(0, count));
  rank_targets(context, search, targets.view(), ranks.view().subspan(count, count), Ties::Mean);
  Found found{to_host(context, indices.view()).values, scores.read().values,
              to_host(context, ranks.view())};
  std::ranges::replace_if(
      found.ranks, [](double rank) { return std::isnan(rank); }, 0);
  return found;
}

using CandidateSearches = BackendTest;

TEST_F(CandidateSearches, GiveKnownValues) {
  const Problem problem{{3, 1, {1, -1, 0}}, {5, 1, {2, 7, 2, NAN, 2}}, {2, 3, 4}};
  const Found found = searched(tested, problem, 4, {3, 5, {0, 0, 4, 6}, {4, 0, 4, 9, 1, 4}});
  EXPECT_EQ(found.indices, (std::vector<NodeId>{1, 0, 2, 4, 2, 1, -1, -1, 0, 2, -1, -1}));
  EXPECT_EQ(std::vector(found.scores.begin(), found.scores.begin() + 7),
            (std::vector<float>{7, 2, 2, 2, -2, -7, -INFINITY}));
  EXPECT_EQ(found.ranks, (std::vector<double>{3, 0, 3, 3, 0, 2}));
}

// Small whole numbers have exact sums, and many ties.
TEST_F(CandidateSearches, MatchTheReferenceAtEveryShape) {
  std::vector<Shape> shapes = kShapes;
  shapes.push_back({2, 4200, 2});
  int turn = 0;
  for (const auto [queries, candidates, width] : shapes) {
    SCOPED_TRACE(std::to_string(queries) + " x " + std::to_string(candidates));
    Problem problem = problem_of({queries, candidates, width}, false);
    for (HostMatrix<>* table : {&problem.queries, &problem.candidates}) {
      for (float& value : table->values) value = std::round(3 * value);
    }
    Csr excluded{queries, candidates};
    for (int query = 0; query < queries; ++query) {
      std::vector<NodeId> row = drawn(query % 5, candidates, query);
      if (query % 2 == 0) std::ranges::sort(row);
      excluded.indices.insert(excluded.indices.end(), row.begin(), row.end());
      excluded.offsets.push_back(std::ssize(excluded.indices));
    }
    const int k = queries > 100 ? 2 : std::array{1, 33, 5, 32, 65}[turn++ % 5];
    Context context = tested_context({.threads = 3});
    EXPECT_TRUE(searched(context, problem, k, excluded) ==
                searched(reference, problem, k, excluded));
  }
}

TEST_F(CandidateSearches, TellApartWhatTensorCoresWouldRoundTogether) {
  Problem problem{{1, 1, {1}}, HostMatrix<>::zeros(100, 1), {49}};
  for (int row = 0; row < 100; ++row)
    problem.candidates(row, 0) = 1 + static_cast<float>(row) * 0x1p-22F;
  Context rounding = tested_context();
  const Found found = searched(rounding, problem, 2);
  EXPECT_EQ(found.indices, (std::vector<NodeId>{99, 98}));
  EXPECT_EQ(found.ranks, (std::vector<double>{51, 51}));
}

TEST_F(CandidateSearches, RankEachOfTheTopAtItsPlace) {
  Problem problem = problem_of({6, 150, 37}, false);
  const Found top = searched(tested, problem, 6);
  for (int query = 0; query < 6; ++query) problem.targets[query] = top.indices[7 * query];
  EXPECT_EQ(searched(tested, problem, 1).ranks,
            (std::vector<double>{1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}));
}

using AddRows = BackendTest;

TEST_F(AddRows, AddsRepeatedRowsAndSkipsThoseOutOfRange) {
  for (const int width : {1, 8, 131}) {
    const auto added = [&](Context& context) {
      std::vector<NodeId> rows = drawn(300, 4, 1);
      rows[7] = kNoNode;
      GuardedMatrix out(context, random_matrix(3, width, 2));
      add_rows(context, Matrix<>(context, random_matrix(300, width, 3).view()).view(),
               Buffer<NodeId>(context, rows).view(), out.view());
      return out.read();
    };
    EXPECT_TRUE(near(added(tested), added(reference), 1e-5));
  }
}

}  // namespace
}  // namespace hopvec::test

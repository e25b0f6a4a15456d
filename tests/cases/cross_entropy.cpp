#include "hopvec/ops/cross_entropy.hpp"

#include <cmath>
#include <numeric>

#include "tests/support/backend_test.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using CrossEntropy = BackendTest;

/// Softmax if it has labels, and otherwise sigmoid.
struct Problem {
  std::vector<NodeId> rows;
  std::vector<std::int32_t> labels = {};
  HostMatrix<> targets = {};
};

struct Scored {
  std::vector<float> totals;
  HostMatrix<> gradient;
};

Scored score(Context& context, const Problem& problem, const HostMatrix<>& logits) {
  const GuardedMatrix input(context, logits, Layout::Unaligned);
  GuardedMatrix gradient(context, logits, Layout::Padded);
  const Buffer<NodeId> rows(context, problem.rows);
  const Buffer<std::int32_t> labels(context, problem.labels);
  const Matrix<> targets(context, problem.targets.view());
  Buffer<double> totals(context, std::vector<double>(kTotalCount, 99));
  if (problem.labels.empty()) {
    sigmoid_cross_entropy(context, input.view(), targets.view(), rows.view(), gradient.view(),
                          totals.view());
  } else {
    softmax_cross_entropy(context, input.view(), labels.view(), rows.view(), gradient.view(),
                          totals.view());
  }
  const std::vector<double> sums = to_host(context, totals.view());
  return {{sums.begin(), sums.end()}, gradient.read()};
}

Problem random_problem(bool softmax, int rows, int classes) {
  Problem problem;
  for (NodeId row = rows - 1; row >= 0; --row) {
    if (row % 4 != 1) problem.rows.push_back(row);
    if (softmax) problem.labels.push_back(row * 7 % classes);
  }
  problem.targets = random_matrix(rows, classes, 2);
  for (float& target : problem.targets.values) target = std::abs(target);
  return problem;
}

TEST_F(CrossEntropy, SoftmaxSkipsWhatIsOutOfRangeAndPredictsTheFirstOfTies) {
  const Scored result =
      score(tested, {{0, 1, 2, 7}, {0, 1, -1}}, {3, 2, {5, 5, 1000, -1000, 1, 2}});
  EXPECT_TRUE(near(result.totals, std::vector<float>{std::log(2.0F) + 2000, 1, 2, 2}, 1e-6));
  EXPECT_TRUE(near(result.gradient, {3, 2, {-0.125F, 0.125F, 0.25F, -0.25F, 0, 0}}, 1e-6));
}

TEST_F(CrossEntropy, SigmoidCountsForMicroF1AndSurvivesHugeLogits) {
  const Scored result = score(tested, {{0}, {}, {1, 4, {1, 0, 1, 1}}}, {1, 4, {500, 500, -500, 0}});
  EXPECT_TRUE(near(result.totals, std::vector<float>{1000 + std::log(2.0F), 1, 2, 3}, 1e-6));
  EXPECT_TRUE(near(result.gradient, {1, 4, {0, 1, -1, -0.5F}}, 1e-6));
}

TEST_F(CrossEntropy, NoRowsGiveZeros) {
  const Scored result = score(tested, {{}, {0}}, {1, 2, {1, 2}});
  EXPECT_EQ(result.totals, std::vector<float>(kTotalCount, 0));
  EXPECT_EQ(result.gradient.values, std::vector<float>(2, 0));
}

TEST_F(CrossEntropy, MatchesTheReference) {
  for (const bool softmax : {true, false}) {
    for (const auto& [rows, classes] : {std::pair{1, 1}, {90, 7}, {60, 75}}) {
      const Problem problem = random_problem(softmax, rows, classes);
      const Scored actual = score(tested, problem, random_matrix(rows, classes, 1));
      const Scored expected = score(reference, problem, random_matrix(rows, classes, 1));
      EXPECT_TRUE(near(actual.totals, expected.totals, 1e-6));
      EXPECT_TRUE(near(actual.gradient, expected.gradient, 1e-7));
    }
  }
}

TEST_F(CrossEntropy, MatchesTheReferenceAroundEachSize) {
  const auto expect_parity = [&](bool softmax, int rows, int classes) {
    SCOPED_TRACE(::testing::Message() << rows << " x " << classes);
    Problem problem = random_problem(softmax, rows, classes);
    problem.rows.resize(rows);
    std::iota(problem.rows.begin(), problem.rows.end(), 0);
    HostMatrix<> logits = random_matrix(rows, classes, 1);
    // The last class ties with the label in the first row, and wins the last.
    logits(0, 0) = logits(0, classes - 1) = logits(rows - 1, classes - 1) = 2;
    if (softmax) problem.labels.back() = classes - 1;
    const Scored actual = score(tested, problem, logits);
    const Scored expected = score(reference, problem, logits);
    EXPECT_TRUE(near(actual.totals, expected.totals, 1e-6));
    EXPECT_TRUE(near(actual.gradient, expected.gradient, 1e-7));
  };
  for (const bool softmax : {true, false}) {
    for (const int classes : around({32, 64})) expect_parity(softmax, 5, classes);
    for (const int rows : around({8, 32})) expect_parity(softmax, rows, 32);
  }
  for (const int rows : around({4096})) expect_parity(false, rows, 1);  // A GPU's most warps.
}

TEST_F(CrossEntropy, GradientsMatchFiniteDifferences) {
  const HostMatrix<> logits = random_matrix(4, 3, 1);
  for (const bool softmax : {true, false}) {
    const Problem problem = random_problem(softmax, 4, 3);
    const auto mean_loss = [&](const HostMatrix<>& at) {
      return score(reference, problem, at).totals[kTotalLoss] / std::ssize(problem.rows);
    };
    EXPECT_TRUE(
        near(score(tested, problem, logits).gradient, numeric_gradient(mean_loss, logits), 1e-4));
  }
}

}  // namespace
}  // namespace hopvec::test

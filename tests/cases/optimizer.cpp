#include "hopvec/ops/optimizer.hpp"

#include <cmath>
#include <numeric>

#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using Optimizers = BackendTest;

HostMatrix<> descend(Context& context, const OptimizerOptions& options, const HostMatrix<>& start,
                     const std::vector<HostMatrix<>>& gradients, Layout layout = Layout::Packed) {
  Optimizer optimizer(context, start.rows, start.cols, options);
  GuardedMatrix parameters(context, start, layout);
  for (std::uint64_t step = 0; step < gradients.size(); ++step) {
    optimizer.update(context, parameters.view(), Matrix<>(context, gradients[step].view()).view(),
                     {step});
  }
  return parameters.read();
}

TEST_F(Optimizers, SgdAddsWeightDecayToTheGradient) {
  EXPECT_EQ(
      descend(tested, {UpdateRule::Sgd, 0.5F, 0.25F}, {1, 2, {4, -8}}, {{1, 2, {1, 0}}}).values,
      (std::vector<float>{3, -7}));
}

TEST_F(Optimizers, AdamCorrectsItsMoments) {
  // The second step has the mean -1.1 / 1.9 and the mean square (0.999 + 4) / 1.999.
  const float second_step = -1.1F / 1.9F / std::sqrt(4.999F / 1.999F);
  EXPECT_TRUE(near(descend(tested, {.learning_rate = 1}, {1, 1, {0}}, {{1, 1, {1}}, {1, 1, {-2}}}),
                   {1, 1, {-1 - second_step}}, 1e-5));
}

TEST_F(Optimizers, MatchTheReference) {
  const HostMatrix<> start = random_matrix(250, 37, 1);
  const std::vector gradients{random_matrix(250, 37, 2), random_matrix(250, 37, 3)};
  for (const UpdateRule rule : {UpdateRule::Sgd, UpdateRule::Adam}) {
    for (const Layout layout : {Layout::Packed, Layout::Unaligned}) {
      const OptimizerOptions options{rule, 0.01F, 0.125F};
      EXPECT_TRUE(near(descend(tested, options, start, gradients, layout),
                       descend(reference, options, start, gradients), 1e-5));
    }
  }
}

TEST_F(Optimizers, MatchTheReferenceAroundEachSize) {
  const auto expect_parity = [&](int rows, int cols) {
    std::vector<NodeId> listed(rows);
    std::iota(listed.begin(), listed.end(), 0);
    const auto run = [&](Context& context) {
      Optimizer optimizer(context, rows, cols);
      GuardedMatrix parameters(context, random_matrix(rows, cols, 1));
      GuardedMatrix gradient(context, random_matrix(rows, cols, 2));
      optimizer.update(context, parameters.view(), gradient.view(), {0});
      optimizer.update_rows(context, parameters.view(), gradient.view(),
                            Buffer<NodeId>(context, listed).view(), {1});
      return parameters.read();
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-5)) << rows << " x " << cols;
  };
  for (const int cols : around({8, 16, 32, 256, kCpuBlockWork})) expect_parity(1, cols);
  for (const int rows : around({8})) expect_parity(rows, kCpuBlockWork / 8);
}

TEST_F(Optimizers, ListedRowsAreUpdatedOnceAStepAndOthersNever) {
  constexpr int kCols = 35;
  const auto constant_rows = [](const std::vector<float>& values) {
    HostMatrix<> matrix{std::ssize(values), kCols};
    for (const float value : values) matrix.values.insert(matrix.values.end(), kCols, value);
    return matrix;
  };
  const Buffer<NodeId> rows(tested, std::vector<NodeId>{2, 0, 2, kNoNode, 2, 3});
  for (const UpdateRule rule : {UpdateRule::Sgd, UpdateRule::Adam}) {
    Optimizer optimizer(tested, 3, kCols, {rule, 1});
    GuardedMatrix parameters(tested, constant_rows({5, 5, 5}), Layout::Unaligned);
    for (std::uint64_t step = 0; step < 2; ++step) {
      GuardedMatrix gradient(tested, constant_rows({1, 1, -1}), Layout::Padded);
      optimizer.update_rows(tested, parameters.view(), gradient.view(), rows.view(), {step});
      optimizer.update_rows(tested, parameters.view(), gradient.view(), rows.view(), {step});
      EXPECT_EQ(gradient.read().values, constant_rows({0, 1, 0}).values);
    }
    EXPECT_TRUE(near(parameters.read(), constant_rows({3, 5, 7}), 1e-5));
  }
}

TEST_F(Optimizers, RefuseBadOptionsAndShapes) {
  EXPECT_TRUE(fails_with("learning rate", [&] { Optimizer(tested, 1, 1, {.learning_rate = 0}); }));
  EXPECT_TRUE(fails_with("beta", [&] { Optimizer(tested, 1, 1, {.beta2 = 1}); }));
  Matrix<> wrong(tested, 2, 2);
  EXPECT_TRUE(fails_with("parameters is 2 x 2, but must be 1 x 1", [&] {
    Optimizer(tested, 1, 1).update(tested, wrong.view(), wrong.view(), {});
  }));
}

}  // namespace
}  // namespace hopvec::test

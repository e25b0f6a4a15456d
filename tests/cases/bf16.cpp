// Precision::Bf16, and the operations that it is made of.
#include "hopvec/hopvec.hpp"
#include "host/model/encoders.hpp"
#include "host/ops/dense.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/methods.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

constexpr Layout kLayouts[] = {Layout::Packed, Layout::Padded, Layout::Unaligned};

HostMatrix<> rounded(HostMatrix<> matrix) {
  for (float& value : matrix.values) value = kernels::to_float(kernels::to_bf16(value));
  return matrix;
}

class InBf16 : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (!IsSkipped()) half = tested_context({.precision = Precision::Bf16});
  }

  Context half = reference;
};

TEST_F(InBf16, AProductIsThatOfTheWidenedMatrix) {
  const auto expect_product = [&](Context& context, int rows, int cols, int depth, int variant) {
    const MatmulOptions how{(variant & 1) != 0, (variant & 2) != 0, (variant & 4) != 0};
    const auto a =
        rounded(how.transpose_a ? random_matrix(depth, rows, 1) : random_matrix(rows, depth, 1));
    auto b = how.transpose_b ? random_matrix(cols, depth, 2) : random_matrix(depth, cols, 2);
    if (&context == &half) b = rounded(b);
    HostMatrix<> expected = random_matrix(rows, cols, 3);
    GuardedMatrix out(context, expected, kLayouts[variant % 3]);
    matmul(reference, a.view(), b.view(), expected.view(), how);
    matmul(context, Bf16Matrix(context, a, kLayouts[variant % 3]).view(),
           GuardedMatrix(context, b).view(), out.view(), how);
    EXPECT_TRUE(near(out.read(), expected, 1e-4)) << rows << " x " << depth << ", " << variant;
  };
  for (Context* context : {&tested, &half}) {
    for (int variant = 0; variant < 8; ++variant) expect_product(*context, 19, 20, 33, variant);
    for (const int depth : around({640})) expect_product(*context, 3, 17, depth, depth % 8);
    for (const int rows : around({512})) expect_product(*context, rows, 3, 5, rows % 8);
  }
}

TEST_F(InBf16, AWeightGradientBehindReluIsThatOfTheWidenedMatrix) {
  const HostMatrix<> x = rounded(random_matrix(1200, 48, 1));
  HostMatrix<> gradient = random_matrix(1200, 16, 2);
  for (float& value : gradient.values) value = std::max(value, 0.0F);
  auto expected = HostMatrix<>::zeros(48, 16);
  matmul(reference, x.view(), gradient.view(), expected.view(), {.transpose_a = true});
  GuardedMatrix out(tested, expected);
  weight_gradient(tested, Bf16Matrix(tested, x).view(), GuardedMatrix(tested, gradient).view(),
                  Activation::Relu, out.view());
  EXPECT_TRUE(near(out.read(), expected, 1e-4));
}

TEST_F(InBf16, DropoutConversionAndGatherRoundOnlyTheirResults) {
  for (const Layout layout : kLayouts) {
    for (const int width : {7, 12, 40}) {
      const HostMatrix<> x = rounded(random_matrix(9, width, 1));
      HostMatrix<> dropped = x;
      dropout(reference, x.view(), dropped.view(), 0.25F, {1});
      const GuardedMatrix wide(tested, x, layout);
      const Bf16Matrix narrow(tested, x, layout);
      Matrix<Bf16> result(tested, x.rows, width);
      const auto widened = [&] {
        GuardedMatrix out(tested, random_matrix(x.rows, width, 2), layout);
        convert(tested, result.view(), out.view());
        zero(tested, result.view());
        return out.read().values;
      };
      dropout<float>(tested, wide.view(), result.view(), 0.25F, {1}, {});
      EXPECT_EQ(widened(), rounded(dropped).values);
      dropout(tested, narrow.view(), result.view(), 0.25F, {1}, {});
      EXPECT_EQ(widened(), rounded(dropped).values);
      convert(tested, wide.view(), result.view());
      EXPECT_EQ(widened(), x.values);

      GuardedMatrix rows(tested, random_matrix(2, width, 3), layout);
      gather_rows(tested, narrow.view(), Buffer<NodeId>(tested, std::vector{kNoNode, 8}).view(),
                  rows.view());
      std::vector<float> expected(width);
      expected.insert(expected.end(), x.values.end() - width, x.values.end());
      EXPECT_EQ(rows.read().values, expected);
    }
  }
}

TEST_F(InBf16, AGradientIsGatheredExceptThroughAMaximum) {
  const Csr csr = random_csr({.rows = 30, .cols = 20, .weighted = true});
  const HostMatrix<> gradient = rounded(random_matrix(30, 24, 1));
  const Bf16Matrix narrow(tested, gradient);
  const AggregationPlan mean(tested, csr.view(), {Reduce::Mean});
  Matrix<> out(tested, 20, 24);
  aggregate_backward(tested, mean, Matrix<>(tested, gradient.view()).view(), out.view());
  const HostMatrix<> expected = to_host(tested, out.view());
  zero(tested, out.view());
  aggregate_backward(tested, mean, narrow.view(), out.view());
  EXPECT_EQ(to_host(tested, out.view()).values, expected.values);

  Matrix<std::int32_t> argmax(tested, 30, 24);
  EXPECT_TRUE(fails_with("must be fp32", [&] {
    aggregate_backward(tested, AggregationPlan(tested, csr.view(), {Reduce::Max}), narrow.view(),
                       out.view(), {.argmax = argmax.view()});
  }));
}

/// The distance between two matrices, as a share of the second's length.
double relative_error(HostMatrix<> actual, const HostMatrix<>& expected) {
  std::ranges::transform(actual.values, expected.values, actual.values.begin(), std::minus());
  return std::sqrt(inner_product(actual, actual) / inner_product(expected, expected));
}

TEST_F(InBf16, ANetworksOutputsAndGradientsAreOffOnlyByRounding) {
  const Dataset data = communities({.nodes = 30});
  const auto passes = [&](Context& context, const Architecture& architecture) {
    constexpr Pass kPass{true, 3, {5}};
    Parameters parameters(context, tensor_specs(architecture), 1);
    const auto network =
        make_network({context, architecture, parameters, data.graph, data.features});
    const HostMatrix<> outputs = to_host(context, network->forward(kPass));
    copy(context, random_matrix(outputs.rows, outputs.cols, 2).view(), network->output_gradient());
    network->backward(kPass);
    return std::pair(outputs, to_host(context, parameters.gradients()));
  };
  for (const Aggregator aggregator : {Aggregator::Mean, Aggregator::Gcn, Aggregator::MaxPool}) {
    for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
      const AggregationEncoder encoder{{40, 40, 8}, aggregator, combine, Activation::Tanh,
                                       false,       0.25F,      true,    combine == Combine::Sum};
      const Architecture architecture = architecture_for(encoder, data);
      const auto [outputs, gradients] = passes(half, architecture);
      const auto [exact_outputs, exact_gradients] = passes(reference, architecture);
      SCOPED_TRACE(10 * static_cast<int>(aggregator) + static_cast<int>(combine));
      EXPECT_GT(relative_error(outputs, exact_outputs), 1e-3);
      EXPECT_LT(relative_error(outputs, exact_outputs), 2e-2);
      // Rounding can change which neighbour wins a maximum, and so where its gradient goes.
      EXPECT_LT(relative_error(gradients, exact_gradients),
                aggregator == Aggregator::MaxPool ? 0.2 : 2e-2);
    }
  }
}

TEST_F(InBf16, SageLearnsOnWholeGraphsAndOnBatchesWithoutAllocating) {
  const Dataset data = communities();
  for (const std::vector<int>& fanout : {std::vector<int>(), {3, 3}}) {
    Method method = sage();
    narrow(method.encoder);
    method.epochs = 20;
    method.sampling = {fanout, 16};
    std::vector<std::size_t> allocations;
    const TrainingReport report = Trainer(half, method, data).fit([&](const Progress&) {
      allocations.push_back(half.memory().allocations);
      return true;
    });
    EXPECT_GE(report.test_accuracy, 0.85);
    EXPECT_EQ(allocations.back(), allocations[allocations.size() / 4]);
  }
}

TEST_F(InBf16, FeaturesTakeHalfTheMemory) {
  constexpr std::int64_t kWidth = 4096;
  Dataset data = communities();
  data.features = random_matrix(data.graph.nodes(), kWidth, 1);
  const Architecture architecture = architecture_for(AggregationEncoder{{2}}, data);
  const auto bytes_held = [&](Context& context) {
    Parameters parameters(context, tensor_specs(architecture), 1);
    const auto network =
        make_network({context, architecture, parameters, data.graph, data.features});
    return static_cast<std::int64_t>(context.memory().bytes);
  };
  EXPECT_GE(bytes_held(tested) - bytes_held(half), (2 * data.graph.nodes() - 1) * kWidth);
}

}  // namespace
}  // namespace hopvec::test

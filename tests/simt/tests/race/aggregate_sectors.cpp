// The kernels that share aggregation's plan are within 10% of perfectly coalesced at aligned
// widths.
#include "hopvec/ops/layer.hpp"
#include "tests/simt/sectors.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr int kNodes = 48;

class AggregateSectors : public BackendTest, public ::testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    x = Matrix<>(tested, random_matrix(kNodes, width, 1).view());
    y = Matrix<>(tested, x.view());
  }

  [[nodiscard]] AggregationPlan plan(Reduce reduce = Reduce::Mean) {
    return {
        tested, random_csr({.rows = kNodes, .cols = kNodes, .hub_rows = {150}}).view(), {reduce}};
  }

  template <typename T, typename Action>
  void expect_coalesced(MatrixView<T> matrix, simt::Requests simt::SectorCounter::*kind,
                        const Action& action) {
    tested.synchronize();
    const simt::SectorCounter counter(matrix.data, matrix.rows * matrix.cols * sizeof(T));
    action();
    tested.synchronize();
    EXPECT_GT((counter.*kind).requests, 0);
    EXPECT_LE((counter.*kind).overfetch(), 1.1);
  }

  template <typename Action>
  void expect_x_to_y_coalesced(const Action& action) {
    expect_coalesced(x.view(), &simt::SectorCounter::loads, action);
    expect_coalesced(y.view(), &simt::SectorCounter::stores, action);
  }

  int width = GetParam();
  Matrix<> x;
  Matrix<> y;
};

TEST_P(AggregateSectors, MaxBackward) {
  const AggregationPlan max = plan(Reduce::Max);
  Matrix<std::int32_t> argmax(tested, kNodes, width);
  const AggregateOptions options{.argmax = argmax.view()};
  aggregate(tested, max, x.view(), y.view(), options);
  expect_x_to_y_coalesced([&] { aggregate_backward(tested, max, x.view(), y.view(), options); });
}

TEST_P(AggregateSectors, EdgeDot) {
  const Csr csr = random_csr({.rows = kNodes, .cols = kNodes});
  Buffer<float> out(tested, std::ssize(csr.indices));
  expect_coalesced(x.view(), &simt::SectorCounter::loads, [&] {
    edge_dot(tested, AggregationPlan(tested, csr.view()), y.view(), x.view(), out.view());
  });
}

TEST_P(AggregateSectors, FusedLayer) {
  const Matrix<> weights(tested, random_matrix(2 * width, width, 2).view());
  Layer layer(tested, plan(), {width, 0, width, Combine::Concat, {}, LayerStrategy::Fused});
  expect_x_to_y_coalesced([&] {
    layer.forward(tested, LayerInputs<>{x.view(), x.view(), weights.view()}, y.view());
  });
}

INSTANTIATE_TEST_SUITE_P(AlignedWidths, AggregateSectors, ::testing::Values(16, 48, 128));

}  // namespace
}  // namespace hopvec::test

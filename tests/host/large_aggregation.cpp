// The CPU prefetches and streams only past sizes that are too slow to emulate, so these cases are
// not in the shared list.
#include <numeric>
#include <vector>

#include "hopvec/ops/layer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

constexpr int kRows = 140000;
constexpr int kCols = 9000;
constexpr int kWidth = 32;

const Csr& large_matrix() {
  static const Csr csr = random_csr(
      {.rows = kRows, .cols = kCols, .most_entries = 2, .hub_rows = {3000}, .weighted = true});
  return csr;
}

template <typename Compute>
void expect_parity(const Compute& compute) {
  Context reference = reference_context();
  Context cpu({.threads = 3});
  EXPECT_TRUE(near(compute(cpu), compute(reference), 1e-4));
}

TEST(LargeAggregation, MaxAndItsBackwardPassMatchTheReference) {
  expect_parity([](Context& context) {
    const AggregationPlan plan(context, large_matrix().view(), {Reduce::Max});
    Matrix<> x(context, random_matrix(kCols, kWidth, 1).view());
    Matrix<> out(context, kRows, kWidth);
    Matrix<std::int32_t> argmax(context, kRows, kWidth);
    aggregate(context, plan, x.view(), out.view(), {.argmax = argmax.view()});
    aggregate_backward(context, plan, out.view(), x.view(), {.argmax = argmax.view()});
    return to_host(context, x.view());
  });
}

TEST(LargeAggregation, EdgeDotMatchesTheReference) {
  const HostMatrix<> a = random_matrix(kRows, kWidth, 1);
  expect_parity([&](Context& context) {
    std::vector<float> out(large_matrix().indices.size());
    edge_dot(context, AggregationPlan(context, large_matrix().view()), a.view(),
             a.view().row_block(0, kCols), {out.data(), std::ssize(out)});
    return out;
  });
}

TEST(LargeAggregation, TheFusedLayerMatchesTheReference) {
  const HostMatrix<> x = random_matrix(kCols, kWidth, 1);
  const HostMatrix<> weights = random_matrix(kWidth, kWidth, 2);
  expect_parity([&](Context& context) {
    Layer layer(context, AggregationPlan(context, large_matrix().view(), {Reduce::Mean}),
                {kWidth, 0, kWidth, Combine::None, {Activation::Relu}, LayerStrategy::Fused});
    Matrix<> y(context, kRows, kWidth);
    layer.forward(context, LayerInputs<>{x.view(), {}, weights.view()}, y.view());
    return to_host(context, y.view());
  });
}

TEST(LargeAggregation, CopiesEveryRowAroundEachSizeThatChangesTheLoop) {
  Context cpu({.threads = 2});
  const auto expect_copies = [&](int rows, int cols) {
    Csr csr{rows, cols, std::vector<std::int64_t>(rows + 1)};
    std::iota(csr.offsets.begin(), csr.offsets.end(), 0);
    const HostMatrix<> x = random_matrix(cols, kWidth, 1);
    std::vector<float> expected;
    for (int row = 0; row < rows; ++row) {
      csr.indices.push_back(row % cols);
      expected.insert(expected.end(), &x(row % cols, 0), &x(row % cols, 0) + kWidth);
    }
    GuardedMatrix out(cpu, HostMatrix<>::zeros(rows, kWidth));
    aggregate(cpu, {cpu, csr.view(), {.backward = false}}, x.view(), out.view());
    EXPECT_TRUE(out.read().values == expected) << rows << " x " << cols;
  };
  // A second thread, a queue of rows, and streaming stores.
  for (const int rows : around({8192, 16384, 131072})) expect_copies(rows, 100);
  for (const int cols : around({2048})) expect_copies(3000, cols);  // Prefetching.
}

}  // namespace
}  // namespace hopvec::test

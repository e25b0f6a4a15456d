// What a reused topology does for a GPU's L2 changes no bit of any result.
#include <algorithm>
#include <random>

#include "hopvec/ops/layer.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr int kWidth = 128;  // Four slices of floats, and two of bf16.

class CacheHints : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    hot = backend_of(tested).hot_columns();
  }

  /// Its columns are read just often enough, and every seventh far more often than the others.
  static Csr skewed(std::int64_t cols) {
    std::mt19937 random(1);
    Csr csr{0, cols};
    for (; std::ssize(csr.indices) < kernels::kLeastReuse * cols; ++csr.rows) {
      for (int left = csr.rows % 9 == 0 ? 300 : csr.rows % 40; left > 0; --left) {
        const auto col = static_cast<NodeId>(random() % cols);
        csr.indices.push_back(left % 2 == 0 ? col : col / 7 * 7);
      }
      csr.offsets.push_back(std::ssize(csr.indices));
    }
    return csr;
  }

  AggregationPlan plan(const Csr& csr, Reduce reduce, bool reused) {
    return plan_of(tested, as_given(csr.view(), "the matrix"), {reduce, false}, reused);
  }

  template <typename T>
  std::vector<T> fetch(const T* array, std::int64_t size) {
    return to_host(tested, Span<const T>{array, size, tested.device()});
  }

  std::int64_t hot = 0;
};

TEST_F(CacheHints, AreMadeOnlyForAReusedMatrixThatOutgrowsTheCache) {
  for (const std::int64_t cols : {hot / 4, hot / 4 + 1, hot, hot + 1}) {
    const AggregationPlan made = plan(skewed(cols), Reduce::Sum, true);
    EXPECT_EQ(data_of(made).forward.rows.chunk_order != nullptr, cols > hot / 4) << cols;
    EXPECT_EQ(data_of(made).forward.rows.marked_indices != nullptr, cols > hot) << cols;
  }
  const AggregationPlan once = plan(skewed(hot + 1), Reduce::Sum, false);
  EXPECT_EQ(data_of(once).forward.rows.chunk_order, nullptr);
  EXPECT_EQ(data_of(once).forward.rows.marked_indices, nullptr);
}

TEST_F(CacheHints, MarkTheMostReadColumnsAndOrderTheChunks) {
  const Csr csr = skewed(2 * hot);
  const AggregationPlan made = plan(csr, Reduce::Sum, true);
  const kernels::PlannedRows& rows = data_of(made).forward.rows;
  std::vector<int> reads(csr.cols);
  for (const NodeId col : csr.indices) ++reads[col];
  std::vector<bool> is_hot(csr.cols);
  std::vector<NodeId> indices = fetch(rows.marked_indices, rows.csr.entries);
  int least_hot = std::ranges::max(reads);
  int most_cold = 0;
  for (NodeId& index : indices) {
    const bool marked = index < 0;
    index &= ~kernels::kHot;
    is_hot[index] = marked;
    if (marked) least_hot = std::min(least_hot, reads[index]);
    if (!marked) most_cold = std::max(most_cold, reads[index]);
  }
  EXPECT_TRUE(indices == csr.indices);
  EXPECT_EQ(std::count(is_hot.begin(), is_hot.end(), true), hot);
  EXPECT_GE(least_hot, most_cold);

  const auto chunks = fetch(rows.segments, rows.chunk_count);
  EXPECT_TRUE(std::ranges::is_sorted(fetch(rows.chunk_order, rows.chunk_count), {},
                                     [&](auto chunk) { return csr.indices[chunks[chunk].first]; }));
}

TEST_F(CacheHints, KeepTheBitsOfSumsAndMaxima) {
  const Csr csr = skewed(hot + hot / 8);
  const HostMatrix<> values = random_matrix(csr.cols, kWidth, 1);
  const Matrix<> x(tested, values.view());
  const Bf16Matrix narrow(tested, values, Layout::Packed);
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
    const auto run = [&](bool reused) {
      const AggregationPlan made = plan(csr, reduce, reused);
      Matrix<> out(tested, csr.rows, 2 * kWidth);
      aggregate(tested, made, x.view(), out.view().col_block(0, kWidth));
      aggregate(tested, made, narrow.view(), out.view().col_block(kWidth, kWidth));
      return to_host(tested, out.view()).values;
    };
    EXPECT_TRUE(run(true) == run(false));
  }
}

TEST_F(CacheHints, ALayerGathersInSlicesAndThenFusesTheRest) {
  const Csr csr = skewed(hot);
  const AggregationPlan made = plan(csr, Reduce::Mean, true);
  for (const auto& [combine, width] :
       {std::pair{Combine::Concat, 40}, {Combine::Sum, 40}, {Combine::None, 37}}) {
    const HostMatrix<> values = random_matrix(csr.cols, width, 1);
    const Matrix<> x(tested, values.view());
    const Bf16Matrix narrow(tested, values, Layout::Packed);
    const Matrix<> weights(
        tested, random_matrix(combine == Combine::Concat ? 2 * width : width, 48, 2).view());
    const auto run = [&, combine = combine, width = width](LayerStrategy strategy) {
      Layer layer(tested, made, {width, 0, 48, combine, {Activation::Tanh, true}, strategy, false});
      Matrix<> y(tested, csr.rows, 96);
      const std::int64_t own = combine == Combine::None ? 0 : csr.rows;
      const auto forward = [&]<typename T>(MatrixView<const T> in, int first) {
        const LayerInputs<T> inputs{in, own == 0 ? MatrixView<const T>{} : in.row_block(0, own),
                                    weights.view()};
        layer.forward(tested, inputs, y.view().col_block(first, 48));
      };
      forward(x.view(), 0);
      forward(narrow.view(), 48);
      return std::pair(layer.strategy(), to_host(tested, y.view()));
    };
    const auto [chosen, apart] = run(LayerStrategy::Auto);
    EXPECT_EQ(chosen, LayerStrategy::AggregateFirst);
    EXPECT_TRUE(near(apart, run(LayerStrategy::Fused).second, 1e-5));
  }
}

}  // namespace
}  // namespace hopvec::test

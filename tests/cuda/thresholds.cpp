// Thresholds that only a GPU has, or that depend on the card.
#include "hopvec/ops/layer.hpp"
#include "kernels/cuda/aggregate.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using kernels::cuda::kFanIn;

/// Rows whose last entry reads node 1, and whose others read node 0.
Csr marked_rows(const std::vector<int>& lengths) {
  Csr csr{std::ssize(lengths), 2};
  for (const int length : lengths) {
    csr.offsets.push_back(csr.offsets.back() + length);
    csr.indices.resize(csr.offsets.back());
    csr.indices.back() = 1;
  }
  return csr;
}

class Thresholds : public BackendTest {
 protected:
  [[nodiscard]] int attribute(cudaDeviceAttr name) const {
    return kernels::cuda::device_attribute(name, tested.device().index);
  }

  /// An entry that is lost or counted twice changes a sum. Only the last is the maximum.
  void expect_every_entry_once(const std::vector<int>& lengths, Reduce reduce = Reduce::Sum) {
    const AggregationPlan plan(tested, marked_rows(lengths).view(), {reduce, false});
    const Matrix<> x(tested, HostMatrix<>{2, 1, {1, 3}}.view());
    Matrix<> out(tested, plan.rows(), 1);
    Matrix<std::int32_t> argmax(tested, reduce == Reduce::Max ? plan.rows() : 0, 1);
    aggregate(tested, plan, x.view(), out.view(), {.argmax = argmax.view()});
    for (int row = 0; row < plan.rows(); ++row) {
      if (reduce == Reduce::Max) {
        EXPECT_EQ(to_host(tested, argmax.view())(row, 0), lengths[row] - 1);
      } else {
        EXPECT_EQ(to_host(tested, out.view())(row, 0), lengths[row] + 2);
      }
    }
  }

  void expect_fused_parity(const Csr& csr, int width) {
    const auto run = [&](Context& context) {
      const Matrix<> x(context, random_matrix(csr.cols, width, 1).view());
      const Matrix<> weights(context, random_matrix(width, 4, 2).view());
      Matrix<> y(context, csr.rows, 4);
      Layer(context, {context, csr.view()}, {width, 0, 4, Combine::None, {}, LayerStrategy::Fused})
          .forward(context, LayerInputs<>{x.view(), {}, weights.view()}, y.view());
      return to_host(context, y.view());
    };
    EXPECT_TRUE(near(run(tested), run(reference), 2e-4)) << "width " << width;
  }
};

TEST_F(Thresholds, HubsAroundOneAndTwoFoldsOfChunks) {
  const int chunk = chunk_length(tested);
  std::vector<int> lengths;
  for (const int chunks : around({kFanIn, 2 * kFanIn})) {
    lengths.insert(lengths.end(), {(chunks - 1) * chunk + 1, chunks * chunk});
  }
  for (const Reduce reduce : {Reduce::Sum, Reduce::Max}) {
    // The longest hub decides which passes are launched, and each hub which of them it takes.
    for (const int length : lengths) expect_every_entry_once({length}, reduce);
    expect_every_entry_once(lengths, reduce);
  }
  expect_fused_parity(marked_rows(around({kFanIn * chunk}, chunk)), 4);
}

TEST_F(Thresholds, HubsAroundASecondPassOfFolding) {
  const int chunk = chunk_length(tested);
  expect_every_entry_once(around({kFanIn * kFanIn * chunk}, chunk));
}

TEST_F(Thresholds, DISABLED_SlowRowsAroundLongerChunks) {
  constexpr int kChunksToFillGpu = 32768;
  for (const int chunk : {128, 256}) {
    for (const int entries : around({chunk * kChunksToFillGpu})) {
      std::vector<int> lengths = around({chunk / 2, chunk, kFanIn * chunk});
      int left = entries;
      for (const int length : lengths) left -= length;
      lengths.push_back(left);
      const AggregationPlan plan(tested, marked_rows(lengths).view(), {.backward = false});
      EXPECT_EQ(data_of(plan).forward.rows.chunk_length,
                entries < chunk * kChunksToFillGpu ? chunk / 2 : chunk);
      expect_every_entry_once(lengths);
    }
  }
}

TEST_F(Thresholds, ColumnsAroundTheNarrowestSliceThatFitsL2) {
  constexpr int kNarrowestBytes = kernels::cuda::kNarrowestSlice;
  constexpr int kLeastReuse = kernels::kLeastReuse;
  constexpr int kWidth = kNarrowestBytes / sizeof(float) + 4;
  const int most_cols = attribute(cudaDevAttrL2CacheSize) / 100 *
                        kernels::cuda::Tuning{}.aggregate_slice_l2_percent / kNarrowestBytes;
  const HostMatrix<> x = random_matrix(most_cols + 1, kWidth, 1);
  for (const auto& [more_cols, more_entries] :
       {std::pair{-1, 0}, {0, -1}, {0, 0}, {0, 1}, {1, 0}}) {
    const int cols = most_cols + more_cols;
    const int entries = kLeastReuse * cols + more_entries;
    Csr csr{0, cols};
    for (int entry = 1; entry <= entries; ++entry) {
      csr.indices.push_back(entry % cols);
      if (entry % 200 == 0 || entry == entries) csr.offsets.push_back(entry);
    }
    csr.rows = std::ssize(csr.offsets) - 1;
    const auto run = [&](Context& context) {
      Matrix<> out(context, csr.rows, kWidth);
      aggregate(context, {context, csr.view(), {.backward = false}},
                Matrix<>(context, x.view().row_block(0, cols)).view(), out.view());
      return to_host(context, out.view());
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-4)) << cols << " columns, " << entries;
  }
}

TEST_F(Thresholds, StridesAndWidthsPastWhatAKernelCanAddressAreRefused) {
  const AggregationPlan plan(tested, csr_of(1, {{0}}).view());
  constexpr int kWidest = 65535 * 128;
  Matrix<> rows(tested, 2, kWidest + 1);
  const MatrixView<float> x = rows.view().row_block(1, 1);
  const MatrixView<float> out = rows.view().row_block(0, 1);
  EXPECT_TRUE(fails_with("too wide", [&] { aggregate(tested, plan, x, out); }));

  MatrixView<float> strided = x.col_block(0, 1);
  copy(tested, HostMatrix<>{1, 1, {3}}.view(), strided);
  strided.stride = (1 << 30) - 1;
  const auto copy_row = [&] { aggregate(tested, plan, strided, out.col_block(0, 1)); };
  copy_row();
  EXPECT_EQ(to_host(tested, out.col_block(0, 1))(0, 0), 3);
  ++strided.stride;
  EXPECT_TRUE(fails_with("stride is 2^30", copy_row));
}

TEST_F(Thresholds, LayersAroundEachLimitOfSharedMemory) {
  constexpr int kWithoutOptIn = 48 << 10;
  const int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  // A tile's rows are an odd multiple of 16 floats apart, and each has a segment.
  const auto widest = [](int bytes, int rows) {
    return (((bytes / rows - static_cast<int>(sizeof(kernels::Segment))) / 4 / 16 - 1) | 1) * 16;
  };
  const Csr csr = rows_of_lengths(std::vector(33, 1), 3);
  for (const int width : around({widest(kWithoutOptIn, 64), widest(most / 2, 64)})) {
    expect_fused_parity(csr, width);
  }
  backend_of(tested).tune("layer_tile_rows", 32);
  for (const int width : around({widest(kWithoutOptIn, 32)})) expect_fused_parity(csr, width);
  for (const int less : {1, 0}) expect_fused_parity(csr, widest(most, 32) - less);
  EXPECT_TRUE(fails_with("too large for LayerStrategy::Fused",
                         [&] { expect_fused_parity(csr, widest(most, 32) + 1); }));
}

TEST_F(Thresholds, LayersFuseUpToTheLargestMeanDegree) {
  constexpr int kMost = kernels::cuda::Tuning{}.layer_max_mean_degree;
  for (const int degree : around({kMost})) {
    EXPECT_EQ(
        Layer(tested, {tested, marked_rows({degree}).view(), {Reduce::Max}}, {4, 0, 4}).strategy(),
        degree <= kMost ? LayerStrategy::Fused : LayerStrategy::AggregateFirst);
  }
}

}  // namespace
}  // namespace hopvec::test

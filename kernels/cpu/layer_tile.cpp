#include "kernels/cpu/layer_tile.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_tile.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

// With kProductRows, as many sums as leave registers for the operands.
constexpr int kPanelVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr std::int64_t kPanelCols = kPanelVectors * kFloatLanes;

template <int kVectors>
HWY_INLINE void multiply_rows(MatrixView<const float> rows, const float* panel,
                              MatrixView<float> product) {
  constexpr Floats d;
  hn::Vec<Floats> sums[kProductRows * kVectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < rows.cols; ++k) {
    hn::Vec<Floats> weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      weights[v] = hn::Load(d, panel + (k * kVectors + v) * kFloatLanes);
    }
#pragma GCC unroll 24
    for (int i = 0; i < kProductRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, rows.row(i / kVectors)[k]), weights[i % kVectors], sums[i]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kProductRows * kVectors; ++i) {
    hn::Store(sums[i], d, product.row(i / kVectors) + i % kVectors * kFloatLanes);
  }
}

template <int kVectors>
HWY_NOINLINE void multiply_panel(MatrixView<const float> tile, const float* panel,
                                 MatrixView<float> product) {
  if constexpr (kVectors > 1) {
    if (product.cols < kVectors * kFloatLanes) {
      return multiply_panel<kVectors - 1>(tile, panel, product);
    }
  }
  for (std::int64_t row = 0; row < tile.rows; row += kProductRows) {
    multiply_rows<kVectors>(tile.row_block(row, kProductRows), panel,
                            product.row_block(row, kProductRows));
  }
}

// A row's last vector overlaps the one before it.
template <int kLanes = kFloatLanes, typename T>
void copy_as_floats(MatrixView<const T> from, MatrixView<float> to, bool stream) {
  if constexpr (kLanes > 1) {
    if (to.cols < kLanes) return copy_as_floats<kLanes / 2>(from, to, stream);
  }
  constexpr hn::CappedTag<float, kLanes> d;
  for (std::int64_t row = 0; row < to.rows; ++row) {
    for (std::int64_t col = 0; col < to.cols; col += kLanes) {
      const std::int64_t at = std::min(col, to.cols - kLanes);
      store_floats(d, load_floats(d, from.row(row) + at), to.row(row) + at, stream);
    }
  }
}

}  // namespace

void pack(const FusedLayerArgs& layer, float* packed) {
  const std::int64_t padded_cols = round_up(layer.shape.out_width, kProductCols);
  for (std::int64_t first = 0; first < padded_cols; first += kPanelCols) {
    const std::int64_t end = std::min(first + kPanelCols, padded_cols);
    for (std::int64_t k = 0; k < layer.shape.depth(); ++k) {
      for (std::int64_t col = first; col < end; ++col) *packed++ = layer.weight(k, col);
    }
  }
}

void multiply(MatrixView<const float> tile, const float* packed, MatrixView<float> product) {
  for (std::int64_t first = 0; first < product.cols; first += kPanelCols) {
    const auto columns = product.col_block(first, std::min(kPanelCols, product.cols - first));
    multiply_panel<kPanelVectors>(tile, packed + first * tile.cols, columns);
  }
}

void copy(const Features& from, std::int64_t first, MatrixView<float> to, bool stream) {
  const bool streams = stream && has_whole_lines(to);
  std::visit([&](auto all) { copy_as_floats(all.row_block(first, to.rows), to, streams); }, from);
  if (streams) hwy::FlushStream();
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(multiply);
HWY_EXPORT(copy);

void pack_weights(const FusedLayerArgs& layer, float* packed) {
  HWY_DYNAMIC_DISPATCH(pack)(layer, packed);
}

void multiply_tile(MatrixView<const float> tile, const float* packed, MatrixView<float> product) {
  HWY_DYNAMIC_DISPATCH(multiply)(tile, packed, product);
}

void copy_rows(const Features& from, std::int64_t first, MatrixView<float> to, bool stream) {
  HWY_DYNAMIC_DISPATCH(copy)(from, first, to, stream);
}

}  // namespace hopvec::kernels::cpu
#endif

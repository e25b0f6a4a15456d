#include "kernels/cpu/layer_tile.hpp"

#include <algorithm>

#include "kernels/cpu/gather.hpp"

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

// Memory brings a core about this many bytes while it multiplies through that depth.
constexpr std::int64_t kStrideDepth = 16;
constexpr std::int64_t kStrideBytes = 512;

HWY_INLINE void prefetch_some(RowsAhead& ahead) {
  for (std::int64_t bytes = 0; bytes < kStrideBytes && ahead.next != ahead.end;
       bytes += ahead.x.cols) {
    prefetch_span(ahead.x.row(*ahead.next++), ahead.x.cols);
  }
}

template <int kVectors>
HWY_INLINE void multiply_rows(MatrixView<const float> rows, const float* panel,
                              MatrixView<float> product, RowsAhead& ahead) {
  constexpr Floats d;
  hn::Vec<Floats> sums[kProductRows * kVectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);
  for (std::int64_t k = 0; k < rows.cols;) {
    prefetch_some(ahead);
    const std::int64_t end = std::min(k + kStrideDepth, rows.cols);
#pragma GCC unroll 4
    for (; k < end; ++k) {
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
  }
#pragma GCC unroll 24
  for (int i = 0; i < kProductRows * kVectors; ++i) {
    hn::Store(sums[i], d, product.row(i / kVectors) + i % kVectors * kFloatLanes);
  }
}

template <int kVectors>
HWY_NOINLINE void multiply_panel(MatrixView<const float> tile, const float* panel,
                                 MatrixView<float> product, RowsAhead& ahead) {
  if constexpr (kVectors > 1) {
    if (product.cols < kVectors * kFloatLanes) {
      return multiply_panel<kVectors - 1>(tile, panel, product, ahead);
    }
  }
  for (std::int64_t row = 0; row < tile.rows; row += kProductRows) {
    multiply_rows<kVectors>(tile.row_block(row, kProductRows), panel,
                            product.row_block(row, kProductRows), ahead);
  }
}

// A row's last vector overlaps the one before it.
template <int kLanes = kFloatLanes, typename T>
void copy_as_floats(MatrixView<const T> from, TileRows from_rows, MatrixView<float> to,
                    TileRows to_rows, std::int64_t count, bool stream) {
  if constexpr (kLanes > 1) {
    if (to.cols < kLanes)
      return copy_as_floats<kLanes / 2>(from, from_rows, to, to_rows, count, stream);
  }
  constexpr hn::CappedTag<float, kLanes> d;
  for (std::int64_t row = 0; row < count; ++row) {
    const T* source = from.row(from_rows[row]);
    float* target = to.row(to_rows[row]);
    for (std::int64_t col = 0; col < to.cols; col += kLanes) {
      const std::int64_t at = std::min(col, to.cols - kLanes);
      store_floats(d, load_floats(d, source + at), target + at, stream);
    }
  }
}

template <typename T>
void prefetch_scattered(MatrixView<T> matrix, TileRows rows, std::int64_t count) {
  if (rows.ids == nullptr) return;
  for (std::int64_t row = 0; row < count; ++row) prefetch_span(matrix.row(rows[row]), matrix.cols);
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

void multiply(MatrixView<const float> tile, const float* packed, MatrixView<float> product,
              RowsAhead ahead) {
  for (std::int64_t first = 0; first < product.cols; first += kPanelCols) {
    const auto columns = product.col_block(first, std::min(kPanelCols, product.cols - first));
    multiply_panel<kPanelVectors>(tile, packed + first * tile.cols, columns, ahead);
  }
}

void read(const Features& from, TileRows rows, MatrixView<float> tile) {
  std::visit(
      [&](auto all) {
        prefetch_scattered(all, rows, tile.rows);
        copy_as_floats(all, rows, tile, {}, tile.rows, false);
      },
      from);
}

void write(MatrixView<const float> tile, TileRows rows, MatrixView<float> to) {
  const bool stream = worth_streaming(to) && has_whole_lines(to);
  if (!stream) prefetch_scattered(to, rows, tile.rows);
  copy_as_floats(tile, {}, to, rows, tile.rows, stream);
  if (stream) hwy::FlushStream();
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(multiply);
HWY_EXPORT(read);
HWY_EXPORT(write);

void pack_weights(const FusedLayerArgs& layer, float* packed) {
  HWY_DYNAMIC_DISPATCH(pack)(layer, packed);
}

void multiply_tile(MatrixView<const float> tile, const float* packed, MatrixView<float> product,
                   RowsAhead ahead) {
  HWY_DYNAMIC_DISPATCH(multiply)(tile, packed, product, ahead);
}

void read_tile(const Features& from, TileRows rows, MatrixView<float> tile) {
  HWY_DYNAMIC_DISPATCH(read)(from, rows, tile);
}

void write_tile(MatrixView<const float> tile, TileRows rows, MatrixView<float> to) {
  HWY_DYNAMIC_DISPATCH(write)(tile, rows, to);
}

}  // namespace hopvec::kernels::cpu
#endif

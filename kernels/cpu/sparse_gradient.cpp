// out = transpose(a) * b, for a b that is mostly zeros, as a gradient is behind ReLU and dropout.
//
// Column c of the result is the sum of b[k][c] * a[k]. A panel of it stays in registers while the
// non-zero b[k][c] of a tile of 64 rows are found from a bit mask, and the tile of a stays in the
// first-level cache. Terms are added in the order of k, so the result is deterministic.
#include "kernels/cpu/sparse_gradient.hpp"

#include <algorithm>
#include <bit>

#include "kernels/common/scalar.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse_gradient.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Floats d;
constexpr int kTileRows = 64;
constexpr int kStripCols = 16;
constexpr int kBlockCols = 256;
/// As many sums as there are registers for, and at most 128 floats.
constexpr int kMostVectors = std::min(13, 128 / kFloatLanes);
static_assert((kTileRows + kBlockCols) * kMostVectors * kFloatLanes <= kSkippingFloats);

/// Copies `count` floats, and zeros after them.
template <int kFloats>
HWY_INLINE void copy_padded(const float* from, std::int64_t count, float* to) {
#pragma GCC unroll 16
  for (int i = 0; i < kFloats; i += kFloatLanes) {
    const auto inside = hn::FirstN(d, std::clamp<std::int64_t>(count - i, 0, kFloatLanes));
    hn::Store(count >= i + kFloatLanes ? hn::LoadU(d, from + i)
              : count > i              ? hn::MaskedLoad(inside, d, from + i)
                                       : hn::Zero(d),
              d, to + i);
  }
}

/// A tile's rows of a few columns of b, and where they are not zero.
struct Strip {
  HWY_ALIGN float values[kTileRows][kStripCols];
  HWY_ALIGN std::uint32_t bits[2][kStripCols];

  HWY_INLINE explicit Strip(MatrixView<const float> b) {
    constexpr hn::RebindToUnsigned<Floats> du;
    for (int k = 0; k < kTileRows; ++k) {
      if (HWY_LIKELY(k < b.rows && b.cols == kStripCols)) {
        copy_padded<kStripCols>(b.row(k), kStripCols, values[k]);
      } else {
        copy_padded<kStripCols>(b.row(k < b.rows ? k : 0), k < b.rows ? b.cols : 0, values[k]);
      }
    }
    for (int half = 0; half < 2; ++half) {
      for (int c = 0; c < kStripCols; c += kFloatLanes) {
        auto zeros = hn::Zero(du);
#pragma GCC unroll 32
        for (int k = 31; k >= 0; --k) {
          const auto is_zero = hn::Eq(hn::Load(d, values[32 * half + k] + c), hn::Zero(d));
          zeros = hn::Sub(hn::Add(zeros, zeros), hn::BitCast(du, hn::VecFromMask(d, is_zero)));
        }
        hn::Store(hn::Not(zeros), du, bits[half] + c);
      }
    }
  }

  [[nodiscard]] HWY_INLINE std::uint64_t nonzero_rows(int col) const {
    return std::uint64_t{bits[1][col]} << 32 | bits[0][col];
  }
};

/// Prefetches the rows of the next tile in equal shares.
HWY_INLINE void prefetch_share(MatrixView<const float> next, int share, std::int64_t shares) {
  const auto end = std::min<std::int64_t>((share + 1) * kTileRows / shares, next.rows);
  for (std::int64_t k = share * kTileRows / shares; k < end; ++k) {
    for (std::int64_t c = 0; c < next.cols; c += kLineFloats) prefetch_line(next.row(k) + c);
  }
}

template <int kVectors>
HWY_INLINE void add_column(const Strip& strip, int col, const float* tile, float* totals) {
  hn::Vec<Floats> sums[kVectors];
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) sums[v] = hn::Load(d, totals + v * kFloatLanes);
  for (std::uint64_t rows = strip.nonzero_rows(col); rows != 0; rows &= rows - 1) {
    const std::int64_t k = std::countr_zero(rows);
    const auto factor = hn::Set(d, strip.values[k][col]);
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(factor, hn::Load(d, tile + (k * kVectors + v) * kFloatLanes), sums[v]);
    }
  }
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], d, totals + v * kFloatLanes);
}

/// For at most kVectors vectors of a's columns and kBlockCols of b's.
template <int kVectors>
HWY_NOINLINE void multiply_block(const Matmul<> args, float* work) {
  constexpr int kWidth = kVectors * kFloatLanes;
  if constexpr (kVectors > 1) {
    if (args.a.cols <= kWidth - kFloatLanes) return multiply_block<kVectors - 1>(args, work);
  }
  const MatrixView<const float> a = args.a;
  const MatrixView<const float> b = args.b;
  float* const tile = work;
  float* const totals = work + kTileRows * kWidth;
  std::fill_n(totals, b.cols * kWidth, 0.0F);
  for (std::int64_t first = 0; first < a.rows; first += kTileRows) {
    const auto rows = std::min<std::int64_t>(kTileRows, a.rows - first);
    const std::int64_t later = a.rows - first - rows;
    for (int k = 0; k < rows; ++k) copy_padded<kWidth>(a.row(first + k), a.cols, tile + k * kWidth);
    for (int start = 0; start < b.cols; start += kStripCols) {
      const auto cols = std::min<std::int64_t>(kStripCols, b.cols - start);
      const Strip strip(b.row_block(first, rows).col_block(start, cols));
      for (int col = 0; col < cols; ++col) {
        prefetch_share(a.row_block(first + rows, later), start + col, b.cols);
        prefetch_share(b.row_block(first + rows, later), start + col, b.cols);
        add_column<kVectors>(strip, col, tile, totals + (start + col) * kWidth);
      }
    }
  }
  for (std::int64_t r = 0; r < a.cols; ++r) {
    float* out = args.out.row(r);
    for (std::int64_t c = 0; c < b.cols; ++c) {
      out[c] = totals[c * kWidth + r] + (args.options.accumulate ? out[c] : 0);
    }
  }
}

void multiply_blocks(const Matmul<>& args, float* work) {
  const std::int64_t vectors = ceil_div(args.a.cols, kFloatLanes);
  const std::int64_t panel = ceil_div(vectors, ceil_div(vectors, kMostVectors)) * kFloatLanes;
  for (std::int64_t col = 0; col < args.b.cols; col += kBlockCols) {
    const auto cols = std::min<std::int64_t>(kBlockCols, args.b.cols - col);
    for (std::int64_t row = 0; row < args.a.cols; row += panel) {
      const std::int64_t rows = std::min(panel, args.a.cols - row);
      multiply_block<kMostVectors>(
          {args.a.col_block(row, rows), args.b.col_block(col, cols),
           args.out.row_block(row, rows).col_block(col, cols), args.options},
          work);
    }
  }
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(multiply_blocks);

void multiply_skipping_zeros(const Matmul<>& args, float* work) {
  HWY_DYNAMIC_DISPATCH(multiply_blocks)(args, work);
}

}  // namespace hopvec::kernels::cpu
#endif

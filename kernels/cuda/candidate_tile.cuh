// The dot products of a block's 128 own rows with 32 other rows at a time, on tensor cores. Both
// lie in shared memory, up to kCols columns at once; narrower own rows are read only once.
//
// A warp has 32 own rows, which halves the reads of the others' fragments. With g = lane / 4 and
// t = lane % 4, scores[m][n][i] is that of own row 16 m + 8 (i / 2) + g and other row
// 8 n + 2 t + i % 2. Rows are 4 floats longer than kCols, so no read has a bank conflict.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/scalar.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

inline constexpr int kOwnRows = 128;  ///< And the threads of a block.
inline constexpr int kOtherRows = 32;

/// A block takes kOwnRows own rows against one part of the others. Few own rows make more parts, so
/// that a card is filled. It follows from the shape alone.
struct TileGrid {
  std::int64_t others;
  std::int64_t parts;
  std::int64_t blocks;

  static TileGrid of(std::int64_t own, std::int64_t others, std::int64_t slices = 1) {
    constexpr std::int64_t kEnoughBlocks = 256;
    constexpr std::int64_t kLeastPart = 4 * kOtherRows;
    const std::int64_t tiles = ceil_div(own, kOwnRows);
    const std::int64_t parts =
        std::max<std::int64_t>(1, std::min(kEnoughBlocks / (tiles * slices), others / kLeastPart));
    return {others, parts, tiles * parts};
  }

  [[nodiscard]] __device__ __forceinline__ std::int64_t part() const { return blockIdx.x % parts; }
  [[nodiscard]] __device__ __forceinline__ std::int64_t first_own() const {
    return blockIdx.x / parts * kOwnRows;
  }
  [[nodiscard]] __device__ __forceinline__ std::int64_t first_other(int next = 0) const {
    return std::min(ceil_div(others, kOtherRows) * (part() + next) / parts * kOtherRows, others);
  }
};

/// One operand of mma_tf32. With kStrict it is split in two, and three products come close to fp32.
template <int kSize, bool kStrict>
struct Fragment {
  std::uint32_t high[kSize];
  std::uint32_t low[kSize];

  /// Unless kStrict, the value is rounded already.
  __device__ __forceinline__ void set(int index, float value) {
    high[index] = kStrict ? to_tf32(value) : __float_as_uint(value);
    if constexpr (kStrict) low[index] = to_tf32(value - __uint_as_float(high[index]));
  }
};

template <bool kStrict>
__device__ __forceinline__ void multiply_add(float (&sums)[4], const Fragment<4, kStrict>& a,
                                             const Fragment<2, kStrict>& b) {
  if constexpr (kStrict) {
    mma_tf32(sums, a.low, b.high);
    mma_tf32(sums, a.high, b.low);
  }
  mma_tf32(sums, a.high, b.high);
}

/// The whole block makes each call.
template <int kCols, bool kStrict>
class CandidateTile {
 public:
  static constexpr int kStride = kCols + 4;
  static constexpr std::size_t kSharedBytes = (kOwnRows + kOtherRows) * kStride * sizeof(float);
  using Scores = float[2][4][4];
  using Sums = float[2][kCols / 8][4];  ///< As Scores, with columns in place of other rows.

  __device__ __forceinline__ CandidateTile(MatrixView<const float> own, std::int64_t first_own,
                                           MatrixView<const float> others)
      : own_(own), others_(others), first_own_(first_own) {
    if (own.cols <= kCols) stage<kOwnRows>(own_, first_own_, 0, own_memory());
  }

  /// The lane's own row `r` is that of scores[r / 2][n][r % 2 * 2], and of the element after it.
  [[nodiscard]] __device__ __forceinline__ std::int64_t own_row(int r) const {
    return first_own_ + warp() * kWarpSize + 8 * r + lane() / 4;
  }
  /// Within the tile, of scores[m][n][i]. Also the column of sums[m][n][i].
  static __device__ __forceinline__ int other_row(int n, int i) {
    return 8 * n + 2 * (lane() % 4) + i % 2;
  }
  static __device__ __forceinline__ int lane() { return threadIdx.x % kWarpSize; }

  /// Rows past the end score 0.
  __device__ __forceinline__ void score(std::int64_t first_other, Scores& scores) const {
#pragma unroll
    for (int i = 0; i < 32; ++i) scores[i / 16][i / 4 % 4][i % 4] = 0;
    for (std::int64_t col = 0; col < own_.cols; col += kCols) {
      __syncthreads();
      if (own_.cols > kCols) stage<kOwnRows>(own_, first_own_, col, own_memory());
      stage<kOtherRows>(others_, first_other, col, other_memory());
      __syncthreads();
      const float* a = own_memory() + (warp() * kWarpSize + lane() / 4) * kStride + lane() % 4;
      const float* b = other_memory() + lane() / 4 * kStride + lane() % 4;
      const int depth = static_cast<int>(std::min<std::int64_t>(kCols, own_.cols - col));
#pragma unroll 2
      for (int k = 0; k < depth; k += 8) {
        Fragment<4, kStrict> rows[2];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          rows[i / 4].set(i % 4, a[(i / 4 * 16 + i % 2 * 8) * kStride + k + i / 2 % 2 * 4]);
        }
#pragma unroll
        for (int n = 0; n < 4; ++n) {
          Fragment<2, kStrict> cols;
          cols.set(0, b[8 * n * kStride + k]);
          cols.set(1, b[8 * n * kStride + k + 4]);
          multiply_add(scores[0][n], rows[0], cols);
          multiply_add(scores[1][n], rows[1], cols);
        }
      }
    }
  }

  /// After score(): sums += factors * the other rows' kCols columns from `col`. The order along a
  /// product's depth is free, so the factors are an operand as they lie in their registers.
  __device__ __forceinline__ void add_others(std::int64_t first_other, std::int64_t col,
                                             const Scores& factors, Sums& sums) const {
    if (col + kCols < own_.cols) {
      __syncthreads();
      stage<kOtherRows>(others_, first_other, col, other_memory());
      __syncthreads();
    }
    const float* b = other_memory() + 2 * (lane() % 4) * kStride + lane() / 4;
#pragma unroll
    for (int n = 0; n < 4; ++n) {
      Fragment<4, kStrict> rows[2];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        rows[i / 4].set(i % 4, operand(factors[i / 4][n][i % 2 * 2 + i / 2 % 2]));
      }
#pragma unroll
      for (int group = 0; group < kCols / 8; ++group) {
        if (col + 8 * group >= own_.cols) continue;
        Fragment<2, kStrict> cols;
        cols.set(0, b[8 * n * kStride + 8 * group]);
        cols.set(1, b[(8 * n + 1) * kStride + 8 * group]);
        multiply_add(sums[0][group], rows[0], cols);
        multiply_add(sums[1][group], rows[1], cols);
      }
    }
  }

 private:
  static __device__ __forceinline__ int warp() {
    return threadIdx.x / kWarpSize;
  }
  static __device__ __forceinline__ float* own_memory() {
    return shared_memory<float>();
  }
  static __device__ __forceinline__ float* other_memory() {
    return own_memory() + kOwnRows * kStride;
  }
  static __device__ __forceinline__ float operand(float value) {
    return kStrict ? value : __uint_as_float(to_tf32(value));
  }

  template <int kRows>
  static __device__ __forceinline__ void stage(MatrixView<const float> from, std::int64_t first,
                                               std::int64_t first_col, float* to) {
    const int col = static_cast<int>(threadIdx.x % kCols);
    const bool has_col = first_col + col < from.cols;
#pragma unroll 16
    for (int row = static_cast<int>(threadIdx.x / kCols); row < kRows; row += kOwnRows / kCols) {
      const bool inside = has_col && first + row < from.rows;
      to[row * kStride + col] =
          inside ? operand(__ldg(from.row(first + row) + first_col + col)) : 0;
    }
  }

  MatrixView<const float> own_;
  MatrixView<const float> others_;
  std::int64_t first_own_;
};

/// In fp32, by a whole warp, and in all its lanes.
__device__ __forceinline__ float warp_dot(const float* a, const float* b, std::int64_t width) {
  float sum = 0;
#pragma unroll 4
  for (std::int64_t c = threadIdx.x % kWarpSize; c < width; c += kWarpSize) {
    sum = std::fma(__ldg(a + c), __ldg(b + c), sum);
  }
  return warp_sum(sum);
}

}  // namespace hopvec::kernels::cuda

// The product of a block's tile of rows, in shared memory, with weights that stream from L2.
//
// Each warp takes all the rows and every eighth group of 16 columns, so a block reads each weight
// once. It computes the transpose of the product, so that the larger operand of mma_tf32 is the one
// that can be packed beforehand. Within 16 steps of the depth, the order is ours to choose: a lane
// takes four consecutive ones. Every load is then 16 bytes wide and lands in the right registers.
#pragma once

#include <cstdint>

#include "kernels/common/layer.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

inline constexpr int kTileWarps = 8;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;
inline constexpr int kStepDepth = 16;
inline constexpr int kGroupCols = 16;

/// A matrix of weights, padded with zeros, as the fragments of mma_tf32. With k = 16 * step + 4 * t
/// + 2 * half and c = 16 * group + g, element [step][group][half][4 * g + t] holds the weights
/// (k, c), (k, c + 8), (k + 1, c) and (k + 1, c + 8).
struct PackedWeights {
  float4* data = nullptr;
  int steps = 0;
  int groups = 0;

  [[nodiscard]] HOPVEC_HOST_DEVICE int size() const { return steps * groups * 2 * kWarpSize; }
  [[nodiscard]] __device__ __forceinline__ float4 at(int step, int group, int half,
                                                     int slot) const {
    return __ldg(data + ((step * groups + group) * 2 + half) * kWarpSize + slot);
  }
};

/// What a product's operand is stored as: rounded once here, not each time that it is read.
__device__ __forceinline__ float as_operand(float value, bool tf32) {
  return tf32 ? __uint_as_float(to_tf32(value)) : value;
}

__device__ __forceinline__ void pack_weights(const WeightBlock& weights,
                                             const PackedWeights& packed, int index, bool tf32) {
  const int slot = index % kWarpSize;
  const int half = index / kWarpSize % 2;
  const int block = index / (2 * kWarpSize);
  const int k = block / packed.groups * kStepDepth + slot % 4 * 4 + 2 * half;
  const int c = block % packed.groups * kGroupCols + slot / 4;
  const auto weight = [&](int row, int col) { return as_operand(weights.at(row, col), tf32); };
  packed.data[index] =
      make_float4(weight(k, c), weight(k, c + 8), weight(k + 1, c), weight(k + 1, c + 8));
}

/// Rows in shared memory.
struct Tile {
  float* data;
  int stride;

  /// An odd multiple of 16 floats puts the two rows that a quarter-warp reads in different banks.
  static int stride_for(std::int64_t width) {
    return static_cast<int>(ceil_div(width, kStepDepth) | 1) * kStepDepth;
  }
  [[nodiscard]] __device__ __forceinline__ float* row(int index) const {
    return data + index * stride;
  }
  [[nodiscard]] __device__ __forceinline__ float4 quad(int index, int col) const {
    return *reinterpret_cast<const float4*>(row(index) + col);
  }
};

/// One warp's sums, in the layout of mma_tf32. Fewer rows leave registers for more columns.
template <int kRows>
class TileProduct {
 public:
  static constexpr int kBands = kRows / 8;
  static constexpr int kGroups = 8 / kBands;
  static constexpr int kMostCols = kTileWarps * kGroups * kGroupCols;

  __device__ __forceinline__ void add(const Tile& tile, const PackedWeights& weights, bool tf32) {
#pragma unroll
    for (int j = 0; j < kGroups; ++j) {
      if (group(j) >= weights.groups) continue;
      if (tf32) {
        add_on_tensor_cores(tile, weights, group(j), sums_[j]);
      } else {
        add_in_fp32(tile, weights, group(j), sums_[j]);
      }
    }
  }

  __device__ __forceinline__ void store(const Tile& tile, int groups) const {
#pragma unroll
    for (int j = 0; j < kGroups; ++j) {
      if (group(j) >= groups) continue;
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int col = group(j) * kGroupCols + lane() / 4 + i / 2 * 8;
          tile.row(row(band, lane() % 4 * 2 + i % 2))[col] = sums_[j][band][i];
        }
      }
    }
  }

 private:
  using Sums = float[kBands][4];

  static __device__ __forceinline__ int lane() {
    return threadIdx.x % kWarpSize;
  }
  static __device__ __forceinline__ int group(int j) {
    return static_cast<int>(threadIdx.x / kWarpSize) + j * kTileWarps;
  }
  // The tile's row for column n of a fragment. Swapping every other pair halves bank conflicts.
  static __device__ __forceinline__ int row(int band, int n) {
    return 8 * band + (n ^ (n / 2 % 2));
  }

  static __device__ __forceinline__ void mma(float (&sums)[4], float4 w, float x0, float x1) {
    const std::uint32_t a[4] = {__float_as_uint(w.x), __float_as_uint(w.y), __float_as_uint(w.z),
                                __float_as_uint(w.w)};
    const std::uint32_t b[2] = {__float_as_uint(x0), __float_as_uint(x1)};
    mma_tf32(sums, a, b);
  }

  static __device__ __forceinline__ void add_on_tensor_cores(const Tile& tile,
                                                             const PackedWeights& weights,
                                                             int group, Sums& sums) {
    const float4* own = weights.data + group * 2 * kWarpSize + lane();
    float4 next[2] = {__ldg(own), __ldg(own + kWarpSize)};
    const float* x_of_step = tile.row(row(0, lane() / 4)) + lane() % 4 * 4;
#pragma unroll 1
    for (int left = weights.steps; left > 0; --left, x_of_step += kStepDepth) {
      const float4 w[2] = {next[0], next[1]};
      if (left > 1) own += weights.groups * 2 * kWarpSize;
      next[0] = __ldg(own);
      next[1] = __ldg(own + kWarpSize);
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        const float4 x = *reinterpret_cast<const float4*>(x_of_step + 8 * band * tile.stride);
        mma(sums[band], w[0], x.x, x.y);
        mma(sums[band], w[1], x.z, x.w);
      }
    }
  }

  static __device__ __forceinline__ void add_in_fp32(const Tile& tile, const PackedWeights& weights,
                                                     int group, Sums& sums) {
#pragma unroll 1
    for (int quad = 0; quad < 4 * weights.steps; ++quad) {
      const float4 u = weights.at(quad / 4, group, 0, lane() / 4 * 4 + quad % 4);
      const float4 v = weights.at(quad / 4, group, 1, lane() / 4 * 4 + quad % 4);
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const float4 x = tile.quad(row(band, lane() % 4 * 2 + i), 4 * quad);
          float* own = sums[band] + i;
          own[0] = own[0] + x.x * u.x + x.y * u.z + x.z * v.x + x.w * v.z;
          own[2] = own[2] + x.x * u.y + x.y * u.w + x.z * v.y + x.w * v.w;
        }
      }
    }
  }

  Sums sums_[kGroups] = {};
};

}  // namespace hopvec::kernels::cuda

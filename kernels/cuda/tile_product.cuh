// The product of a block's tile of rows, in shared memory, with weights that stream from L2.
//
// Each warp takes all the rows and every eighth group of 8 columns, so a block reads each weight
// once. Within 16 steps of the depth, the order is ours to choose: a lane takes four consecutive
// ones, which makes every load of either operand 16 bytes wide.
#pragma once

#include <cstdint>

#include "kernels/common/layer.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

inline constexpr int kTileWarps = 8;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;
inline constexpr int kStepDepth = 16;
inline constexpr int kGroupCols = 8;

/// A matrix of weights, padded with zeros and arranged so that a warp reads whole lines: element
/// [step][group][4 * c + q] holds rows 16 * step + 4 * q onwards of column 8 * group + c.
struct PackedWeights {
  float4* data = nullptr;
  int steps = 0;
  int groups = 0;

  [[nodiscard]] HOPVEC_HOST_DEVICE int size() const { return steps * groups * kWarpSize; }
  [[nodiscard]] __device__ __forceinline__ float4 at(int step, int group, int slot) const {
    return __ldg(data + (step * groups + group) * kWarpSize + slot);
  }
};

/// What a product's operand is stored as: rounded once here, not each time that it is read.
__device__ __forceinline__ float as_operand(float value, bool tf32) {
  return tf32 ? __uint_as_float(to_tf32(value)) : value;
}

__device__ __forceinline__ void pack_weights(const WeightBlock& weights,
                                             const PackedWeights& packed, int index, bool tf32) {
  const int slot = index % kWarpSize;
  const int row = index / kWarpSize / packed.groups * kStepDepth + slot % 4 * 4;
  const int col = index / kWarpSize % packed.groups * kGroupCols + slot / 4;
  const auto weight = [&](int k) { return as_operand(weights.at(row + k, col), tf32); };
  packed.data[index] = make_float4(weight(0), weight(1), weight(2), weight(3));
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
  static constexpr int kBands = kRows / 16;
  static constexpr int kGroups = 8 / kBands;
  static constexpr int kMostCols = kTileWarps * kGroups * kGroupCols;

  __device__ __forceinline__ void add(const Tile& tile, const PackedWeights& weights, bool tf32) {
    if (group(0) >= weights.groups) return;
    if (tf32) {
#pragma unroll 2
      for (int step = 0; step < weights.steps; ++step) add_on_tensor_cores(tile, weights, step);
    } else {
#pragma unroll 1
      for (int quad = 0; quad < 4 * weights.steps; ++quad) add_in_fp32(tile, weights, quad);
    }
  }

  __device__ __forceinline__ void store(const Tile& tile, int groups) const {
#pragma unroll
    for (int j = 0; j < kGroups; ++j) {
      if (group(j) >= groups) continue;
#pragma unroll
      for (int half = 0; half < 2 * kBands; ++half) {
        float* to = tile.row(8 * half + lane() / 4) + group(j) * kGroupCols + lane() % 4 * 2;
        const float* sums = sums_[half / 2][j] + half % 2 * 2;
        *reinterpret_cast<float2*>(to) = make_float2(sums[0], sums[1]);
      }
    }
  }

 private:
  static __device__ __forceinline__ int lane() {
    return threadIdx.x % kWarpSize;
  }
  static __device__ __forceinline__ int group(int j) {
    return static_cast<int>(threadIdx.x / kWarpSize) + j * kTileWarps;
  }

  static __device__ __forceinline__ void mma(float (&sums)[4], float2 top, float2 bottom,
                                             float2 weights) {
    const std::uint32_t a[4] = {__float_as_uint(top.x), __float_as_uint(bottom.x),
                                __float_as_uint(top.y), __float_as_uint(bottom.y)};
    const std::uint32_t b[2] = {__float_as_uint(weights.x), __float_as_uint(weights.y)};
    mma_tf32(sums, a, b);
  }

  static __device__ __forceinline__ float plus_dot(float sum, float4 a, float4 b) {
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  }

  __device__ __forceinline__ void add_on_tensor_cores(const Tile& tile,
                                                      const PackedWeights& weights, int step) {
    float4 w[kGroups] = {};
#pragma unroll
    for (int j = 0; j < kGroups; ++j) {
      if (group(j) < weights.groups) w[j] = weights.at(step, group(j), lane());
    }
#pragma unroll
    for (int band = 0; band < kBands; ++band) {
      const int col = step * kStepDepth + lane() % 4 * 4;
      const float4 top = tile.quad(16 * band + lane() / 4, col);
      const float4 bottom = tile.quad(16 * band + 8 + lane() / 4, col);
#pragma unroll
      for (int j = 0; j < kGroups; ++j) {
        if (group(j) >= weights.groups) continue;
        mma(sums_[band][j], {top.x, top.y}, {bottom.x, bottom.y}, {w[j].x, w[j].y});
        mma(sums_[band][j], {top.z, top.w}, {bottom.z, bottom.w}, {w[j].z, w[j].w});
      }
    }
  }

  __device__ __forceinline__ void add_in_fp32(const Tile& tile, const PackedWeights& weights,
                                              int quad) {
#pragma unroll
    for (int j = 0; j < kGroups; ++j) {
      if (group(j) >= weights.groups) continue;
      const int slot = lane() % 4 * 8 + quad % 4;
      const float4 left = weights.at(quad / 4, group(j), slot);
      const float4 right = weights.at(quad / 4, group(j), slot + 4);
#pragma unroll
      for (int half = 0; half < 2 * kBands; ++half) {
        const float4 inputs = tile.quad(8 * half + lane() / 4, 4 * quad);
        float* sums = sums_[half / 2][j] + half % 2 * 2;
        sums[0] = plus_dot(sums[0], inputs, left);
        sums[1] = plus_dot(sums[1], inputs, right);
      }
    }
  }

  float sums_[kBands][kGroups][4] = {};
};

}  // namespace hopvec::kernels::cuda

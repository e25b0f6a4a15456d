// Rows of floats, shared among a group of lanes that each hold four columns at a time.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

/// Without them, atomics on adjacent columns visit each sector four times, so a kernel that adds to
/// rows does better to treat them as unaligned.
inline bool has_vector_atomics(int device) {
  return device_attribute(cudaDevAttrComputeCapabilityMajor, device) >= 9;
}

/// The lanes that share a row: a power of two from 4 to a warp.
inline int quad_lanes(std::int64_t width) {
  int lanes = 4;
  while (lanes < kWarpSize && 4 * lanes < width) lanes *= 2;
  return lanes;
}

/// One lane's four columns of the slice of 4 * `lanes` columns from `first`. They are adjacent if
/// rows are aligned, and otherwise `lanes` apart, so that a group's accesses coalesce either way.
/// Columns past the width read as 0 and are not written.
template <bool kAligned>
class Quad {
 public:
  __device__ __forceinline__ Quad(std::int64_t first, int lane, int lanes, std::int64_t width)
      : column_(first + (kAligned ? 4 * lane : lane)),
        gap_(lanes),
        room_(static_cast<int>(width - column_ < 4 * lanes ? width - column_ : 4 * lanes)) {}

  [[nodiscard]] __device__ __forceinline__ float4 load(const float* row) const {
    return read(row, [](const auto* address) { return *address; });
  }
  [[nodiscard]] __device__ __forceinline__ float4 load_racy(const float* row) const {
    return read(row, [](const auto* address) { return cuda::load_racy(address); });
  }
  __device__ __forceinline__ void store(float* row, float4 value) const {
    write(row, value, [](auto* address, auto part) { *address = part; });
  }
  __device__ __forceinline__ void atomic_add(float* row, float4 value) const {
    write(row, value, [](auto* address, auto part) {
      if constexpr (kAligned) {
        atomic_add_4(&address->x, part);
      } else {
        atomicAdd(address, part);
      }
    });
  }

 private:
  template <typename Read>
  __device__ __forceinline__ float4 read(const float* row, const Read& read_at) const {
    if constexpr (kAligned) {
      return room_ > 0 ? read_at(reinterpret_cast<const float4*>(row + column_)) : float4{};
    } else {
      const auto part = [&](int i) {
        return i * gap_ < room_ ? read_at(row + column_ + i * gap_) : 0.0F;
      };
      return {part(0), part(1), part(2), part(3)};
    }
  }

  template <typename Write>
  __device__ __forceinline__ void write(float* row, float4 value, const Write& write_at) const {
    if constexpr (kAligned) {
      if (room_ > 0) write_at(reinterpret_cast<float4*>(row + column_), value);
    } else {
      const float parts[] = {value.x, value.y, value.z, value.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (i * gap_ < room_) write_at(row + column_ + i * gap_, parts[i]);
      }
    }
  }

  std::int64_t column_;
  int gap_;
  int room_;
};

/// factor * a + b.
__device__ __forceinline__ float4 scale_add(float factor, float4 a, float4 b = {}) {
  return {factor * a.x + b.x, factor * a.y + b.y, factor * a.z + b.z, factor * a.w + b.w};
}

__device__ __forceinline__ float quad_dot(float4 a, float4 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

}  // namespace hopvec::kernels::cuda

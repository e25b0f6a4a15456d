#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/cuda/intrinsics.cuh"
#include "kernels/cuda/runtime.hpp"

namespace hopvec::kernels::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFFU;

struct LaunchShape {
  std::int64_t blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;
  int blocks_y = 1;
};

/// The setting is shared by every context and recorded graph, so it always gets the same value.
inline void allow_all_shared_memory(const void* kernel) {
  int device = 0;
  check(cudaGetDevice(&device), "read the current device");
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
        "reserve shared memory");
}

inline LaunchShape thread_for_each(std::int64_t items, int threads) {
  return {(items + threads - 1) / threads, threads};
}

inline LaunchShape warp_for_each(std::int64_t items, int threads) {
  return thread_for_each(items * kWarpSize, threads);
}

/// Queues a kernel on the current device; no blocks is no work.
template <typename... Params, typename... Args>
void launch(void (*kernel)(Params...), const LaunchShape& shape, cudaStream_t stream,
            const Args&... args) {
  constexpr std::size_t kSharedBytesWithoutOptIn = std::size_t{48} << 10;
  if (shape.blocks == 0) return;
  if (shape.blocks > std::numeric_limits<int>::max()) {
    throw Error("the operation needs more blocks than one CUDA launch can have");
  }
  if (shape.shared_bytes > kSharedBytesWithoutOptIn) {
    allow_all_shared_memory(reinterpret_cast<const void*>(kernel));
  }
  enqueue(kernel, dim3(static_cast<unsigned>(shape.blocks), shape.blocks_y), dim3(shape.threads),
          shape.shared_bytes, stream, args...);
  check(cudaGetLastError(), "launch a kernel");
}

/// This thread's number along x in the whole grid.
__device__ __forceinline__ std::int64_t grid_thread() {
  return static_cast<std::int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

/// The sum over each aligned group of kLanes lanes, in all of them. The whole warp must call it.
template <int kLanes = kWarpSize, typename T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

}  // namespace hopvec::kernels::cuda

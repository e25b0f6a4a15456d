#include "kernels/cuda/launch.cuh"
#include "tests/simt/tests/planted.hpp"

namespace hopvec::test::planted {

namespace cuda = kernels::cuda;
using cuda::grid_thread;
using cuda::kAllLanes;

namespace {

__device__ float* tile() {
  return cuda::shared_memory<float>();
}

/// The first 16 threads each start a copy, in a group of its own.
__device__ void start_copy(const float* from) {
  if (threadIdx.x < kThreads / 4) {
    cuda::copy_async_16(tile() + 4 * threadIdx.x, from + blockIdx.x * kThreads + 4 * threadIdx.x);
  }
  cuda::commit_copies();
}

template <typename Value>
__global__ void copy_kernel(const Value* in, Value* out, int first, int step) {
  out[threadIdx.x] = in[first + threadIdx.x * step];
}

}  // namespace

__global__ void write_past_the_end(float* data, bool planted) {
  data[grid_thread() + planted] = 1;
}

__global__ void read_before_the_start(float* data, bool planted) {
  tile()[threadIdx.x] = data[grid_thread() - planted];
}

__global__ void overrun_shared_memory(float* /*data*/, bool planted) {
  tile()[threadIdx.x + planted] = 1;
}

__global__ void overrun_with_an_atomic(float* data, bool planted) {
  atomicAdd(data + grid_thread() + planted, 1);
}

__global__ void misalign_a_vector(float* data, bool planted) {
  if (grid_thread() != 0) return;
  *reinterpret_cast<float4*>(tile()) = *reinterpret_cast<const float4*>(data + (planted ? 2 : 4));
}

__global__ void misalign_a_copy(float* data, bool planted) {
  start_copy(data + planted);
}

__global__ void overflow_an_index(float* data, bool planted) {
  const int row = (1 << 24) + static_cast<int>(threadIdx.x);
  const std::int64_t offset = planted ? row * 128 : row * std::int64_t{128};
  data[grid_thread()] = static_cast<float>(offset % 7);
}

__global__ void stream_to_shared_memory(float* data, bool planted) {
  __stcs(planted ? tile() + threadIdx.x : data + grid_thread(), 1);
}

__global__ void read_fresh_shared_memory(float* data, bool planted) {
  if (!planted) tile()[threadIdx.x] = 0;
  data[grid_thread()] = fmaxf(tile()[threadIdx.x], 0);
}

__global__ void omit_the_block_barrier(float* data, bool planted) {
  tile()[threadIdx.x] = 1;
  if (!planted) __syncthreads();
  data[grid_thread()] = tile()[threadIdx.x ^ 32];
}

__global__ void omit_the_copy_wait(float* data, bool planted) {
  start_copy(data);
  if (!planted) cuda::wait_for_copies<0>();
  __syncthreads();
  data[grid_thread()] = tile()[threadIdx.x];
}

__global__ void wait_for_too_few_copies(float* data, bool planted) {
  start_copy(data);
  if (!planted) cuda::commit_copies();
  cuda::wait_for_copies<1>();
  __syncthreads();
  data[grid_thread()] = tile()[threadIdx.x];
}

__global__ void shuffle_from_an_exited_lane(float* data, bool planted) {
  if (threadIdx.x % 32 >= 30) return;
  data[grid_thread()] = __shfl_xor_sync(kAllLanes, 1.0F, planted ? 2 : 1);
}

__global__ void shuffle_in_a_branch(float* data, bool planted) {
  if (threadIdx.x < 16) data[grid_thread()] = __shfl_sync(planted ? kAllLanes : 0xFFFFU, 1.0F, 0);
  __syncwarp();
}

__global__ void omit_a_lane_from_its_mask(float* /*data*/, bool planted) {
  __syncwarp(planted ? 0xFFFFU : kAllLanes);
}

__global__ void exit_before_a_barrier(float* /*data*/, bool planted) {
  if (planted ? threadIdx.x == 40 : blockIdx.x == 1) return;
  __syncthreads();
}

__global__ void meet_at_two_barriers(float* /*data*/, bool planted) {
  if (planted ? threadIdx.x < 32 : blockIdx.x == 1) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void omit_the_atomic(float* data, bool planted) {
  if (threadIdx.x != 0) return;
  if (planted) {
    *data += 1;
  } else {
    atomicAdd(data, 1);
  }
}

// A vote brings the lanes together, but does not order their memory accesses.
__global__ void omit_the_warp_barrier(float* data, bool planted) {
  tile()[threadIdx.x] = 1;
  __ballot_sync(kAllLanes, 1);
  if (!planted) __syncwarp();
  data[grid_thread()] = tile()[threadIdx.x ^ 1];
}

// Lane 0 is ordered before lane 2 only by way of lane 1.
__global__ void synchronise_the_wrong_lanes(float* data, bool planted) {
  const unsigned lane = threadIdx.x;
  if (lane == 0) *tile() = 1;
  if (lane <= 1 && !planted) __syncwarp(0b011);
  if (lane == 1 || lane == 2) __syncwarp(0b110);
  if (lane == 2) data[grid_thread()] = *tile();
}

__global__ void overwrite_before_all_have_read(float* data, bool planted) {
  if (threadIdx.x == 0) *tile() = 1;
  __syncthreads();
  data[grid_thread()] = *tile();
  if (!planted) __syncthreads();
  if (threadIdx.x == 0) *tile() = 2;
}

// The vote makes the zero come first, and its writer adds first too.
__global__ void add_before_the_sum_is_zeroed(float* /*data*/, bool planted) {
  if (threadIdx.x >= 32) return;
  if (threadIdx.x == 0) {
    *tile() = 0;
    atomicAdd(tile(), 1);
  }
  __ballot_sync(kAllLanes, 1);
  if (!planted) __syncwarp();
  atomicAdd(tile(), 1);
}

__global__ void read_another_blocks_result(float* data, bool planted) {
  data[grid_thread()] = 1;
  __syncthreads();
  tile()[threadIdx.x] = data[grid_thread() ^ (planted ? kThreads : 1)];
}

__global__ void share_a_byte(float* data, bool planted) {
  reinterpret_cast<std::uint8_t*>(data)[grid_thread() >> planted] = 0;
}

__global__ void read_a_write_as_read_only(float* data, bool planted) {
  if (threadIdx.x == 0) data[grid_thread()] = 1;
  __syncthreads();
  tile()[threadIdx.x] = __ldg(data + blockIdx.x * kThreads + !planted);
}

__global__ void read_plainly_beside_atomics(float* data, bool planted) {
  tile()[threadIdx.x] = planted ? *data : cuda::load_racy(data);
  cuda::atomic_add_4(data, make_float4(1, 1, 1, 1));
}

__global__ void record_the_order(float* data, bool /*planted*/) {
  data[1 + grid_thread()] = atomicAdd(data, 1);
}

__global__ void increment(float* data, bool /*planted*/) {
  data[grid_thread()] += 1;
}

void launch(Kernel* kernel, float* data, bool planted, cudaStream_t stream, const Shape& shape) {
  cuda::launch(kernel, {shape.blocks, shape.threads, shape.shared_bytes, shape.blocks_y}, stream,
               data, planted);
}

cudaError_t launch_without_opt_in(Kernel* kernel, float* data, std::size_t shared_bytes,
                                  cudaStream_t stream) {
  cuda::enqueue(kernel, 2, kThreads, shared_bytes, stream, data, false);
  return cudaGetLastError();
}

template <typename Value>
void copy_strided(const Value* in, Value* out, int first, int step, cudaStream_t stream) {
  cuda::launch(copy_kernel<Value>, {1, cuda::kWarpSize}, stream, in, out, first, step);
}

template void copy_strided(const float*, float*, int, int, cudaStream_t);
template void copy_strided(const float4*, float4*, int, int, cudaStream_t);

}  // namespace hopvec::test::planted

#include "kernels/cuda/launch.cuh"
#include "tests/cuda/probes.hpp"

namespace hopvec::test {
namespace {

using namespace kernels::cuda;

__global__ void multiply_tile_kernel(const float* a, const float* b, float* out) {
  const unsigned g = threadIdx.x / 4;
  const unsigned t = threadIdx.x % 4;
  const std::uint32_t left[4]{to_tf32(a[g * 8 + t]), to_tf32(a[(g + 8) * 8 + t]),
                              to_tf32(a[g * 8 + t + 4]), to_tf32(a[(g + 8) * 8 + t + 4])};
  const std::uint32_t right[2]{to_tf32(b[t * 8 + g]), to_tf32(b[(t + 4) * 8 + g])};
  float* top = out + g * 8 + 2 * t;
  float* bottom = top + 8 * 8;
  float sums[4]{top[0], top[1], bottom[0], bottom[1]};
  mma_tf32(sums, left, right);
  top[0] = sums[0];
  top[1] = sums[1];
  bottom[0] = sums[2];
  bottom[1] = sums[3];
}

template <bool kTransposed>
__global__ void load_matrices_kernel(const std::uint16_t* in, std::uint32_t* out) {
  std::uint16_t* row = shared_memory<std::uint16_t>() + 8 * (kWarpSize - 1 - threadIdx.x);
  for (int i = 0; i < 8; ++i) row[i] = in[8 * threadIdx.x + i];
  __syncwarp();
  std::uint32_t words[4];
  load_matrices<kTransposed>(words, row);
  for (int i = 0; i < 4; ++i) out[4 * threadIdx.x + i] = words[i];
}

// These lanes' addresses and this order of operands have given right products on an H100.
__global__ void multiply_in_bf16_kernel(const float* a, const float* b, float* out) {
  const auto lane = static_cast<int>(threadIdx.x);
  auto* words = shared_memory<std::uint32_t>();
  for (int i = lane; i < 128; i += kWarpSize) {
    words[i] = pack_bf16(a[2 * i], a[2 * i + 1]);
    words[128 + i] = pack_bf16(b[2 * i], b[2 * i + 1]);
  }
  __syncwarp();
  const std::uint16_t* a_rows = shared_memory<std::uint16_t>();
  const std::uint16_t* b_rows = a_rows + 256;
  const int at = lane % 16 * 16 + lane / 16 * 8;
  std::uint32_t left[4];
  std::uint32_t right[4];
  float sums[3][2][4] = {};
  load_matrices<false>(left, a_rows + at);
  load_matrices<false>(right, b_rows + at);
  mma_bf16(sums[0][0], left, right[0], right[2]);
  mma_bf16(sums[0][1], left, right[1], right[3]);

  for (int i = 0; i < 4; ++i) {
    left[i] = pack_bf16(sums[0][i / 2][i % 2 * 2], sums[0][i / 2][i % 2 * 2 + 1]);
  }
  load_matrices<true>(right, b_rows + at);
  mma_bf16(sums[1][0], left, right[0], right[1]);
  mma_bf16(sums[1][1], left, right[2], right[3]);

  load_matrices<true>(left, a_rows + (lane % 8 + lane / 16 * 8) * 16 + lane / 8 % 2 * 8);
  mma_bf16(sums[2][0], left, right[0], right[1]);
  mma_bf16(sums[2][1], left, right[2], right[3]);

  for (int product = 0; product < 3; ++product) {
    for (int i = 0; i < 8; ++i) {
      out[256 * product + (lane / 4 + i / 2 % 2 * 8) * 16 + i / 4 * 8 + lane % 4 * 2 + i % 2] =
          sums[product][i / 4][i % 4];
    }
  }
}

__global__ void round_kernel(float* values) {
  values[threadIdx.x] = __uint_as_float(to_tf32(values[threadIdx.x]));
}

// Each half is a group of copies, and the first is used while the second may be in flight.
__global__ void reverse_kernel(const float4* in, float4* out, int count, int unused_slots) {
  float4* staged = shared_memory<float4>() + unused_slots;
  const int half = count / 2;
  const auto thread = static_cast<int>(threadIdx.x);
  for (int first = 0; first < count; first += half) {
    copy_async_16(staged + first + thread, in + first + thread);
    commit_copies();
  }
  wait_for_copies<1>();
  __syncthreads();
  out[half + thread] = staged[half - 1 - thread];
  wait_for_copies<0>();
  __syncthreads();
  out[thread] = staged[count - 1 - thread];
}

__global__ void add_and_load_kernel(float* sums, const float* in, float* out) {
  atomic_add_4(in_global_memory(sums), make_float4(1, 2, 3, 4));
  if (grid_thread() != 0) return;
  *reinterpret_cast<float4*>(out) = load_racy(reinterpret_cast<const float4*>(in));
  out[4] = load_racy(in + 4);
}

__global__ void hinted_copy_kernel(const uint4* in, uint4* out) {
  prefetch_to_l2(in + 1);
  out[threadIdx.x] = load_hot_or_cold(in + threadIdx.x, threadIdx.x == 0);
}

__global__ void exchange_kernel(int* out) {
  const auto thread = static_cast<int>(threadIdx.x);
  int* results = out + thread * kWarpResults;
  results[kIndexed] = __shfl_sync(kAllLanes, thread, 11, 8);
  results[kUp] = __shfl_up_sync(kAllLanes, thread, 3, 8);
  results[kDown] = static_cast<int>(__shfl_down_sync(kAllLanes, double(thread), 3, 8));
  results[kXor] = __shfl_xor_sync(kAllLanes, thread, 9, 8);
  results[kBallot] = static_cast<int>(__ballot_sync(kAllLanes, thread % 4 == 0));
  results[kMatch] = static_cast<int>(__match_any_sync(kAllLanes, thread / 2));
  results[kSum] = warp_sum<8>(thread);
  results[kMaximum] = __reduce_max_sync(kAllLanes, -thread);
  results[kHalf] = __shfl_sync(thread % 32 < 16 ? 0xFFFFU : 0xFFFF0000U, thread, 0, 16);
  results[kCount] = __syncthreads_count(thread % 3 == 0);
}

__global__ void fill_late_kernel(float* out, int count, float value, int delay) {
  float one = value;
  for (int i = 0; i < delay; ++i) one = sqrtf(one);
  if (one < 0) return;  // Never, but the compiler must keep the loop.
  for (int i = 0; i < count; ++i) out[i] = value;
}

}  // namespace

void multiply_tile(const float* a, const float* b, float* out, cudaStream_t stream) {
  launch(multiply_tile_kernel, {1, kWarpSize}, stream, a, b, out);
}

void load_four_matrices(const std::uint16_t* in, std::uint32_t* out, bool transposed,
                        cudaStream_t stream) {
  launch(transposed ? load_matrices_kernel<true> : load_matrices_kernel<false>,
         {1, kWarpSize, 16 * kWarpSize}, stream, in, out);
}

void multiply_in_bf16(const float* a, const float* b, float* out, cudaStream_t stream) {
  launch(multiply_in_bf16_kernel, {1, kWarpSize, 1024}, stream, a, b, out);
}

void round_to_tf32(float* values, int count, cudaStream_t stream) {
  launch(round_kernel, {1, count}, stream, values);
}

void reverse_through_shared(const float* in, float* out, int count, std::size_t shared_bytes,
                            cudaStream_t stream) {
  launch(reverse_kernel, {1, count / 2, shared_bytes}, stream, reinterpret_cast<const float4*>(in),
         reinterpret_cast<float4*>(out), count,
         static_cast<int>(shared_bytes / sizeof(float4)) - count);
}

void add_and_load(float* sums, const float* in, float* out, cudaStream_t stream) {
  launch(add_and_load_kernel, {3, 64}, stream, sums, in, out);
}

void copy_with_cache_hints(const float* in, float* out, cudaStream_t stream) {
  launch(hinted_copy_kernel, {1, 2}, stream, reinterpret_cast<const uint4*>(in),
         reinterpret_cast<uint4*>(out));
}

void exchange_in_warps(int* out, cudaStream_t stream) {
  launch(exchange_kernel, {1, 64}, stream, out);
}

void fill_late(float* out, int count, float value, int delay, cudaStream_t stream) {
  launch(fill_late_kernel, {1, 1}, stream, out, count, value, delay);
}

}  // namespace hopvec::test

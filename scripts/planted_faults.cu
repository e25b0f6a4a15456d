// Kernels that break every rule of machine_code.py, to show that each can fail.

/// Its loads are many and 4 bytes wide, it multiplies without tensor cores, it has an atomic for
/// each value, and the kernels' bounds leave it 32 registers for 64 live values.
__device__ __forceinline__ void break_every_rule(const float* in, float* out, int rounds) {
  constexpr int kValues = 64;
  float values[kValues] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kValues; ++i) values[i] += in[round + i] * values[(i + 1) % kValues] + 1;
  }
#pragma unroll
  for (int i = 0; i < kValues; ++i) atomicAdd(out + threadIdx.x * kValues + i, values[i]);
}

template <typename T, bool kAligned>
__global__ void __launch_bounds__(1024, 2) fused_layer_kernel(const T* in, T* out, int rounds) {
  break_every_rule(in, out, rounds);
}

template <int kWidth, bool kAligned>
__global__ void __launch_bounds__(1024, 2)
    skipgram_pieces(const float* in, float* out, int rounds) {
  break_every_rule(in, out, rounds);
}

__global__ void softmax_by_query() {}
__global__ void search_top_k() {}

template __global__ void fused_layer_kernel<float, true>(const float*, float*, int);
template __global__ void skipgram_pieces<128, true>(const float*, float*, int);

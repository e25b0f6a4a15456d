// A kernel that breaks every rule of machine_code.py, to show that each can fail.

/// Its loads are 4 bytes wide, it multiplies without tensor cores, and the bounds leave it 32
/// registers for 64 live values.
template <typename T, bool kAligned>
__global__ void __launch_bounds__(1024, 2) fused_layer_kernel(const T* in, T* out, int rounds) {
  constexpr int kValues = 64;
  T values[kValues] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kValues; ++i) values[i] += in[round + i] * values[(i + 1) % kValues] + 1;
  }
#pragma unroll
  for (int i = 0; i < kValues; ++i) out[threadIdx.x * kValues + i] = values[i];
}

template __global__ void fused_layer_kernel<float, true>(const float*, float*, int);

// Small kernels that each use a few of CUDA's functions or of the wrappers in intrinsics.cuh.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace hopvec::test {

/// out (16 x 8) += a (16 x 8) * b (8 x 8).
void multiply_tile(const float* a, const float* b, float* out, cudaStream_t stream);

/// Each of 32 lanes writes the four words that it gets of the 8 x 8 matrices in `in`, whose rows
/// lie in shared memory in reverse order.
void load_four_matrices(const std::uint16_t* in, std::uint32_t* out, bool transposed,
                        cudaStream_t stream);

/// For 16 x 16 matrices, `out` gets A B^T, then (A B^T) B, then A^T B, by the chains of ldmatrix
/// and mma that skip-gram uses. Every operand is rounded to bf16.
void multiply_in_bf16(const float* a, const float* b, float* out, cudaStream_t stream);

void round_to_tf32(float* values, int count, cudaStream_t stream);

/// Reverses `count` groups of four floats in one block, through asynchronous copies to the end of
/// `shared_bytes` of shared memory. The count is a multiple of 64.
void reverse_through_shared(const float* in, float* out, int count, std::size_t shared_bytes,
                            cudaStream_t stream);

/// Each of 3 x 64 threads adds (1, 2, 3, 4) to `sums`, and copies `in` to `out`, five floats long.
void add_and_load(float* sums, const float* in, float* out, cudaStream_t stream);

/// Copies eight aligned floats: four that are loaded as hot, and four as cold after a prefetch.
void copy_with_cache_hints(const float* in, float* out, cudaStream_t stream);

enum WarpResult {
  kIndexed,
  kUp,
  kDown,
  kXor,
  kBallot,
  kMatch,
  kSum,
  kMaximum,
  kHalf,
  kCount,
  kWarpResults
};

/// Each of 64 threads writes its kWarpResults results. Shuffles are within groups of 8 lanes.
void exchange_in_warps(int* out, cudaStream_t stream);

/// Fills after `delay` dependent steps.
void fill_late(float* out, int count, float value, int delay, cudaStream_t stream);

}  // namespace hopvec::test

// Everything that only nvcc can compile: the launch syntax, shared memory and inline PTX. Kernels
// use no <<<>>>, __shared__ or asm of their own.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace hopvec::kernels::cuda {

/// For launch(), which checks the result.
template <typename... Params, typename... Args>
void enqueue(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes,
             cudaStream_t stream, const Args&... args) {
  kernel<<<grid, block, shared_bytes, stream>>>(args...);
}

/// The block's dynamic shared memory, aligned to 16 bytes.
template <typename T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char block_memory[];
  return reinterpret_cast<T*>(block_memory);
}

/// Rounds to tf32, to nearest with ties away from zero.
__device__ __forceinline__ std::uint32_t to_tf32(float value) {
  std::uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

/// c (16 x 8) += a (16 x 8) * b (8 x 8), by a whole warp. With g = lane / 4 and t = lane % 4, a
/// lane holds a = {A[g][t], A[g+8][t], A[g][t+4], A[g+8][t+4]}, b = {B[t][g], B[t+4][g]} and c =
/// {C[g][2t], C[g][2t+1], C[g+8][2t], C[g+8][2t+1]}.
__device__ __forceinline__ void mma_tf32(float (&c)[4], const std::uint32_t (&a)[4],
                                         const std::uint32_t (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/// Rounds both to bf16, to nearest with ties to even. `low` takes the low half.
__device__ __forceinline__ std::uint32_t pack_bf16(float low, float high) {
  std::uint32_t bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

/// c (16 x 8) += a (16 x 16) * b (16 x 8), by a whole warp. With g = lane / 4 and t = lane % 4, a
/// word holds k and k + 1 for the k that is named: a = {A[g][2t], A[g+8][2t], A[g][2t+8],
/// A[g+8][2t+8]}, b0 = B[2t][g] and b1 = B[2t+8][g]. c is as in mma_tf32.
__device__ __forceinline__ void mma_bf16(float (&c)[4], const std::uint32_t (&a)[4],
                                         std::uint32_t b0, std::uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/// Reads four 8 x 8 matrices of 16-bit values from shared memory, by a whole warp. Lane 8i + r
/// gives the 16 aligned bytes of row r of matrix i. With g and t as above, words[i] gets M[g][2t]
/// and M[g][2t+1] of matrix i, or with kTransposed M[2t][g] and M[2t+1][g].
template <bool kTransposed>
__device__ __forceinline__ void load_matrices(std::uint32_t (&words)[4], const void* row) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(row));
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
  }
}

/// Starts copying 16 aligned bytes from global to shared memory.
__device__ __forceinline__ void copy_async_16(void* shared, const void* global) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
}

/// Closes a group of this thread's started copies.
__device__ __forceinline__ void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits until at most kPending of this thread's groups are unfinished.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// __ldg, but L2 evicts the line last if it is `hot`. Otherwise it goes first, and skips L1.
__device__ __forceinline__ uint4 load_hot_or_cold(const uint4* global, bool hot) {
  std::uint64_t last;
  std::uint64_t first;
  asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(last));
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  uint4 bits;
  asm volatile(
      "{.reg .pred hot; setp.ne.s32 hot, %5, 0;\n"
      "@hot ld.global.nc.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %6;\n"
      "@!hot ld.global.nc.L1::no_allocate.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %7;}"
      : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
      : "l"(global), "r"(int{hot}), "l"(last), "l"(first));
  return bits;
}

/// Starts bringing a line of global memory into L2.
__device__ __forceinline__ void prefetch_to_l2(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

/// Tells the compiler where a pointer that was read from memory points, so that it need not test.
__device__ __forceinline__ float* in_global_memory(float* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}

/// Atomically adds four floats to 16 aligned bytes of global memory: one instruction on sm_90.
__device__ __forceinline__ void atomic_add_4(float* global, float4 value) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(global), value);
#else
  atomicAdd(global, value.x);
  atomicAdd(global + 1, value.y);
  atomicAdd(global + 2, value.z);
  atomicAdd(global + 3, value.w);
#endif
}

/// Reads, from L2, global memory that other warps may be changing with atomics. The race is
/// intended: each number is some recent value.
template <typename T>
__device__ __forceinline__ T load_racy(const T* global) {
  return __ldcg(global);
}

}  // namespace hopvec::kernels::cuda

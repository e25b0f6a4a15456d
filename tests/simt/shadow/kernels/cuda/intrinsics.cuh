// Takes the place of the product's header of this name, which documents each function.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/common/scalar.hpp"
#include "tests/simt/builtins.hpp"
#include "tests/simt/tf32.hpp"

namespace hopvec::kernels::cuda {

template <typename... Params, typename... Args>
void enqueue(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes,
             cudaStream_t stream, const Args&... args) {
  const auto call = [kernel, ... copies = static_cast<std::remove_cv_t<Params>>(args)] {
    kernel(copies...);
  };
  static_assert((std::is_trivially_copyable_v<Params> && ...), "a launch copies bytes");
  simt::enqueue({reinterpret_cast<const void*>(kernel),
                 [](const void* copy) { (*static_cast<decltype(&call)>(copy))(); }, &call,
                 sizeof call, grid, block, shared_bytes},
                stream);
}

template <typename T>
T* shared_memory() {
  return reinterpret_cast<T*>(simt::shared_memory());
}

inline std::uint32_t to_tf32(float value) {
  return __float_as_uint(simt::round_to_tf32(value));
}

inline void mma_tf32(float (&c)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  simt::mma_tf32(c, a, b);
}

inline std::uint32_t pack_bf16(float low, float high) {
  return std::uint32_t{to_bf16(high).bits} << 16 | to_bf16(low).bits;
}

inline void mma_bf16(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                     std::uint32_t b1) {
  simt::mma_bf16(c, a, b0, b1);
}

template <bool kTransposed>
void load_matrices(std::uint32_t (&words)[4], const void* row) {
  simt::load_matrices(words, row, kTransposed);
}

using simt::commit_copies;
using simt::copy_async_16;

template <int kPending>
void wait_for_copies() {
  simt::wait_for_copies(kPending);
}

template <typename T>
T load_racy(const T* global) {
  simt::require_global(global);
  T value;
  simt::load_atomic(global, &value, sizeof value);
  return value;
}

inline uint4 load_hot_or_cold(const uint4* global, bool /*hot*/) {
  return __ldg(global);
}

inline void prefetch_to_l2(const void* global) {
  simt::require_global(global);
}

inline float* in_global_memory(float* address) {
  simt::require_global(address);
  return address;
}

inline void atomic_add_4(float* global, float4 value) {
  simt::require_global(global);
  simt::atomic_update(reinterpret_cast<float4*>(global), [&](float4 old) {
    return float4{old.x + value.x, old.y + value.y, old.z + value.z, old.w + value.w};
  });
}

}  // namespace hopvec::kernels::cuda

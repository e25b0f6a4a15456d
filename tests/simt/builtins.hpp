// What nvcc gives every .cu file without an #include. The build puts it before each of them.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tests/simt/builtin_maths.hpp"
#include "tests/simt/calls.hpp"

#undef __forceinline__
#define __forceinline__ inline
#define __launch_bounds__(...)

namespace hopvec::simt {

template <typename T>
std::uint64_t bits_of(T value) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4, "CUDA exchanges 4- or 8-byte numbers");
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
}

template <typename T>
T shuffle_as(Shuffle kind, unsigned mask, T value, int operand, int width) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<T>(static_cast<Bits>(shuffle(kind, mask, bits_of(value), operand, width)));
}

template <typename T, typename Update>
T atomic_update(T* address, Update update) {
  T old;
  load_atomic(address, &old, sizeof(T));
  const T updated = update(old);
  store_atomic(address, &updated, sizeof(T));
  return old;
}

template <typename T>
using Same = std::type_identity_t<T>;

}  // namespace hopvec::simt

inline void __syncthreads(int line = __builtin_LINE()) {
  hopvec::simt::block_barrier(false, line);
}
inline int __syncthreads_count(int predicate, int line = __builtin_LINE()) {
  return hopvec::simt::block_barrier(predicate != 0, line);
}
inline int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
  return __syncthreads_count(predicate, line) != 0;
}
inline int __syncthreads_and(int predicate, int line = __builtin_LINE()) {
  return __syncthreads_count(!predicate, line) == 0;
}
inline void __syncwarp(unsigned mask = ~0U) {
  hopvec::simt::warp_barrier(mask);
}
[[noreturn]] inline void __trap() {
  hopvec::simt::trap();
}

// The unary plus promotes narrow integers, as CUDA's overloads do.
template <typename T>
auto __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return hopvec::simt::shuffle_as(hopvec::simt::Shuffle::Index, mask, +value, lane, width);
}
template <typename T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return hopvec::simt::shuffle_as(hopvec::simt::Shuffle::Up, mask, +value, delta, width);
}
template <typename T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return hopvec::simt::shuffle_as(hopvec::simt::Shuffle::Down, mask, +value, delta, width);
}
template <typename T>
auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  return hopvec::simt::shuffle_as(hopvec::simt::Shuffle::Xor, mask, +value, bits, width);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return hopvec::simt::ballot(mask, predicate != 0);
}
inline int __any_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
inline int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
  return hopvec::simt::match_any(mask, hopvec::simt::bits_of(+value));
}

template <typename T>
T __reduce_add_sync(unsigned mask, T value) {
  return static_cast<T>(hopvec::simt::reduce(hopvec::simt::Reduction::Add, mask, value));
}
template <typename T>
T __reduce_min_sync(unsigned mask, T value) {
  return static_cast<T>(hopvec::simt::reduce(hopvec::simt::Reduction::Min, mask, value));
}
template <typename T>
T __reduce_max_sync(unsigned mask, T value) {
  return static_cast<T>(hopvec::simt::reduce(hopvec::simt::Reduction::Max, mask, value));
}
inline unsigned __reduce_and_sync(unsigned mask, unsigned value) {
  return hopvec::simt::reduce(hopvec::simt::Reduction::And, mask, value);
}
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  return hopvec::simt::reduce(hopvec::simt::Reduction::Or, mask, value);
}
inline unsigned __reduce_xor_sync(unsigned mask, unsigned value) {
  return hopvec::simt::reduce(hopvec::simt::Reduction::Xor, mask, value);
}

template <typename T>
T __ldg(const T* address) {
  hopvec::simt::require_read_only(address, sizeof(T));
  return *address;
}
template <typename T>
T __ldca(const T* address) {
  hopvec::simt::require_global(address);
  return *address;
}
template <typename T>
T __ldcg(const T* address) {
  hopvec::simt::require_global(address);
  return *address;
}
template <typename T>
T __ldcs(const T* address) {
  hopvec::simt::require_global(address);
  return *address;
}
template <typename T>
void __stcg(T* address, hopvec::simt::Same<T> value) {
  hopvec::simt::require_global(address);
  *address = value;
}
template <typename T>
void __stcs(T* address, hopvec::simt::Same<T> value) {
  hopvec::simt::require_global(address);
  *address = value;
}

template <typename T>
T atomicAdd(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return old + value; });
}
template <typename T>
T atomicSub(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return old - value; });
}
template <typename T>
T atomicMin(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return min(old, value); });
}
template <typename T>
T atomicMax(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return max(old, value); });
}
template <typename T>
T atomicAnd(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return old & value; });
}
template <typename T>
T atomicOr(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return old | value; });
}
template <typename T>
T atomicExch(T* address, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T /*old*/) { return value; });
}
template <typename T>
T atomicCAS(T* address, hopvec::simt::Same<T> expected, hopvec::simt::Same<T> value) {
  return hopvec::simt::atomic_update(address, [=](T old) { return old == expected ? value : old; });
}

// Scalar maths that host and device code share.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hopvec/view.hpp"

#ifdef __CUDACC__
#define HOPVEC_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOPVEC_HOST_DEVICE inline
#endif

namespace hopvec::kernels {

HOPVEC_HOST_DEVICE constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

HOPVEC_HOST_DEVICE constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

HOPVEC_HOST_DEVICE constexpr bool in_range(std::int64_t index, std::int64_t count) {
  return index >= 0 && index < count;
}

HOPVEC_HOST_DEVICE float to_float(float value) {
  return value;
}

HOPVEC_HOST_DEVICE float to_float(const Bf16& value) {
  const std::uint32_t bits = std::uint32_t{value.bits} << 16;
  float result = 0;
  memcpy(&result, &bits, sizeof result);
  return result;
}

/// Rounds to nearest, ties to even.
HOPVEC_HOST_DEVICE Bf16 to_bf16(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  // Rounding could carry a NaN's payload into infinity.
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  const std::uint32_t rounded = (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
  return {static_cast<std::uint16_t>(is_nan ? 0x7FC0U : rounded)};
}

template <typename T>
HOPVEC_HOST_DEVICE void store_as(T* to, float value) {
  if constexpr (std::is_same_v<T, Bf16>) {
    to->bits = to_bf16(value).bits;
  } else {
    *to = value;
  }
}

template <typename Real>
HOPVEC_HOST_DEVICE Real sigmoid(Real x) {
  return Real{1} / (Real{1} + std::exp(-x));
}

/// log(1 + e^x), without overflow.
template <typename Real>
HOPVEC_HOST_DEVICE Real softplus(Real x) {
  return (x > 0 ? x : Real{0}) + std::log1p(std::exp(-std::fabs(x)));
}

}  // namespace hopvec::kernels

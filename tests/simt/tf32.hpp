#pragma once

#include <bit>
#include <cstdint>

namespace hopvec::simt {

/// What a tensor core reads of a register.
inline float truncate_to_tf32(std::uint32_t bits) {
  return std::bit_cast<float>(bits & 0xFFFFE000U);
}

inline float round_to_tf32(float value) {
  return __builtin_isnan(value) ? value
                                : truncate_to_tf32(std::bit_cast<std::uint32_t>(value) + 0x1000U);
}

}  // namespace hopvec::simt

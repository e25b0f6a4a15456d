// A weight too small for a float would be read as 0, which is no edge.
#pragma once

#include <string_view>

namespace hopvec::io {

inline constexpr std::string_view kUnderflow =
    "is too small for 32 bits, and would become 0; multiply every weight by one factor, or drop "
    "the edges below 1e-45";

/// Whether `value` is 0 although the number that it was read from is not.
inline bool underflowed(float value, std::string_view text) {
  return value == 0 && text.find_first_of("123456789") < text.find_first_of("eE");
}

}  // namespace hopvec::io

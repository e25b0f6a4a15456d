#pragma once

#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

#include "host/runtime/require.hpp"

namespace hopvec::bench {

inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

template <typename T>
T positive(std::string_view text, std::string_view what) {
  T value = 0;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, value).ptr == end;
  require(whole && value > 0 && std::isfinite(value), "{} needs a positive number, not '{}'", what,
          text);
  return value;
}

}  // namespace hopvec::bench

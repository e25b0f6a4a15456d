// The dictionary that NetworkX writes after each edge: {'weight': 3, 'kind': 'road'}.
#pragma once

#include <optional>
#include <string_view>

#include "host/io/lines.hpp"

namespace hopvec::io {

inline bool starts_attributes(std::string_view text) {
  return text == "{}" || text.starts_with("{'") || text.starts_with("{\"");
}

/// The value of `key`, without quotes or a wrapper such as np.float64(). Throws Error, naming the
/// latest of `lines`, if the dictionary is not closed.
std::optional<std::string_view> find_attribute(std::string_view dictionary, std::string_view key,
                                               const Lines& lines);

}  // namespace hopvec::io

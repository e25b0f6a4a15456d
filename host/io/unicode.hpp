#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hopvec::io {

/// Each is empty if its input is not valid Unicode.
std::optional<std::u32string> decode_utf8(std::string_view text);
std::optional<std::string> encode_utf8(std::u32string_view text);

}  // namespace hopvec::io

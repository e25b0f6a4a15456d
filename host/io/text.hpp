// Small pieces of text: numbers, Unicode, and what messages quote.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace hopvec::io {

/// It returns no optional, which would stall each call on its way through memory.
bool parse_with_mark(std::string_view text, char mark, double& value);

/// The whole of `text` as a decimal number, which may be NaN or infinite.
inline std::optional<double> parse_real(std::string_view text, char mark = '.') {
  double value = 0;
  return parse_with_mark(text, mark, value) ? std::optional(value) : std::nullopt;
}
std::optional<std::int64_t> parse_integer(std::string_view text);
/// As parse_real(), with either decimal mark.
std::optional<double> parse_with_either_mark(std::string_view text);
/// Whether that is finite.
bool is_number(std::string_view text);
/// How exports spell the lack of a number: nothing, NaN, NA, null, #DIV/0! and the like.
bool is_missing_number(std::string_view text);

/// Whether `value` is 0 although the number that it was read from is not.
inline bool underflowed(float value, std::string_view text) {
  return value == 0 && text.find_first_of("123456789") < text.find_first_of("eE");
}

/// Without any of `letters` at either end.
std::string_view trimmed(std::string_view text, std::string_view letters);
std::string lower_case(std::string_view text);
/// In lower case and with its dot, from before any ".gz".
std::string extension_of(const std::filesystem::path& path);

/// In quotes, cut short, and with control characters made visible: safe for a terminal.
std::string shown(std::string_view text);
/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// Each is empty if its input is not valid Unicode.
std::optional<std::u32string> decode_utf8(std::string_view text);
std::optional<std::string> encode_utf8(std::u32string_view text);

}  // namespace hopvec::io

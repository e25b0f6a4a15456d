#include "host/io/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>

namespace hopvec::io {
namespace {

using Codec = std::codecvt<char32_t, char8_t, std::mbstate_t>;

struct Utf8 : Codec {};

bool is_surrogate(char32_t letter) {
  return letter >= 0xD800 && letter < 0xE000;
}

}  // namespace

bool parse_with_mark(std::string_view text, char mark, double& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::general, mark));
  return result.ec == std::errc() && result.ptr == end;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<double> parse_with_either_mark(std::string_view text) {
  const std::optional<double> value = parse_real(text);
  return value ? value : parse_real(text, ',');
}

bool is_number(std::string_view text) {
  return std::isfinite(parse_with_either_mark(text).value_or(NAN));
}

bool is_missing_number(std::string_view text) {
  constexpr std::array<std::string_view, 6> kWords = {"", "na", "n/a", "#n/a", "null", "none"};
  return std::ranges::find(kWords, lower_case(text)) != kWords.end() ||
         !std::isfinite(parse_real(text).value_or(0)) ||
         (text.starts_with('#') && text.ends_with('!'));
}

std::string_view trimmed(std::string_view text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string extension_of(const std::filesystem::path& path) {
  const std::string last = lower_case(path.extension().string());
  return last == ".gz" ? lower_case(path.stem().extension().string()) : last;
}

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::size_t length = std::min(text.size(), kLongest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string result = "\"";
  for (const unsigned char byte : text.substr(0, length)) {
    if (byte < 0x20 || byte == 0x7F) {
      result += byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    } else {
      result += static_cast<char>(byte);
    }
  }
  return result + (length < text.size() ? "...\"" : "\"");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::optional<std::u32string> decode_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return std::u32string(text.begin(), text.end());
  }
  const std::u8string bytes(text.begin(), text.end());
  std::u32string letters(text.size(), 0);
  std::mbstate_t state{};
  const char8_t* read = nullptr;
  char32_t* written = nullptr;
  if (Utf8().in(state, bytes.data(), bytes.data() + bytes.size(), read, letters.data(),
                letters.data() + letters.size(), written) != Codec::ok) {
    return std::nullopt;
  }
  letters.resize(written - letters.data());
  if (std::erase_if(letters, is_surrogate) != 0) return std::nullopt;
  return letters;
}

std::optional<std::string> encode_utf8(std::u32string_view text) {
  std::u8string bytes(4 * text.size(), 0);
  std::mbstate_t state{};
  const char32_t* read = nullptr;
  char8_t* written = nullptr;
  if (Utf8().out(state, text.data(), text.data() + text.size(), read, bytes.data(),
                 bytes.data() + bytes.size(), written) != Codec::ok) {
    return std::nullopt;
  }
  return std::string(bytes.data(), written);
}

}  // namespace hopvec::io

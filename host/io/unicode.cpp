#include "host/io/unicode.hpp"

#include <algorithm>
#include <locale>

namespace hopvec::io {
namespace {

using Codec = std::codecvt<char32_t, char8_t, std::mbstate_t>;

struct Utf8 : Codec {};

bool is_surrogate(char32_t letter) {
  return letter >= 0xD800 && letter < 0xE000;
}

}  // namespace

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

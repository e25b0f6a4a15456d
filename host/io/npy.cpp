#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "host/io/numpy.hpp"
#include "host/io/records.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint64_t kLongestHeader = 1 << 16;
constexpr std::int64_t kMostBytes = std::int64_t{1} << 46;

/// The header is a Python dictionary. Gives what follows `key`, from after `open` to `close`.
std::string_view header_value(std::string_view header, std::string_view key, char open,
                              char close) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return "?";
  const std::size_t first = header.find(open, at + key.size());
  if (first == std::string_view::npos) return "?";
  return header.substr(first + 1, header.find(close, first + 1) - first - 1);
}

double half_to_double(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double magnitude = exponent == 31  ? INFINITY
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

[[noreturn]] void fail_not_finite(const std::string& array, std::int64_t index) {
  fail("{}: element {} is not a finite fp32 number", array, index);
}

}  // namespace

bool is_npy(Input& input) {
  return input.peek(kMagic.size()) == kMagic;
}

Array::Array(Input& input) : name_(input.name()) {
  const std::string start = input.read_string(8);
  require(start.size() == 8 && start.starts_with(kMagic) && start[6] >= 1 && start[6] <= 3,
          "{}: not a NumPy array of format version 1 to 3", name_);
  const std::string length_bytes = input.read_string(start[6] == 1 ? 2 : 4);
  const std::uint64_t length = bits(length_bytes.data(), static_cast<int>(length_bytes.size()));
  require(length <= kLongestHeader, "{}: it declares a header of {} bytes", name_, length);
  parse_header(input.read_string(length));
  read_data(input);
  require(input.peek(1).empty(), "{}: more data follows the array", name_);
}

/// Memory grows with what the file holds, whatever it declares.
void Array::read_data(Input& input) {
  constexpr std::size_t kFirstRead = 1 << 16;
  constexpr std::size_t kLongestRead = 16 << 20;
  const auto words_for = [](std::size_t bytes) {
    return (bytes + sizeof(float) - 1) / sizeof(float);
  };
  const auto declared = static_cast<std::size_t>(size_ * element_bytes_);
  for (std::size_t held = 0; held < declared;) {
    const std::size_t wanted =
        std::min(declared - held, std::clamp(held, kFirstRead, kLongestRead));
    if (words_for(held + wanted) > words_.capacity()) {
      const std::size_t likely = std::max(2 * held + wanted, input.stored_bytes());
      reserve_on_threads(words_, words_for(std::min(declared, likely)));
    }
    words_.resize(words_for(held + wanted));
    const std::size_t count = input.read({reinterpret_cast<char*>(words_.data()) + held, wanted});
    held += count;
    require(count == wanted, "{}: it declares {} bytes of data but holds {}", name_, declared,
            held);
  }
}

void Array::parse_header(std::string_view header) {
  const std::string_view type = header_value(header, "'descr':", '\'', '\'');
  require(type != "|O", "{}: it holds Python objects; save it as numbers or with astype(str)",
          name_);
  const std::int64_t count = type.size() < 3 ? 0 : parse_integer(type.substr(2)).value_or(0);
  kind_ = count > 0 ? type[1] : '?';
  const bool is_word = count <= 8 && std::has_single_bit(static_cast<std::uint64_t>(count));
  const bool known = holds_text() ? count <= 1 << 20
                                  : is_word && (kind_ == 'i' || kind_ == 'u' || kind_ == 'b' ||
                                                (kind_ == 'f' && count > 1));
  require(known && header.find('[') == std::string_view::npos,
          "{}: hopvec reads arrays of integers, floats or strings, but the header is {}", name_,
          shown(header));
  element_bytes_ = kind_ == 'U' ? 4 * count : count;
  big_endian_ = type[0] == '>';
  column_major_ = header_value(header, "'fortran_order'", ':', ',').find("True") < header.size();

  Fields sizes;
  split(header_value(header, "'shape':", '(', ')'), ',', sizes);
  require(sizes.size() <= 2, "{}: the array has {} dimensions, not 1 or 2", name_, sizes.size());
  for (const std::string_view text : sizes) {
    const std::int64_t size = parse_integer(text).value_or(-1);
    require(size >= 0 && size <= kMostBytes / element_bytes_ / std::max<std::int64_t>(size_, 1),
            "{}: it declares the impossible size {}", name_, shown(text));
    shape_.push_back(size);
    size_ *= size;
  }
}

const char* Array::element(std::int64_t index) const {
  if (column_major_ && shape_.size() == 2) {
    index = index % shape_[1] * shape_[0] + index / shape_[1];
  }
  return reinterpret_cast<const char*>(words_.data()) + index * element_bytes_;
}

std::uint64_t Array::bits(const char* bytes, int count) const {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, count);
  return big_endian_ ? __builtin_bswap64(word) >> (64 - 8 * count) : word;
}

double Array::floating(std::int64_t index) const {
  const std::uint64_t word = bits(element(index), static_cast<int>(element_bytes_));
  if (element_bytes_ == 2) return half_to_double(word);
  if (element_bytes_ == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  return std::bit_cast<double>(word);
}

double Array::wide(std::int64_t index) const {
  if (kind_ != 'f') return static_cast<double>(integer(index));
  const double value = floating(index);
  if (!std::isfinite(static_cast<float>(value))) fail_not_finite(name_, index);
  return value;
}

std::vector<float> Array::reals() && {
  if (kind_ == 'f' && element_bytes_ == sizeof(float) && !big_endian_ && !column_major_) {
    for_each_item(size_, [&](std::int64_t index) {
      if (!std::isfinite(words_[index])) fail_not_finite(name_, index);
    });
    return std::move(words_);
  }
  std::vector<float> values;
  resize_on_threads(values, size_);
  for_each_item(size_, [&](std::int64_t index) { values[index] = real(index); });
  return values;
}

bool Array::underflows() const {
  for (std::int64_t index = 0; kind_ == 'f' && element_bytes_ == 8 && index < size_; ++index) {
    const double value = floating(index);
    if (value != 0 && static_cast<float>(value) == 0) return true;
  }
  return false;
}

std::int64_t Array::integer(std::int64_t index) const {
  require(!holds_text(), "{}: it holds strings, not numbers", name_);
  if (kind_ == 'f') {
    // Past this, neighbouring ids were rounded together when the array was made.
    const double exact = element_bytes_ == 8 ? 0x1p53 : element_bytes_ == 4 ? 0x1p24 : 0x1p11;
    const double value = floating(index);
    require(std::abs(value) < exact && value == std::floor(value),
            "{}: element {} is {}, not an exact whole number", name_, index, value);
    return static_cast<std::int64_t>(value);
  }
  const int spare = 64 - 8 * static_cast<int>(element_bytes_);
  const std::uint64_t word = bits(element(index), static_cast<int>(element_bytes_));
  if (kind_ == 'i') return static_cast<std::int64_t>(word << spare) >> spare;
  require(word <= INT64_MAX, "{}: element {} is {}, which is too large", name_, index, word);
  return static_cast<std::int64_t>(word);
}

std::string Array::text(std::int64_t index) const {
  if (!holds_text()) return std::to_string(integer(index));
  std::optional<std::string> text = std::string(element(index), element_bytes_);
  if (kind_ == 'U') {
    std::u32string letters(element_bytes_ / 4, 0);
    for (std::size_t at = 0; at < letters.size(); ++at) letters[at] = bits(&(*text)[4 * at], 4);
    text = encode_utf8(letters);
  }
  require(text.has_value(), "{}: element {} is not valid Unicode", name_, index);
  text->erase(text->find_last_not_of('\0') + 1);
  require(!text->empty(), "{}: element {} is an empty string", name_, index);
  return *text;
}

Entries dense_entries(const Array& array) {
  require(array.shape().size() == 2, "{}: the array needs 2 dimensions, but has {}", array.name(),
          array.shape().size());
  Entries entries{.rows = array.shape()[0], .cols = array.shape()[1], .dense = true};
  check_declared_size(array.name(), entries.rows, entries.cols, array.size());
  for (std::int64_t index = 0; index < array.size(); ++index) {
    entries.add(index / entries.cols, index % entries.cols, array.real(index));
  }
  entries.underflow = array.underflows();
  return entries;
}

std::string npy_header(std::string_view type, std::span<const std::int64_t> shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{},", size);
  // With the 10 bytes before it and its line break, it ends on a multiple of 64.
  constexpr char kLength = 118;
  return fmt::format(
      "{}\x01{}{}{}{:{}}\n", kMagic, '\0', kLength, '\0',
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes),
      kLength - 1);
}

std::string npy_of_strings(std::span<const std::string> strings) {
  std::size_t longest = 1;
  for (const std::string& text : strings) {
    if (text.size() > longest) longest = std::max(longest, decode_utf8(text).value().size());
  }
  std::string file = npy_header(fmt::format("<U{}", longest), std::array{std::ssize(strings)});
  const std::size_t start = file.size();
  file.resize(start + 4 * longest * strings.size());
  for_each_item(std::ssize(strings), [&](std::int64_t index) {
    const std::u32string letters = decode_utf8(strings[index]).value();
    std::memcpy(&file[start + 4 * longest * index], letters.data(), 4 * letters.size());
  });
  return file;
}

}  // namespace hopvec::io

#include "host/io/records.hpp"

#include <csv.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>

#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

bool is_blank(char letter) {
  return letter == ' ' || letter == '\t';
}

/// It looks at 8 bytes at once, because a loop would mispredict each field's length.
const char* find_either(const char* at, const char* end, char one, char other) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  for (std::uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, sizeof word);
    const auto matches = [&](unsigned char letter) {
      const std::uint64_t differences = word ^ letter * kEachByte;
      return (differences - kEachByte) & ~differences & 0x80 * kEachByte;
    };
    const std::uint64_t found = matches(one) | matches(other);
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (at != end && *at != one && *at != other) ++at;
  return at;
}

void drop_empty_tail(Fields& fields) {
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

/// Where a dictionary starts that follows two fields or more and ends the line.
std::size_t find_attributes(std::string_view line, char delimiter, Fields& scratch) {
  for (std::size_t at = line.find('{'); at < line.size(); at = line.find('{', at + 1)) {
    if (!starts_attributes(trimmed(line.substr(at), " \t"))) continue;
    split(line.substr(0, at + 1), delimiter, scratch);
    const bool in_quotes = std::ranges::count(line.substr(0, at), '"') % 2 == 1;
    return scratch.size() > 2 && scratch.back() == "{" && !in_quotes ? at : std::string_view::npos;
  }
  return std::string_view::npos;
}

bool ends_with_brace(std::string_view line) {
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line.ends_with('}');
}

/// The first of `stops` that is outside quotes and brackets.
std::size_t find_outermost(std::string_view text, std::string_view stops) {
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (depth == 0 && stops.find(letter) != std::string_view::npos) {
      return at;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == '{' || letter == '[' || letter == '(') {
      ++depth;
    } else if (letter == '}' || letter == ']' || letter == ')') {
      --depth;
    }
  }
  return std::string_view::npos;
}

std::string_view unwrapped(std::string_view text) {
  text = trimmed(text, " ");
  if (const std::size_t open = text.find('('); open < text.size() && text.ends_with(')')) {
    text = text.substr(open + 1, text.size() - open - 2);
  }
  return trimmed(text, "'\"");
}

}  // namespace

void split(std::string_view line, char delimiter, Fields& fields) {
  fields.clear();
  const char other = delimiter == kBlanks ? '\t' : delimiter;
  const char* const end = line.data() + line.size();
  for (const char* at = line.data(); at != end; at += at != end) {
    const char* first = at;
    at = find_either(at, end, delimiter, other);
    const char* last = at;
    while (first != last && is_blank(*first)) ++first;
    while (first != last && is_blank(last[-1])) --last;
    if (first != last || delimiter != kBlanks) fields.emplace_back(first, last - first);
  }
  drop_empty_tail(fields);
}

bool FieldLines::next_fields(bool commas) {
  for (std::string_view line; next(line);) {
    if (commas) {
      std::ranges::replace(without_commas_ = line, ',', ' ');
      line = without_commas_;
    }
    split(line, kBlanks, fields);
    if (!fields.empty()) return true;
  }
  return false;
}

void FieldLines::expect(std::size_t count) const {
  if (fields.size() != count)
    fail("expected {}, but found {}", counted(count, "field"), fields.size());
}

float FieldLines::real(std::size_t field) const {
  const auto value = static_cast<float>(parse_real(fields[field]).value_or(NAN));
  if (!std::isfinite(value)) fail("{} is not a finite number", shown(fields[field]));
  return value;
}

bool RecordSplitter::split_record(std::string_view line, Lines& lines, Fields& fields) {
  const std::size_t start =
      ends_with_brace(line) ? find_attributes(line, delimiter_, fields) : std::string_view::npos;
  if (start == std::string_view::npos) return split_fields(line, lines, fields);
  attributes_ = trimmed(line.substr(start), " \t");
  if (!split_fields(line.substr(0, start + 1), lines, fields)) return false;
  fields.back() = attributes_;
  return true;
}

inline bool RecordSplitter::split_fields(std::string_view line, Lines& lines, Fields& fields) {
  split(line, delimiter_, fields);
  const auto is_quoted = [](std::string_view field) { return field.starts_with('"'); };
  if (!quotes_ || std::ranges::none_of(fields, is_quoted)) return true;
  return split_quoted(line, lines, fields);
}

bool RecordSplitter::split_quoted(std::string_view line, Lines& lines, Fields& fields) {
  csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> release(&parser, csv_free);
  csv_set_delim(&parser, delimiter_);
  csv_set_blk_size(&parser, line.size() + 128);
  unquoted_.clear();
  struct Record {
    RecordSplitter& splitter;
    bool ended = false;
  } record{*this};
  const auto add_field = [](void* text, std::size_t size, void* data) {
    RecordSplitter& self = static_cast<Record*>(data)->splitter;
    if (text == nullptr && self.delimiter_ == kBlanks) return;
    self.unquoted_.emplace_back(std::string_view(static_cast<const char*>(text), size));
  };
  const auto end = [](int, void* data) { static_cast<Record*>(data)->ended = true; };
  const auto feed = [&](std::string_view text) {
    return csv_parse(&parser, text.data(), text.size(), add_field, end, &record) == text.size();
  };
  // A quote that is never closed must not swallow a large file.
  constexpr std::size_t kLongestContinuation = 1 << 20;
  for (std::size_t continuation = 0;; continuation += line.size() + 1) {
    if (!feed(line) || !feed("\n")) return false;
    if (record.ended) break;
    if (continuation > kLongestContinuation || !lines.next(line)) return false;
  }
  fields.assign(unquoted_.begin(), unquoted_.end());
  drop_empty_tail(fields);
  return true;
}

std::optional<std::string_view> find_attribute(std::string_view dictionary, std::string_view key,
                                               const Lines& lines) {
  for (std::string_view rest = dictionary; !rest.empty() && rest[0] != '}';) {
    rest.remove_prefix(1);
    const std::string_view item = rest.substr(0, find_outermost(rest, ",}"));
    if (item.size() == rest.size()) {
      lines.fail("the attributes that start {} do not end the line with a }}", shown(dictionary));
    }
    const std::size_t colon = find_outermost(item, ":");
    if (colon < item.size() && unwrapped(item.substr(0, colon)) == key) {
      return unwrapped(item.substr(colon + 1));
    }
    rest.remove_prefix(item.size());
  }
  return std::nullopt;
}

}  // namespace hopvec::io

#include <algorithm>
#include <cmath>
#include <cstring>

#include "host/io/records.hpp"
#include "host/io/rows.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::int64_t kWidestWord2vec = 1 << 20;

void read_word2vec_text(Input& input, ListedRows& rows) {
  FieldLines lines(input);
  lines.next_fields();  // The counts.
  while (lines.next_fields()) {
    const std::int64_t count = std::ssize(lines.fields);
    if (count != rows.values.cols + 1) {
      lines.fail("expected a name and {}, but found {}", counted(rows.values.cols, "value"),
                 counted(count, "field"));
    }
    rows.names.emplace_back(lines.fields[0]);
    for (std::int64_t at = 1; at < count; ++at) rows.values.values.push_back(lines.real(at));
  }
}

void read_word2vec_binary(Input& input, ListedRows& rows) {
  const std::string bytes = input.read_string();
  std::string_view rest = std::string_view(bytes).substr(bytes.find_first_of("\r\n"));
  const std::size_t row_bytes = rows.values.cols * sizeof(float);
  while (rest.find_first_not_of('\n') != std::string_view::npos) {
    rest.remove_prefix(rest.find_first_not_of('\n'));
    const std::size_t space = rest.find(' ');
    require(space > 0 && space < rest.size() && rest.size() - space > row_bytes,
            "{}: vector {} is malformed or cut short", input.name(), rows.names.size() + 1);
    rows.names.emplace_back(rest.substr(0, space));
    for (std::size_t at = 0; at < row_bytes; at += sizeof(float)) {
      float& value = rows.values.values.emplace_back();
      std::memcpy(&value, &rest[space + 1 + at], sizeof(float));
      if (std::isfinite(value)) continue;
      fail("{}: {} has a value that is not a finite number", input.name(),
           shown(rows.names.back()));
    }
    rest.remove_prefix(space + 1 + row_bytes);
  }
}

}  // namespace

std::optional<ListedRows> read_word2vec(Input& input) {
  std::string_view start = input.peek(64);
  const std::size_t line_end = start.find_first_of("\r\n");
  if (line_end == std::string_view::npos) return std::nullopt;
  start = start.substr(0, line_end);
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  Fields fields;
  split(start, kBlanks, fields);
  if (fields.size() != 2) return std::nullopt;
  const std::int64_t count = parse_integer(fields[0]).value_or(0);
  const std::int64_t width = parse_integer(fields[1]).value_or(0);
  if (count < 1 || width < 1 || width > kWidestWord2vec) return std::nullopt;

  // A table of two columns starts in the same way.
  const bool tabbed = start.find('\t') != std::string_view::npos;
  std::string_view body = input.peek(4096 + 32 * width);
  body.remove_prefix(std::min(body.find_first_not_of("\r\n", line_end), body.size()));
  const bool binary = extension_of(input.name()) == ".bin" ||
                      std::ranges::any_of(body, [](unsigned char byte) { return byte < '\t'; });
  split(body.substr(0, body.find_first_of("\r\n")), kBlanks, fields);
  if (!binary && fields.size() == 2 && (width != 1 || tabbed)) {
    return std::nullopt;
  }

  ListedRows rows{{}, {count, width}};
  binary ? read_word2vec_binary(input, rows) : read_word2vec_text(input, rows);
  require(std::ssize(rows.names) == count, "{}: line 1 declares {}, but the file holds {}",
          input.name(), counted(count, "vector"), rows.names.size());
  return rows;
}

}  // namespace hopvec::io

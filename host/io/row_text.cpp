#include "host/io/row_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "host/io/append.hpp"
#include "host/io/csv_name.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::int64_t kWidestWord2vec = 1 << 20;

void add_value(ListedRows& rows, float value, const std::string& file) {
  if (!std::isfinite(value)) {
    fail("{}: {} has a value that is not a finite number", file, shown(rows.names.back()));
  }
  rows.values.values.push_back(value);
}

void read_word2vec_text(Input& input, ListedRows& rows) {
  Lines lines(input);
  Fields fields;
  for (std::string_view line; lines.next(line);) {
    split(line, kBlanks, fields);
    if (lines.number() == 1 || fields.empty()) continue;
    if (std::ssize(fields) != rows.values.cols + 1) {
      lines.fail("expected a name and {}, but found {}", counted(rows.values.cols, "value"),
                 counted(std::ssize(fields), "field"));
    }
    rows.names.emplace_back(fields[0]);
    for (const std::string_view field : std::span(fields).subspan(1)) {
      const auto value = static_cast<float>(parse_real(field).value_or(NAN));
      if (!std::isfinite(value)) lines.fail("{} is not a finite number", shown(field));
      rows.values.values.push_back(value);
    }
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
      float value = 0;
      std::memcpy(&value, &rest[space + 1 + at], sizeof(float));
      add_value(rows, value, input.name());
    }
    rest.remove_prefix(space + 1 + row_bytes);
  }
}

/// pandas heads the columns of an array 0, 1, 2 and so on.
bool counts_columns(Cells row) {
  if (row.size() < 3 || is_number(row[0])) return false;
  for (std::size_t column = 1; column < row.size(); ++column) {
    if (row[column] != std::to_string(column - 1)) return false;
  }
  return true;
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

bool is_row_header(Cells row, const NodeTableOptions& options) {
  if (std::ranges::any_of(row, [&](auto& cell) {
        return names_column(cell, options.node_column) || names_column(cell, options.value_column);
      })) {
    return true;
  }
  if (row.size() > 4 && counts_columns(row)) return true;
  if (row.size() < 2 || !find_node_column(row)) return false;
  return counts_columns(row.last(row.size() - (row[0].empty() ? 1 : 0))) ||
         std::ranges::none_of(row, is_number);
}

bool holds_answers(const Table& table, std::size_t column, const NodeTableOptions& options) {
  if (!options.value_column.empty() &&
      column == table.column(options.value_column, "--label-column")) {
    return true;
  }
  if (table.header().empty()) return false;
  const std::string key = column_key(table.header()[column]);
  return key == "label" || key == "labels" || key == "class" || key == "split";
}

ListedRows read_row_table(Input& input, const NodeTableOptions& options) {
  Table table(input, options.text, {[&](Cells row) { return is_row_header(row, options); }});
  require(table.next(), "{}: it holds no rows", input.name());
  const std::size_t key = node_column(table, options, [&] { return first_node_column(table); });
  const bool escaped = key == 0 && !table.header().empty() && table.header()[0] == kCsvNodeColumn;
  ListedRows rows;
  std::vector<std::size_t> columns;
  for (std::size_t column = table.first_column(); column < table.width(); ++column) {
    if (column == key) continue;
    if (holds_answers(table, column, options)) {
      rows.note += fmt::format("; {} left out", table.describe(column));
    } else {
      columns.push_back(column);
    }
  }
  require(!columns.empty(), "{}: expected a name and numbers on each row", input.name());
  rows.values.cols = std::ssize(columns);
  const auto read = [&](Table& row, ListedRows& part) {
    if (row.size() > row.width()) {
      row.lines().fail("the row has {} fields, but most have {}", row.size(), row.width());
    }
    const std::string_view name = row.name(key, "node");
    part.names.emplace_back(escaped ? unescape_formula(name) : name);
    for (const std::size_t column : columns)
      part.values.values.push_back(row.number(column, "value"));
  };
  table.read_rest<ListedRows>(read, [&](ListedRows& part, std::int64_t) {
    append(rows.names, part.names, table.lines().growth_to_come());
    append(rows.values.values, part.values.values, table.lines().growth_to_come());
  });
  rows.values.rows = std::ssize(rows.names);
  return rows;
}

HostMatrix<> read_bare_table(Input& input) {
  Table table(input, {.delimiter = '\t', .header = false}, {});
  HostMatrix<> values{0, static_cast<std::int64_t>(table.width())};
  if (!table.next()) return values;
  const auto read = [](Table& row, std::vector<float>& part) {
    for (std::size_t column = 0; column < row.width(); ++column) {
      part.push_back(row.number(column, "value"));
    }
    if (row.size() > row.width()) row.lines().fail("the row is longer than most");
  };
  table.read_rest<std::vector<float>>(read, [&](std::vector<float>& part, std::int64_t) {
    append(values.values, part, table.lines().growth_to_come());
  });
  values.rows = std::ssize(values.values) / values.cols;
  return values;
}

}  // namespace hopvec::io

#include "host/io/header.hpp"

#include <algorithm>

#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

constexpr std::size_t kMostTitleRows = 20;
constexpr std::string_view kHeaderFlags = "say which with --header or --no-header";

using Rows = std::span<const SampleRow* const>;

bool is_text(std::string_view cell) {
  return !is_number(cell) && !is_missing_number(cell);
}

bool is_number_column(Rows rows, std::size_t column) {
  bool any_number = false;
  for (const SampleRow* row : rows) {
    if (column >= row->fields.size()) continue;
    if (is_text(row->fields[column])) return false;
    any_number = any_number || is_number(row->fields[column]);
  }
  return any_number;
}

/// A cell of `row` that the rows below use as a name, in one of their first two columns.
const std::string* name_used_below(const SampleRow& row, Rows below) {
  for (const SampleRow* other : below) {
    if (other->fields == row.fields) continue;
    for (std::size_t column = 0; column < std::min<std::size_t>(2, row.fields.size()); ++column) {
      const std::string& name = row.fields[column];
      const Cells names =
          Cells(other->fields).first(std::min<std::size_t>(2, other->fields.size()));
      if (is_text(name) && std::ranges::find(names, name) != names.end()) return &name;
    }
  }
  return nullptr;
}

bool heads_a_number_column(const SampleRow& row, Rows below) {
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    if (is_text(row.fields[column]) && is_number_column(below, column)) return true;
  }
  return false;
}

bool is_text_above_numbers(const SampleRow& row, Rows below) {
  if (below.empty() || row.fields.size() < 2) return false;
  // pandas leaves its index column unnamed, and numbers other columns that have no name.
  if (row.fields[0].empty() && row.fields.size() > 2 && !below[0]->fields[0].empty()) return true;
  return std::ranges::none_of(row.fields, is_number) && heads_a_number_column(row, below) &&
         name_used_below(row, below) == nullptr;
}

/// Whether a row above the header has the shape of the rows below it.
bool resembles_data(const SampleRow& row, const SampleRow& header, Rows below) {
  const std::size_t width = below.empty() ? header.fields.size() : below[0]->fields.size();
  return row.fields.size() == width && !heads_a_number_column(row, below);
}

const SampleRow* first_like_data(Rows rows, std::size_t header) {
  const auto adjoins_next = [&](std::size_t row) {
    return row + 1 < rows.size() && rows[row + 1]->line == rows[row]->line + 1;
  };
  const bool set_apart = header == 1 && !adjoins_next(0) && adjoins_next(1);
  if (set_apart) return nullptr;
  for (const SampleRow* row : rows.first(header)) {
    if (resembles_data(*row, *rows[header], rows.subspan(header + 1))) return row;
  }
  return nullptr;
}

void check_named_header(Rows rows, std::size_t index, const Lines& lines) {
  const SampleRow& header = *rows[index];
  if (const SampleRow* above = first_like_data(rows, index)) {
    lines.fail_at(header.line, fmt::format("this row may be a header, with a title on line {}, or "
                                           "both may be data; {}",
                                           above->line, kHeaderFlags));
  }
  if (heads_a_number_column(header, rows.subspan(index + 1))) return;
  if (const std::string* name = name_used_below(header, rows.subspan(index + 1))) {
    lines.fail_at(header.line, fmt::format("this row may be a header or data, as {} is also a "
                                           "name further down; {}",
                                           shown(*name), kHeaderFlags));
  }
}

const SampleRow* choose_header(Rows rows, const TableKind& kind, bool forced, const Lines& lines) {
  std::size_t candidates = 0;
  while (candidates < std::min(rows.size(), kMostTitleRows + 1) &&
         (forced || !kind.is_data || !kind.is_data(rows[candidates]->fields))) {
    ++candidates;
  }
  for (std::size_t index = 0; index < candidates; ++index) {
    if (!kind.is_header(rows[index]->fields)) continue;
    if (!forced) check_named_header(rows, index, lines);
    return rows[index];
  }
  for (std::size_t index = 0; index < candidates; ++index) {
    const Rows below = rows.subspan(index + 1);
    if (is_text_above_numbers(*rows[index], below) && first_like_data(rows, index) == nullptr) {
      return rows[index];
    }
  }
  if (!forced) return nullptr;
  const auto wide = std::ranges::find_if(rows, [](auto* row) { return row->fields.size() > 1; });
  return wide == rows.end() ? nullptr : *wide;
}

}  // namespace

std::string column_key(std::string_view name) {
  std::string key = lower_case(name.substr(0, name.find('(')));
  if (const std::size_t colon = key.rfind(':'); colon != std::string::npos) {
    key = colon == 0 || key.ends_with("id") ? key.substr(colon + 1) : key.substr(0, colon);
  }
  std::erase_if(key, [](unsigned char letter) { return letter < 0x80 && !std::isalnum(letter); });
  return key;
}

std::optional<std::size_t> find_column(Cells header, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      if (column_key(header[column]) == key) return column;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> find_header(const Sample& sample, const TableKind& kind,
                                       std::optional<bool> header, const Lines& lines) {
  if (header == false) return std::nullopt;
  std::vector<const SampleRow*> rows;
  for (const SampleRow& row : sample.rows) {
    // "#source,target" and "#,source,target" are headers, but SNAP's "# From To" is a comment.
    const bool marked_header = row.marked && rows.empty() &&
                               row.fields.size() == sample.rows.back().fields.size() &&
                               kind.is_header(row.fields);
    if (!row.marked || marked_header) rows.push_back(&row);
  }
  const SampleRow* found = choose_header(rows, kind, header.has_value(), lines);
  if (found == nullptr) return std::nullopt;
  return found - sample.rows.data();
}

}  // namespace hopvec::io

#include "host/io/header.hpp"

#include <algorithm>

#include "host/io/records.hpp"
#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

constexpr std::size_t kMostTitleRows = 20;
constexpr std::string_view kHeaderFlags = "say which with {0}header or {0}no-header";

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

void check_named_header(Rows rows, std::size_t index, const TextOptions& options,
                        const Lines& lines) {
  const SampleRow& header = *rows[index];
  if (const SampleRow* above = first_like_data(rows, index)) {
    lines.fail_at(header.line, fmt::format("this row may be a header, with a title on line {}, or "
                                           "both may be data{}",
                                           above->line, options.advice(kHeaderFlags)));
  }
  if (heads_a_number_column(header, rows.subspan(index + 1))) return;
  if (const std::string* name = name_used_below(header, rows.subspan(index + 1))) {
    lines.fail_at(header.line, fmt::format("this row may be a header or data, as {} is also a "
                                           "name further down{}",
                                           shown(*name), options.advice(kHeaderFlags)));
  }
}

const SampleRow* evident_header(Rows rows, const TableKind& kind, const TextOptions& options,
                                const Lines& lines) {
  const bool forced = options.header.has_value();
  std::size_t candidates = 0;
  while (candidates < std::min(rows.size(), kMostTitleRows + 1) &&
         (forced || !kind.is_data || !kind.is_data(rows[candidates]->fields))) {
    ++candidates;
  }
  for (std::size_t index = 0; index < candidates; ++index) {
    if (!kind.is_header(rows[index]->fields)) continue;
    if (!forced) check_named_header(rows, index, options, lines);
    return rows[index];
  }
  for (std::size_t index = 0; index < candidates; ++index) {
    const Rows below = rows.subspan(index + 1);
    if (is_text_above_numbers(*rows[index], below) && first_like_data(rows, index) == nullptr) {
      return rows[index];
    }
  }
  return nullptr;
}

/// The user says that there is a header, and nothing shows which: the first row, or a comment.
const SampleRow* promised_header(Rows rows, const Sample& sample, const TableKind& kind,
                                 const TextOptions& options, const Lines& lines) {
  if (!rows.empty() && !kind.ragged && is_line_of_counts(*rows[0], sample)) return rows[0];
  const auto wide = std::ranges::find_if(rows, [](auto* row) { return row->fields.size() > 1; });
  const SampleRow* first = wide == rows.end() ? nullptr : *wide;
  const auto comment = find_commented_header(sample, kind);
  if (!comment || options.comments == true) return first;
  const SampleRow& marked = sample.rows[comment->row];
  if (comment->spaced && first != nullptr && std::ranges::none_of(first->fields, is_number) &&
      name_used_below(*first, Rows(wide + 1, rows.end())) == nullptr) {
    lines.fail_at(
        marked.line,
        fmt::format("this may be the header, or a comment above one on line {}{}", first->line,
                    options.advice("say which with {0}no-comments or {0}comments")));
  }
  return &marked;
}

CommentedHeader as_header(const Sample& sample, std::size_t row, std::size_t width) {
  const std::string& comment = sample.rows[row].comment;
  const std::string_view text = trimmed(comment, " ");
  // Rows of numbers are split at any blank, but the names above them may have spaces.
  const bool tabs = sample.delimiter == kBlanks && text.find('\t') != std::string_view::npos;
  const char delimiter = tabs ? '\t' : sample.delimiter;
  Fields fields;
  split(text, delimiter, fields);
  if (fields.size() > width && fields[0].empty()) fields.erase(fields.begin());
  CommentedHeader header{
      .row = row,
      .spaced = delimiter == kBlanks || (delimiter != '\t' && comment.starts_with(' ')),
      .has_spaces = text.find(' ') != std::string_view::npos};
  // Only between other delimiters can the rows leave their last columns empty.
  if (fields.size() == width || (fields.size() > width && delimiter != kBlanks)) {
    for (const std::string_view field : fields) header.cells.emplace_back(trimmed(field, "\""));
  }
  return header;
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

bool names_column(std::string_view cell, std::string_view choice) {
  const auto key = [](std::string_view name) {
    const std::size_t text = name.find_first_not_of("#% ");
    return lower_case(has_comment_mark(name) && text < name.size() ? name.substr(text) : name);
  };
  return !choice.empty() && !parse_integer(choice) && key(cell) == key(choice);
}

bool has_chosen_column(Cells row, std::initializer_list<std::string_view> choices) {
  return std::ranges::find_first_of(row, choices, names_column) != row.end();
}

std::optional<CommentedHeader> find_commented_header(const Sample& sample, const TableKind& kind) {
  const bool all_marked = std::ranges::all_of(sample.rows, &SampleRow::marked);
  std::size_t width = 2;
  for (const SampleRow& row : sample.rows) {
    if (all_marked || !row.marked) width = std::max(width, row.fields.size());
  }
  std::optional<CommentedHeader> found;
  bool found_touches_mark = false;
  for (std::size_t row = 0; row < sample.rows.size(); ++row) {
    const bool is_title = !sample.rows[row].marked && sample.rows[row].fields.size() == 1;
    if (is_title) continue;
    if (!sample.rows[row].marked) break;
    CommentedHeader header = as_header(sample, row, width);
    if (header.cells.empty()) continue;
    if (kind.is_header && kind.is_header(header.cells)) return header;
    // Remarks come before "# from to", but rows of hashtags may come after "#from to".
    if (found_touches_mark) continue;
    found = std::move(header);
    found_touches_mark = !sample.rows[row].comment.starts_with(' ');
  }
  return found;
}

bool holds_only_counts(std::string_view cell) {
  return !cell.empty() && trimmed(cell, "0123456789 \t").empty();
}

bool is_line_of_counts(const SampleRow& row, const Sample& sample) {
  return row.fields.size() <= 3 && row.fields.size() != sample.rows.back().fields.size() &&
         std::ranges::all_of(row.fields, holds_only_counts);
}

std::optional<std::size_t> find_header(const Sample& sample, const TableKind& kind,
                                       const TextOptions& options, const Lines& lines) {
  if (options.header == false) return std::nullopt;
  std::vector<const SampleRow*> rows;
  for (const SampleRow& row : sample.rows) {
    // "#source,target" and "#,source,target" are headers, but SNAP's "# From To" is a comment.
    const bool marked_header = row.marked && rows.empty() &&
                               row.fields.size() == sample.rows.back().fields.size() &&
                               kind.is_header(row.fields);
    if (!row.marked || marked_header) rows.push_back(&row);
  }
  const SampleRow* found = evident_header(rows, kind, options, lines);
  if (found == nullptr && options.header)
    found = promised_header(rows, sample, kind, options, lines);
  if (found == nullptr) return std::nullopt;
  return found - sample.rows.data();
}

}  // namespace hopvec::io

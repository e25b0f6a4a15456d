#include "host/io/table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// A row may end in NetworkX's attributes, which are returned, or between blanks in a remark.
template <typename Cell>
Cell drop_remark(std::vector<Cell>& fields, char delimiter) {
  for (std::size_t column = 2; column < fields.size(); ++column) {
    const bool remark = delimiter == kBlanks && fields[column] == "#";
    const bool attributes = fields[column].starts_with('{') &&
                            (delimiter == kBlanks ||
                             (starts_attributes(fields[column]) && fields.back().ends_with('}')));
    if (!remark && !attributes) continue;
    Cell dropped = attributes ? fields[column] : Cell();
    fields.resize(column);
    return dropped;
  }
  return {};
}

bool is_decimal_mark(char letter) {
  return letter == '.' || letter == ',';
}

/// A first row of one cell of text, set apart by a blank line.
std::optional<std::size_t> find_lone_title(const Sample& sample) {
  const auto& rows = sample.rows;
  const bool found = rows.size() > 1 && rows[0].fields.size() == 1 &&
                     !is_number(rows[0].fields[0]) && rows[1].line > rows[0].line + 1 &&
                     rows[1].fields.size() > 1;
  return found ? std::optional<std::size_t>(0) : std::nullopt;
}

std::size_t usual_width(const Sample& sample, bool count_marked) {
  std::map<std::size_t, int> counts;
  std::size_t usual = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.marked && !count_marked) continue;
    const int count = ++counts[row.fields.size()];
    if (count > counts[usual]) usual = row.fields.size();
  }
  return usual;
}

/// Reads what is_whole_number() accepts, of up to 8 digits, and moves `at` past it. It takes 8
/// bytes at once, because a loop would mispredict the length.
bool take_whole_number(const char*& at, NodeId& number) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t digits = 0;
  std::memcpy(&digits, at, sizeof digits);
  digits ^= '0' * kEachByte;
  const std::uint64_t others = (digits | (digits + (0x80 - 10) * kEachByte)) & (0x80 * kEachByte);
  const int length = std::countr_zero(others) / 8;
  if (length == 0 || (*at == '0' && length > 1)) return false;
  digits <<= 64 - 8 * length;
  digits = (10 * digits + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (100 * digits + (digits >> 16)) & 0x0000FFFF0000FFFF;
  number = static_cast<NodeId>(10000 * digits + (digits >> 32));
  at += length;
  return true;
}

}  // namespace

Table::Table(Input& input, const TextOptions& options, const TableKind& kind)
    : lines_(input), options_(options), kind_(kind) {
  refuse_other_formats(input, options);
  lines_.keep_start();
  Sample sample = take_sample(lines_, options);
  lines_.release_start();
  delimiter_ = sample.delimiter;
  splitter_ = {delimiter_, options.quotes};
  for (SampleRow& row : sample.rows) {
    if (!drop_remark(row.fields, delimiter_).empty() && !row.marked) has_attributes_ = true;
  }
  take_header(sample);
  survey(sample);
  sample_ = std::move(sample.rows);
}

void Table::take_as_header() {
  header_.assign(fields_.begin(), fields_.end());
  header_line_ = lines_.number();
  sample_.erase(sample_.begin());
}

Table::Table(const Table& whole, std::string_view piece)
    : lines_(whole.lines_, piece),
      options_(whole.options_),
      kind_(whole.kind_),
      delimiter_(whole.delimiter_),
      splitter_(delimiter_, options_.quotes),
      header_(whole.header_),
      header_line_(whole.header_line_),
      width_(whole.width_),
      first_column_(whole.first_column_),
      columns_(whole.columns_),
      names_have_marks_(whole.names_have_marks_),
      started_(true),
      decimal_mark_(whole.decimal_mark_) {}

/// Removes it from the sample, with the rows above it.
void Table::take_header(Sample& sample) {
  const auto header = find_header(sample, kind_, options_, lines_);
  if (options_.header != false) comment_ = find_commented_header(sample, kind_);
  if (header && comment_ && comment_->row == *header) {
    header_ = comment_->cells;
  } else if (header && (kind_.ragged || !is_line_of_counts(sample.rows[*header], sample))) {
    header_ = sample.rows[*header].fields;
    comment_.reset();
    const bool lone_mark = trimmed(header_[0], "#%").empty() && !header_[0].empty();
    if (lone_mark && header_.size() > usual_width(sample, false)) header_.erase(header_.begin());
  }
  if (const auto last = header || kind_.ragged ? header : find_lone_title(sample)) {
    header_line_ = sample.rows[*last].line;
    sample.rows.erase(sample.rows.begin(), sample.rows.begin() + *last + 1);
  }
}

void Table::survey(const Sample& sample) {
  const bool all_marked = std::ranges::all_of(sample.rows, &SampleRow::marked);
  width_ = header_.empty() ? usual_width(sample, all_marked) : header_.size();
  columns_.resize(width_);
  for (const SampleRow& row : sample.rows) {
    const bool has_marked_name = row.fields.size() == width_ && width_ > 1 &&
                                 row.fields[1].size() > 1 && has_comment_mark(row.fields[1]);
    names_have_marks_ = names_have_marks_ || has_marked_name;
    if (row.marked && !all_marked) continue;
    for (std::size_t column = 0; column < std::min(width_, row.fields.size()); ++column) {
      const std::string& cell = row.fields[column];
      if (cell.empty()) continue;
      ++(is_number(cell) ? columns_[column].numbers : columns_[column].texts);
      const double value = parse_real(cell).value_or(0);
      columns_[column].fractions += std::isfinite(value) && value != std::floor(value);
    }
  }
  const auto is_margin = [&](std::size_t column) {
    return header_.empty() ? columns_[column].numbers + columns_[column].texts == 0
                           : header_[column].empty() || header_[column].starts_with("Unnamed: ");
  };
  while (first_column_ + 2 < width_ && is_margin(first_column_)) ++first_column_;
}

/// A name may start with # too, as a hashtag does, and its row must not be dropped.
bool Table::is_comment(std::string_view line) {
  if (options_.comments) return *options_.comments;
  split(line, delimiter_, fields_);
  drop_remark(fields_, delimiter_);
  if (fields_.empty()) return true;
  const std::size_t text = fields_[0].find_first_not_of("#%");
  if (text == std::string_view::npos || fields_.size() < 2) return true;
  if (kind_.is_data && kind_.is_data(std::array{std::string(fields_[0])})) return false;
  const bool spaced = fields_[0][text] == ' ';
  if (spaced && (fields_.size() != width_ || (!started_ && header_.empty()))) return true;
  // Among numbers, "#5 6" is a row that was commented out, but "#tag 6" could be a live one.
  const bool tag = !spaced && fields_.size() == width_ && is_number(fields_[1]) &&
                   !is_number(fields_[0].substr(text));
  if (contents(first_column_).all_numbers() && !tag) return true;
  // Files that were joined repeat a header that is a comment.
  if (header_.size() == fields_.size() && trimmed(fields_[0], "#% ") == header_[0] &&
      fields_[1] == header_[1])
    return true;
  if (names_have_marks_ || !header_.empty()) return false;
  if (!kind_.ragged && fields_.size() != width_ && line.find('"') == std::string_view::npos)
    return true;
  lines_.fail("{} may start a comment or be a name{}", shown(fields_[0]),
              options_.advice("say which with {0}comments or {0}no-comments"));
}

bool Table::next() {
  for (std::string_view line; lines_.next(line);) {
    const std::int64_t start = lines_.number();
    if (start < header_line_ || (start == 1 && declared_delimiter(line))) continue;
    if (is_marked_line(line) && (start == header_line_ || is_comment(line))) continue;
    if (!splitter_.split_record(line, lines_, fields_)) {
      lines_.fail_at(start,
                     "a quoted field is not closed, or text follows its closing quote" +
                         options_.advice("if quotes are part of the names, pass {0}no-quotes"));
    }
    attributes_ = drop_remark(fields_, delimiter_);
    if (fields_.empty() || start == header_line_) continue;
    // Files that were joined repeat their header, but one of numbers is a row like any other.
    if (std::ranges::equal(fields_, header_) && !std::ranges::all_of(fields_, is_number)) continue;
    if (!header_.empty() && !kind_.ragged && fields_.size() > width_) {
      lines_.fail("the row has {} fields, but the header on line {} has {}", fields_.size(),
                  header_line_, width_);
    }
    started_ = true;
    return true;
  }
  return false;
}

/// Rows are read one by one at the start, and wherever a piece cannot be read alone: it has an
/// error, or it ends inside quotes. So results and messages are those of a single thread.
void Table::read_parts(const Parts& parts) {
  constexpr std::size_t kPieceBytes = 1 << 17;
  std::size_t count = 1;
  std::size_t one_by_one_until = kPieceBytes;
  do {
    do {
      parts.read(*this, 0);
    } while (lines_.bytes_from_start() < one_by_one_until && next());
    parts.take(0, 0);
    std::vector<std::string_view> pieces;
    do {
      count = std::min(2 * count, kMostPieces);
      pieces = lines_.pieces_ahead(count, kPieceBytes);
      one_by_one_until = lines_.bytes_from_start() + lines_.ahead().size();
    } while (!pieces.empty() && read_pieces(pieces, parts));
    parts.discard();
  } while (next());
}

/// Stops before the first piece that cannot be read alone, and returns whether there was none.
bool Table::read_pieces(std::span<const std::string_view> pieces, const Parts& parts) {
  struct Outcome {
    std::int64_t lines;
    char decimal_mark;
  };
  const std::int64_t line_before = lines_.number();
  const char mark_before = decimal_mark_;
  std::vector<std::optional<Outcome>> outcomes(pieces.size());
  for_each_piece(std::ssize(pieces), 1, [&](std::int64_t piece, std::int64_t) {
    Table table(*this, pieces[piece]);
    try {
      while (table.next()) parts.read(table, piece);
      outcomes[piece] = {table.lines_.number() - line_before, table.decimal_mark_};
    } catch (const Error&) {
      outcomes[piece].reset();
    }
  });
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const std::optional<Outcome>& outcome = outcomes[piece];
    // The file's first decimal mark decides how later numbers are read.
    if (!outcome || decimal_mark_ != mark_before) return false;
    decimal_mark_ = outcome->decimal_mark;
    const std::int64_t shift = lines_.number() - line_before;
    lines_.skip_to(pieces[piece].data() + pieces[piece].size(), outcome->lines);
    parts.take(piece, shift);
  }
  return true;
}

std::span<const std::array<NodeId, 2>> Table::take_number_pairs() {
  number_pairs_.clear();
  if (!started_ || width_ != 2 ||
      std::string_view(" \t,;|").find(delimiter_) == std::string_view::npos)
    return {};
  const char delimiter = delimiter_;
  const char other = delimiter == kBlanks ? '\t' : delimiter;
  constexpr std::ptrdiff_t kLongestRow = 8 + 1 + 8 + 2;
  constexpr std::size_t kBytesAtOnce = 1 << 14;  // The pairs stay in the nearest cache.
  const std::string_view text = lines_.ahead().substr(0, kBytesAtOnce);
  const char* taken = text.data();
  for (const char* at = taken; text.data() + text.size() - at >= kLongestRow; taken = ++at) {
    std::array<NodeId, 2> pair{};
    if (!take_whole_number(at, pair[0]) || (*at != delimiter && *at != other)) break;
    if (!take_whole_number(++at, pair[1])) break;
    if (*at == '\r') ++at;
    if (*at != '\n') break;
    number_pairs_.push_back(pair);
  }
  lines_.skip_to(taken, std::ssize(number_pairs_));
  return number_pairs_;
}

void Table::fail_missing(std::size_t column, const char* what) const {
  if (fields_.size() == 1 && column > 0) {
    lines_.fail("the {} is missing: the row has only the field {}{}", what, shown(fields_[0]),
                options_.advice("{0}delimiter sets what separates fields"));
  }
  lines_.fail("the {} is missing from {}", what, describe(column));
}

double Table::real(std::size_t column, const char* what) {
  const std::string_view text = name(column, what);
  std::optional<double> value = parse_real(text);
  // Between semicolons a comma is the decimal mark. Between blanks, 1,234 could be either.
  const std::size_t mark =
      delimiter_ == ',' ? text.size() : std::ranges::find_if(text, is_decimal_mark) - text.begin();
  if (mark < text.size()) {
    if (!value && (delimiter_ == ';' || decimal_mark_ == ',' || text.size() != mark + 4)) {
      value = parse_real(text, ',');
    }
    if (value && decimal_mark_ != 0 && decimal_mark_ != text[mark]) {
      lines_.fail(
          "the {} {} has a '{}' where earlier numbers have a '{}'; save the file with one decimal "
          "mark and no thousands separator",
          what, shown(text), text[mark], decimal_mark_);
    }
    decimal_mark_ = text[mark];
  }
  if (!value || !std::isfinite(static_cast<float>(*value))) {
    lines_.fail("the {} in {} is {}, not a finite number such as 1234.5", what, describe(column),
                shown(text));
  }
  return *value;
}

ColumnSample Table::contents(std::size_t column) const {
  return column < columns_.size() ? columns_[column] : ColumnSample{};
}

std::vector<std::string> Table::first_cells(std::size_t column) const {
  std::vector<std::string> cells;
  for (const SampleRow& row : sample_) {
    if (row.marked || column >= row.fields.size() || row.fields[column].empty()) continue;
    cells.push_back(row.fields[column]);
  }
  return cells;
}

std::size_t Table::column(std::string_view choice, std::string_view flag) const {
  const auto is_chosen = [&](const std::string& name) { return names_column(name, choice); };
  const auto position = parse_integer(choice);
  if (position && *position >= 1 && *position <= static_cast<std::int64_t>(width_)) {
    return *position - 1;
  }
  const Cells known = column_names();
  const auto matches = std::ranges::count_if(known, is_chosen);
  if (matches == 1) return std::ranges::find_if(known, is_chosen) - known.begin();
  std::string names;
  for (const std::string& name : known) {
    if (names.size() < 300) names += (names.empty() ? ": " : ", ") + shown(name);
  }
  fail("{}: {} {} is not the name of one column, nor a position from 1 to {}; the file has {}{}",
       lines_.name(), flag, shown(choice), width_, known.empty() ? "no header" : "the columns",
       names);
}

std::string Table::describe(std::size_t column) const {
  return column < header_.size() && !header_[column].empty() ? "column " + shown(header_[column])
                                                             : fmt::format("column {}", column + 1);
}

}  // namespace hopvec::io

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/view.hpp"
#include "host/io/header.hpp"
#include "host/io/records.hpp"
#include "host/runtime/pieces.hpp"

namespace hopvec::io {

/// What a column holds in a table's first rows.
struct ColumnSample {
  int numbers = 0;
  int fractions = 0;  ///< Among the numbers.
  int texts = 0;

  [[nodiscard]] bool all_numbers() const { return numbers > 0 && texts == 0; }
  [[nodiscard]] bool mostly_numbers() const { return numbers > texts; }
};

/// The data rows of delimited text, less its title, header, comments and blank rows.
class Table {
 public:
  Table(Input& input, const TextOptions& options, const TableKind& kind);

  /// Moves to the next row. Throws Error if it has more fields than the header.
  bool next();
  /// Reads this row and all the rest, on several threads. read(table, part) adds the row that a
  /// table is at to a Part, and changes nothing else. Between those calls, take(part, shift)
  /// empties the parts in the file's order; read() saw line numbers that were `shift` too low.
  template <typename Part, typename Read, typename Take>
  void read_rest(const Read& read, const Take& take);
  /// A short cut past next(), for the rows that most large files consist of: two short whole
  /// numbers and nothing else. Takes any number of those that come next, and returns their values.
  std::span<const std::array<NodeId, 2>> take_number_pairs();
  [[nodiscard]] const Fields& cells() const { return fields_; }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  /// Empty past the row's end.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < fields_.size() ? fields_[column] : std::string_view();
  }
  /// Each throws Error, calling the cell `what`, unless it is a name or a finite number.
  [[nodiscard]] std::string_view name(std::size_t column, const char* what) const {
    if (cell(column).empty()) fail_missing(column, what);
    return fields_[column];
  }
  [[nodiscard]] double real(std::size_t column, const char* what);
  [[nodiscard]] float number(std::size_t column, const char* what) {
    return static_cast<float>(real(column, what));
  }
  /// Makes the first row, which it is at, the header.
  void take_as_header();

  /// NetworkX's {...} at the row's end, which is no cell. Empty if there is none.
  [[nodiscard]] std::string_view attributes() const { return attributes_; }

  /// Empty if there is none.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] std::int64_t header_line() const { return header_line_; }
  /// The comment that was taken as the header, or that might be one if there is no other.
  [[nodiscard]] const std::optional<CommentedHeader>& comment() const { return comment_; }
  /// The header's names, or else that comment's.
  [[nodiscard]] Cells column_names() const { return comment_ ? comment_->cells : header_; }
  /// The header's width, or else that of most of the first rows.
  [[nodiscard]] std::size_t width() const { return width_; }
  /// The first column that holds data: not an empty margin, nor pandas' unnamed index.
  [[nodiscard]] std::size_t first_column() const { return first_column_; }
  [[nodiscard]] char delimiter() const { return delimiter_; }
  /// The first rows below the header.
  [[nodiscard]] const std::vector<SampleRow>& sample() const { return sample_; }
  [[nodiscard]] ColumnSample contents(std::size_t column) const;
  /// The column's cells in the first rows, less the empty ones.
  [[nodiscard]] std::vector<std::string> first_cells(std::size_t column) const;
  /// Whether any of the first rows has attributes().
  [[nodiscard]] bool has_attributes() const { return has_attributes_; }
  /// The column that a flag's value names: by its header, or by its position from 1.
  [[nodiscard]] std::size_t column(std::string_view choice, std::string_view flag) const;
  /// For messages: the column's name, or its position.
  [[nodiscard]] std::string describe(std::size_t column) const;
  [[nodiscard]] const Lines& lines() const { return lines_; }

 private:
  static constexpr std::size_t kMostPieces = 128;

  /// The parts that read_rest() fills, each known by its number.
  struct Parts {
    std::function<void(Table& table, std::size_t part)> read;
    std::function<void(std::size_t part, std::int64_t shift)> take;
    std::function<void()> discard;
  };

  /// For a piece of the text ahead of `whole`, which is past its first row.
  Table(const Table& whole, std::string_view piece);

  void read_parts(const Parts& parts);
  bool read_pieces(std::span<const std::string_view> pieces, const Parts& parts);
  void take_header(Sample& sample);
  void survey(const Sample& sample);
  bool is_comment(std::string_view line);
  [[noreturn]] void fail_missing(std::size_t column, const char* what) const;

  Lines lines_;
  TextOptions options_;
  TableKind kind_;
  char delimiter_ = kBlanks;
  RecordSplitter splitter_{kBlanks, false};
  Fields fields_;
  std::string_view attributes_;
  std::vector<std::array<NodeId, 2>> number_pairs_;
  std::vector<std::string> header_;
  std::optional<CommentedHeader> comment_;
  std::int64_t header_line_ = 0;  ///< Or the title's, if there is only that.
  std::size_t width_ = 0;
  std::size_t first_column_ = 0;
  std::vector<ColumnSample> columns_;
  std::vector<SampleRow> sample_;
  bool has_attributes_ = false;
  bool names_have_marks_ = false;
  bool started_ = false;
  char decimal_mark_ = 0;  ///< The one seen so far.
};

template <typename Part, typename Read, typename Take>
void Table::read_rest(const Read& read, const Take& take) {
  struct alignas(128) Unshared {
    Part part;
  };
  std::vector<Unshared> parts(kMostPieces);
  read_parts({[&](Table& table, std::size_t part) { read(table, parts[part].part); },
              [&](std::size_t part, std::int64_t shift) { take(parts[part].part, shift); },
              [&] { parts.assign(kMostPieces, {}); }});
}

/// Moves a part of a file's values to the end of the others, of which there may come to be
/// `growth` times as many. Reserving for that spares copies, and unused room takes no memory.
template <typename T>
void append(std::vector<T>& values, std::vector<T>& part, double growth) {
  constexpr std::size_t kFairSample = (4 << 20) / sizeof(T);
  constexpr std::size_t kStretch = (32 << 20) / sizeof(T);
  constexpr double kMargin = 1.25;
  const std::size_t before = values.size();
  const std::size_t size = before + part.size();
  if (size > values.capacity()) {
    const double factor = size < kFairSample ? 2 : std::max(2.0, kMargin * growth);
    reserve_huge(values, static_cast<std::size_t>(factor * static_cast<double>(size)));
  }
  values.insert(values.end(), std::move_iterator(part.begin()), std::move_iterator(part.end()));
  part.clear();
  if (before / kStretch != size / kStretch) {
    reserve_on_threads(values, std::min(size + kStretch, values.capacity()));
  }
}

}  // namespace hopvec::io

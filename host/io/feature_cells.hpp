// A table of features as it is written, before its columns are given a meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/io/rows.hpp"

namespace hopvec::io {

/// A column and its words. Its `numbers` have NaN where a cell is empty or holds a word.
struct CellColumn {
  struct Word {
    NodeId number = 0;
    std::int64_t first_line = 0;
  };
  struct WordCell {
    NodeId row = 0;
    NodeId word = 0;
  };

  std::string file;
  std::string name;
  std::string description;
  bool unread = false;  ///< Its header or --label-column says that it holds labels or a split.
  const char* unit = "line";  ///< What `first_line` counts.
  bool categorical = false;   ///< Even if it holds only numbers.
  std::unordered_map<std::string, Word> words = {};
  std::vector<WordCell> cells = {};

  void add_word(std::int64_t row, std::string word, std::int64_t line);

  /// Whether it is unread, or its words are train and any others that name a part.
  [[nodiscard]] bool holds_answers() const;
  /// None if it holds mostly numbers. Throws Error if nearly all its texts differ.
  [[nodiscard]] std::vector<std::string> find_categories(MatrixView<const double> numbers) const;
  /// Writes the words' values among the numbers. Throws Error on a word that has none.
  void to_numbers(MatrixView<double> numbers) const;
  /// Replaces each cell by its place among `categories`, or by NaN. Returns how many are in none.
  std::int64_t to_places(MatrixView<double> numbers,
                         const std::vector<std::string>& categories) const;
};

/// A cell's value in a column of numbers: 1 or 0 for a truth value, and NaN if it is missing.
std::optional<double> cell_value(std::string_view cell);
/// A cell's name in a column of categories, in which 2 and 2.0 are the same.
std::string category_name(std::string_view cell);

/// Every column but the node's and pandas' index, with the rows in the file's order.
struct FeatureCells {
  std::string file = {};
  std::vector<std::string> nodes = {};
  std::string node_note = {};  ///< Which column names them, to follow a summary.
  bool has_header = false;
  std::vector<CellColumn> columns = {};
  HostMatrix<double> numbers = {};

  [[nodiscard]] MatrixView<double> numbers_of(std::size_t column) {
    return {numbers.values.data() + column, numbers.rows, 1, numbers.cols};
  }
};

/// `nodes` are the graph's, which tell the column that names them.
FeatureCells read_feature_cells(Input& input, const Names& nodes, const NodeTableOptions& options);

}  // namespace hopvec::io

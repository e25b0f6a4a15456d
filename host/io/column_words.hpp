// What the words in a column of features mean: truth values, missing numbers or categories.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hopvec/view.hpp"

namespace hopvec::io {

/// The words of one column. Its `numbers` have NaN where a cell is empty or holds a word.
class ColumnWords {
 public:
  ColumnWords(std::string file, std::string description)
      : file_(std::move(file)), description_(std::move(description)) {}

  void add_word(std::int64_t row, std::string word, std::int64_t line);

  /// Whether its words are train, and any others that name a part.
  [[nodiscard]] bool holds_a_split() const;
  /// None if it holds mostly numbers. Throws Error if nearly all its texts differ.
  [[nodiscard]] std::vector<std::string> find_categories(MatrixView<const double> numbers) const;
  /// Writes the words' values among the numbers. Throws Error on a word that has none.
  void to_numbers(MatrixView<double> numbers) const;
  /// Replaces each cell by its place among `categories`, or by NaN. Returns how many are in none.
  std::int64_t to_places(MatrixView<double> numbers,
                         const std::vector<std::string>& categories) const;

 private:
  struct Word {
    NodeId number = 0;
    std::int64_t first_line = 0;
  };
  struct WordCell {
    NodeId row = 0;
    NodeId word = 0;
  };

  std::string file_;
  std::string description_;
  std::unordered_map<std::string, Word> words_;
  std::vector<WordCell> cells_;
};

/// A cell's value in a column of numbers: 1 or 0 for a truth value, and NaN if it is missing.
std::optional<double> cell_value(std::string_view cell);
/// A cell's name in a column of categories, in which 2 and 2.0 are the same.
std::string category_name(std::string_view cell);

}  // namespace hopvec::io

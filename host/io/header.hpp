// Finds a table's header, if it has one, and says what its words mean.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/sample.hpp"

namespace hopvec::io {

using Cells = std::span<const std::string>;

/// What one kind of table knows about its columns.
struct TableKind {
  /// Whether a row holds the well-known names of this kind's columns.
  std::function<bool(Cells)> is_header = {};
  /// Optional: whether a row is certainly data.
  std::function<bool(Cells)> is_data = {};
  bool ragged = false;  ///< Rows have any number of fields.
};

/// A column's name in lower case, without punctuation or Neo4j's annotations: "Node_1" is "node1",
/// "person:START_ID(P)" is "startid" and "weight:float" is "weight".
std::string column_key(std::string_view name);

/// The first column with the first of `keys` that any column has.
std::optional<std::size_t> find_column(Cells header, std::span<const std::string_view> keys);

/// Whether a header cell is the one that a flag's value names, with or without a comment's mark.
/// A number names none.
bool names_column(std::string_view cell, std::string_view choice);
bool has_chosen_column(Cells row, std::initializer_list<std::string_view> choices);

/// A comment above the rows that has a cell for each of their columns.
struct CommentedHeader {
  std::size_t row = 0;  ///< Its place in the sample.
  std::vector<std::string> cells = {};
  bool spaced = false;  ///< Spaces part it from its mark or cut it into cells, as in a sentence.
  bool has_spaces = false;  ///< Anywhere between its words.
};

std::optional<CommentedHeader> find_commented_header(const Sample& sample, const TableKind& kind);

/// Whole numbers, and any blanks between them.
bool holds_only_counts(std::string_view cell);
/// Whether a row has nothing but whole numbers, and cannot be one of the rows below for its width.
bool is_line_of_counts(const SampleRow& row, const Sample& sample);

/// The header's place among the sample's rows; the rows above it are a title. Throws Error if a
/// row could as well be data.
std::optional<std::size_t> find_header(const Sample& sample, const TableKind& kind,
                                       const TextOptions& options, const Lines& lines);

/// True of userId and movieId. False if the words show one kind of thing: user1 and user2,
/// from_user and to_user, follower and followee, user and friend, u and v.
bool name_two_kinds(std::string_view first, std::string_view second);

}  // namespace hopvec::io

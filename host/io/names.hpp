// Node names are opaque bytes. Nodes are numbered in the order of their names, so a graph is the
// same whatever its file's format and the order of its lines, and the names "0" to "n-1" are the
// nodes 0 to n-1.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/view.hpp"

namespace hopvec::io {

/// Distinct, and in the order of name_less().
using Names = std::vector<std::string>;

/// Digits with no leading zero: "7" is one, and "07" and "7.0" are other names.
bool is_whole_number(std::string_view name);
/// Whole numbers by value, then other names by their bytes.
bool name_less(std::string_view a, std::string_view b);
std::optional<NodeId> find_name(const Names& names, std::string_view name);
/// "0" to "count - 1".
Names positional_names(std::int64_t count);

/// Gives each name a key as it is read, and turns keys into node ids at the end.
class NameCollector {
 public:
  NodeId key(std::string_view name);
  NodeId key(std::int64_t number) {
    const auto word = static_cast<std::uint64_t>(number) / 64;
    if (word >= numbers_.size()) return key_past_end(number);
    numbers_[word] |= std::uint64_t{1} << (number & 63);
    return static_cast<NodeId>(number);
  }

  /// Ends the collecting.
  Names finish();
  /// After finish().
  void keys_to_ids(std::span<NodeId> keys) const;

 private:
  struct Slot {
    std::uint32_t hash = 0;
    NodeId index = kNoNode;
  };

  NodeId key_past_end(std::int64_t number);
  NodeId hashed_key(std::string_view name);
  void grow();

  // A small number is its own key and costs one bit, which keeps most files out of the hash table.
  std::vector<std::uint64_t> numbers_;
  std::vector<NodeId> numbers_before_word_;
  // The key of any other name is the complement of its index here.
  std::vector<std::string> others_;
  std::vector<Slot> slots_;
  std::vector<NodeId> other_ids_;
  bool keys_are_ids_ = false;
};

}  // namespace hopvec::io

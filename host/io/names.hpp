// Node names are opaque bytes. Nodes are numbered in the order of their names, so a graph is the
// same whatever its file's format and the order of its lines, and the names "0" to "n-1" are the
// nodes 0 to n-1.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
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
/// The places of `names`, in the order of name_less().
std::vector<NodeId> order_by_name(std::span<const std::string> names);
/// `count` whole numbers in a row.
Names positional_names(std::int64_t count, int first = 0);

/// Gives each name a key as it is read, and turns keys into node ids at the end.
class NameCollector {
 public:
  NodeId key(std::string_view name);
  NodeId key(std::int64_t number);

  /// Starts the two reads from memory that a later look-up of each name would wait for.
  void prefetch(std::string_view far_ahead, std::string_view near_ahead) const;

  /// Ends the collecting.
  Names finish();
  /// After finish().
  void keys_to_ids(std::span<NodeId> keys) const;

 private:
  friend class KeyList;

  struct Slot {
    std::uint32_t hash = 0;
    NodeId index = kNoNode;
  };

  [[nodiscard]] bool has_small_number(std::uint64_t number) const {
    return number / 64 < numbers_.size() && (numbers_[number / 64] >> number % 64 & 1) != 0;
  }
  /// The slot that has the name, or else the free one that is to have it.
  [[nodiscard]] std::size_t place_of(std::string_view name, std::uint32_t hash) const;
  NodeId hashed_key(std::string_view name);
  void grow();

  // A small number is its own key and costs one bit, which keeps most files out of the hash table.
  std::vector<std::uint64_t> numbers_;
  std::vector<NodeId> numbers_before_word_;
  // The key of any other name is the complement of its index here.
  std::vector<std::string> others_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::vector<NodeId> other_ids_;
  bool keys_are_ids_ = false;
};

/// The keys of a run of names. add() only reads the collector, so threads can fill a list each.
class KeyList {
 public:
  void add(const NameCollector& names, std::string_view name);
  void add(const NameCollector& names, std::int64_t number) {
    if (!names.has_small_number(number)) return add_new(names, number);
    keys_.push_back(static_cast<NodeId>(number));
  }

  /// Gives the collector the names that it lacked, and returns the keys for the caller to empty.
  std::vector<NodeId>& settle(NameCollector& names);

 private:
  void add_new(const NameCollector& names, std::int64_t number);

  std::vector<NodeId> keys_;
  std::vector<NodeId> new_numbers_;
  std::vector<std::pair<std::size_t, std::string>> new_others_;  ///< Each after its place.
};

}  // namespace hopvec::io

#include "host/io/names.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::int64_t kSmallNumbers = 1 << 27;
constexpr std::size_t kMostOthers = (std::size_t{1} << 31) - kSmallNumbers - 1;

bool is_small(std::int64_t number) {
  return number >= 0 && number < kSmallNumbers;
}

/// The value of a whole number of up to 9 digits, and otherwise -1.
std::int64_t short_number(std::string_view name) {
  if (name.empty() || name.size() > 9 || (name[0] == '0' && name.size() > 1)) return -1;
  std::int64_t number = 0;
  for (const char digit : name) {
    if (digit < '0' || digit > '9') return -1;
    number = 10 * number + (digit - '0');
  }
  return number;
}

std::uint32_t hash_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
}

}  // namespace

bool is_whole_number(std::string_view name) {
  return !name.empty() && (name[0] != '0' || name.size() == 1) &&
         std::ranges::all_of(name, [](char digit) { return digit >= '0' && digit <= '9'; });
}

bool name_less(std::string_view a, std::string_view b) {
  const bool number = is_whole_number(a);
  if (number != is_whole_number(b)) return number;
  return number && a.size() != b.size() ? a.size() < b.size() : a < b;
}

std::optional<NodeId> find_name(const Names& names, std::string_view name) {
  if (names.empty()) return std::nullopt;
  // Most graphs number their nodes without gaps.
  const std::int64_t guess = short_number(name) - short_number(names[0]);
  if (guess >= 0 && guess < std::ssize(names) && names[guess] == name)
    return static_cast<NodeId>(guess);
  const auto found = std::lower_bound(names.begin(), names.end(), name, name_less);
  if (found == names.end() || *found != name) return std::nullopt;
  return static_cast<NodeId>(found - names.begin());
}

std::vector<NodeId> order_by_name(std::span<const std::string> names) {
  std::vector<NodeId> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  sort_on_threads(order, [&](NodeId a, NodeId b) { return name_less(names[a], names[b]); });
  return order;
}

Names positional_names(std::int64_t count, int first) {
  Names names;
  resize_on_threads(names, count);
  for_each_item(count, [&](std::int64_t node) { names[node] = std::to_string(first + node); });
  return names;
}

NodeId NameCollector::key(std::string_view name) {
  const std::int64_t number = short_number(name);
  return is_small(number) ? key(number) : hashed_key(name);
}

NodeId NameCollector::key(std::int64_t number) {
  if (!is_small(number)) return hashed_key(std::to_string(number));
  if (number / 64 >= std::ssize(numbers_)) numbers_.resize(number / 64 + 1);
  numbers_[number / 64] |= std::uint64_t{1} << number % 64;
  return static_cast<NodeId>(number);
}

std::size_t NameCollector::place_of(std::string_view name, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot& slot = slots_[place];
    if (slot.index == kNoNode || (slot.hash == hash && others_[slot.index] == name)) return place;
  }
}

NodeId NameCollector::hashed_key(std::string_view name) {
  if (2 * others_.size() >= slots_.size()) grow();
  const std::uint32_t hash = hash_of(name);
  Slot& slot = slots_[place_of(name, hash)];
  if (slot.index == kNoNode) {
    require(others_.size() < kMostOthers, "the graph has over {} nodes", kMostOthers);
    slot = {hash, static_cast<NodeId>(others_.size())};
    others_.emplace_back(name);
  }
  return ~slot.index;
}

void NameCollector::prefetch(std::string_view far_ahead, std::string_view near_ahead) const {
  const std::size_t mask = slots_.size() - 1;
  __builtin_prefetch(&slots_[hash_of(far_ahead) & mask]);
  const std::uint32_t hash = hash_of(near_ahead);
  std::size_t place = hash & mask;
  while (slots_[place].index != kNoNode && slots_[place].hash != hash) place = (place + 1) & mask;
  if (slots_[place].index != kNoNode) __builtin_prefetch(&others_[slots_[place].index]);
}

void NameCollector::grow() {
  std::vector<Slot> larger;
  resize_huge(larger, 2 * slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.index == kNoNode) continue;
    std::size_t place = slot.hash;
    while (larger[place & (larger.size() - 1)].index != kNoNode) ++place;
    larger[place & (larger.size() - 1)] = slot;
  }
  slots_ = std::move(larger);
}

Names NameCollector::finish() {
  NodeId numbers = 0;
  for (const std::uint64_t word : numbers_) {
    numbers_before_word_.push_back(numbers);
    numbers += std::popcount(word);
  }
  Names names;
  resize_on_threads(names, numbers + others_.size());
  constexpr std::int64_t kWordsInPiece = 1 << 11;
  for_each_piece(std::ssize(numbers_), kWordsInPiece, [&](std::int64_t first, std::int64_t last) {
    auto name = names.begin() + numbers_before_word_[first];
    for (std::int64_t word = first; word < last; ++word) {
      for (std::uint64_t bits = numbers_[word]; bits != 0; bits &= bits - 1) {
        *name++ = std::to_string(64 * word + std::countr_zero(bits));
      }
    }
  });
  keys_are_ids_ = others_.empty() && (numbers == 0 || names.back() == std::to_string(numbers - 1));
  const std::vector<NodeId> order = order_by_name(others_);
  other_ids_.resize(order.size());
  for_each_item(std::ssize(order), [&](std::int64_t rank) {
    other_ids_[order[rank]] = static_cast<NodeId>(numbers + rank);
    names[numbers + rank] = std::move(others_[order[rank]]);
  });
  others_ = std::vector<std::string>();
  slots_ = std::vector<Slot>();
  return names;
}

void NameCollector::keys_to_ids(std::span<NodeId> keys) const {
  if (keys_are_ids_) return;
  for_each_item(std::ssize(keys), [&](std::int64_t at) {
    NodeId& key = keys[at];
    if (key < 0) {
      key = other_ids_[~key];
    } else {
      const std::uint64_t below = (std::uint64_t{1} << (key & 63)) - 1;
      key = numbers_before_word_[key >> 6] + std::popcount(numbers_[key >> 6] & below);
    }
  });
}

void KeyList::add(const NameCollector& names, std::string_view name) {
  if (const std::int64_t number = short_number(name); is_small(number)) return add(names, number);
  const NodeId index = names.slots_[names.place_of(name, hash_of(name))].index;
  if (index == kNoNode) new_others_.emplace_back(keys_.size(), name);
  keys_.push_back(~index);
}

void KeyList::add_new(const NameCollector& names, std::int64_t number) {
  if (!is_small(number)) return add(names, std::to_string(number));
  keys_.push_back(static_cast<NodeId>(number));
  new_numbers_.push_back(keys_.back());
}

std::vector<NodeId>& KeyList::settle(NameCollector& names) {
  for (const NodeId number : new_numbers_) names.key(number);
  for (const auto& [place, name] : new_others_) keys_[place] = names.key(name);
  new_numbers_.clear();
  new_others_.clear();
  return keys_;
}

}  // namespace hopvec::io

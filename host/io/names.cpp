#include "host/io/names.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::int64_t kSmallNumbers = 1 << 27;
constexpr std::size_t kMostOthers = (std::size_t{1} << 31) - kSmallNumbers - 1;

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
  const auto found = std::lower_bound(names.begin(), names.end(), name, name_less);
  if (found == names.end() || *found != name) return std::nullopt;
  return static_cast<NodeId>(found - names.begin());
}

Names positional_names(std::int64_t count) {
  Names names(count);
  for (std::int64_t node = 0; node < count; ++node) names[node] = std::to_string(node);
  return names;
}

NodeId NameCollector::key(std::string_view name) {
  if (name.empty() || name.size() > 9 || (name[0] == '0' && name.size() > 1)) {
    return hashed_key(name);
  }
  std::int64_t number = 0;
  for (const char digit : name) {
    if (digit < '0' || digit > '9') return hashed_key(name);
    number = 10 * number + (digit - '0');
  }
  return key(number);
}

NodeId NameCollector::key_past_end(std::int64_t number) {
  if (number < 0 || number >= kSmallNumbers) return hashed_key(std::to_string(number));
  numbers_.resize(number / 64 + 1);
  return key(number);
}

NodeId NameCollector::hashed_key(std::string_view name) {
  if (2 * others_.size() >= slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  for (std::size_t place = hash;; ++place) {
    Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.index == kNoNode) {
      require(others_.size() < kMostOthers, "the graph has over {} nodes", kMostOthers);
      slot = {hash, static_cast<NodeId>(others_.size())};
      others_.emplace_back(name);
    }
    if (slot.hash == hash && others_[slot.index] == name) return ~slot.index;
  }
}

void NameCollector::grow() {
  std::vector<Slot> larger(std::max<std::size_t>(64, 2 * slots_.size()));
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
  names.reserve(numbers + others_.size());
  for (std::size_t word = 0; word < numbers_.size(); ++word) {
    for (std::uint64_t bits = numbers_[word]; bits != 0; bits &= bits - 1) {
      names.push_back(std::to_string(64 * word + std::countr_zero(bits)));
    }
  }
  keys_are_ids_ = others_.empty() && (numbers == 0 || names.back() == std::to_string(numbers - 1));
  std::vector<NodeId> order(others_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](NodeId a, NodeId b) { return name_less(others_[a], others_[b]); });
  other_ids_.resize(order.size());
  for (const NodeId index : order) {
    other_ids_[index] = static_cast<NodeId>(names.size());
    names.push_back(std::move(others_[index]));
  }
  others_ = std::vector<std::string>();
  slots_ = std::vector<Slot>();
  return names;
}

void NameCollector::keys_to_ids(std::span<NodeId> keys) const {
  if (keys_are_ids_) return;
  for (NodeId& key : keys) {
    if (key < 0) {
      key = other_ids_[~key];
    } else {
      const std::uint64_t below = (std::uint64_t{1} << (key & 63)) - 1;
      key = numbers_before_word_[key >> 6] + std::popcount(numbers_[key >> 6] & below);
    }
  }
}

}  // namespace hopvec::io

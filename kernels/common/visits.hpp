// Sorts the positions of walks by their nodes' partitions, and keeps their order within each: one
// CountVisits, a running sum of the counts, and one ListVisits. Node v is row v / P of partition
// v % P.
#pragma once

#include <cstdint>

#include "kernels/common/skipgram.hpp"

namespace hopvec::kernels {

/// One position of a walk.
struct alignas(8) Visit {
  static constexpr int kRowBits = 30;
  static constexpr int kLevels = 3;

  /// Along a line that holds the walks a window apart. So two visits are a pair exactly if their
  /// places are within a window.
  std::int32_t place;
  std::uint32_t row_and_level;

  [[nodiscard]] HOPVEC_HOST_DEVICE NodeId row() const {
    return static_cast<NodeId>(row_and_level & ((1U << kRowBits) - 1));
  }
  /// The weight of all its pairs over the most that a position's can be, rounded at random.
  [[nodiscard]] HOPVEC_HOST_DEVICE float fullness() const {
    return static_cast<float>(row_and_level >> kRowBits) * (1.0F / kLevels);
  }
};

/// Some consecutive walks of a pool, in groups that one thread takes.
struct WalkGroups {
  MatrixView<const NodeId> walks;
  std::int64_t group_walks;
  std::int64_t groups;
  std::uint32_t partitions;
  /// Partition p is part p / shards of the shard p % shards. A shard's lists come together.
  std::uint32_t shards;
  std::uint64_t* counts;  ///< partitions x groups, in the order of the lists.

  [[nodiscard]] std::int64_t cost() const { return group_walks * walks.cols; }

  /// Gives `take` the count, row, walk, position and walk's length of each visit that has a pair.
  template <typename Take>
  HOPVEC_HOST_DEVICE void for_each_visit(std::int64_t group, const Take& take) const {
    const std::uint32_t parts = partitions / shards;
    const std::int64_t end = std::min((group + 1) * group_walks, walks.rows);
    for (std::int64_t walk = group * group_walks; walk < end; ++walk) {
      const NodeId* nodes = walks.row(walk);
      int length = static_cast<int>(walks.cols);
      while (length > 0 && nodes[length - 1] == kNoNode) --length;
      for (int position = 0; length > 1 && position < length; ++position) {
        const auto node = static_cast<std::uint32_t>(nodes[position]);
        const std::uint32_t partition = node % partitions;
        const std::uint32_t list = partition % shards * parts + partition / shards;
        take(counts[list * groups + group], node / partitions, walk, position, length);
      }
    }
  }
};

/// The counts start as zeros.
struct CountVisits {
  std::int64_t items;
  WalkGroups from;

  [[nodiscard]] std::int64_t cost() const { return from.cost(); }
  HOPVEC_HOST_DEVICE void operator()(std::int64_t group, auto /*atomics*/) const {
    from.for_each_visit(group, [](std::uint64_t& count, auto...) { ++count; });
  }
};

/// Each count is where its group's visits start, and becomes where they end.
struct ListVisits {
  std::int64_t items;
  WalkGroups from;
  std::int64_t first_walk;  ///< In the pool.
  int window;
  std::uint64_t key;
  Visit* visits;

  [[nodiscard]] std::int64_t cost() const { return from.cost(); }
  HOPVEC_HOST_DEVICE void operator()(std::int64_t group, auto /*atomics*/) const {
    from.for_each_visit(group, [&](std::uint64_t& next, std::uint32_t row, std::int64_t walk,
                                   int position, int length) {
      const std::int64_t place = (first_walk + walk) * (from.walks.cols + window) + position;
      visits[next++] = {static_cast<std::int32_t>(place),
                        row | level_of(place, position, length - 1 - position) << Visit::kRowBits};
    });
  }

 private:
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t level_of(std::int64_t place, int before,
                                                          int after) const {
    if (before >= window && after >= window) return Visit::kLevels;
    const float fullness = (side_weight(window, before) + side_weight(window, after)) /
                           position_pairs(window, from.walks.cols);
    const float rounder = unit_float(philox(key, place, 0).word[0]);
    const auto level = static_cast<std::uint32_t>(Visit::kLevels * fullness + rounder);
    return level < Visit::kLevels ? level : Visit::kLevels;
  }
};

}  // namespace hopvec::kernels

// A hash set of each row's nodes. A look-up nearly always reads one 32-byte bucket, where a binary
// search of a hub's row makes a dozen dependent reads.
#pragma once

#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// Fills from the front; free places hold kNoNode. A full bucket spills into its set's next one.
struct alignas(32) NeighbourBucket {
  static constexpr int kPlaces = 8;
  NodeId nodes[kPlaces];

  [[nodiscard]] HOPVEC_HOST_DEVICE bool full() const { return nodes[kPlaces - 1] != kNoNode; }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool holds(NodeId node) const {
    int matches = 0;
    for (const NodeId held : nodes) matches += held == node ? 1 : 0;
    return matches != 0;
  }
};

/// Where one row's buckets are. That follows from the row's own place, so it needs no offsets, and
/// leaves each set less than half full.
class NeighbourSet {
 public:
  static constexpr std::uint32_t kEntriesPerBucket = NeighbourBucket::kPlaces / 2;
  static constexpr std::uint32_t kFirstMix = 0x9E3779B1U;
  static constexpr std::uint32_t kSecondMix = 0x85EBCA6BU;

  HOPVEC_HOST_DEVICE NeighbourSet(NodeId row, std::int64_t row_begin, std::uint32_t row_size)
      : first_(buckets_for(row, row_begin)), count_(row_size / kEntriesPerBucket + 1) {}

  HOPVEC_HOST_DEVICE static std::int64_t buckets_for(NodeId rows, std::uint64_t entries) {
    return static_cast<std::int64_t>(entries / kEntriesPerBucket) + rows;
  }

  /// The first bucket to try.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t home(NodeId node) const {
    // Mixing twice keeps ids in arithmetic progression from crowding a few buckets.
    std::uint32_t hash = static_cast<std::uint32_t>(node) * kFirstMix;
    hash = (hash ^ hash >> 15) * kSecondMix;
    return first_ + static_cast<std::int64_t>(std::uint64_t{hash} * count_ >> 32);
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t after(std::int64_t bucket) const {
    return bucket + 1 == first_ + count_ ? first_ : bucket + 1;
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE bool contains(const NeighbourBucket* buckets,
                                                 NodeId node) const {
    for (std::int64_t index = home(node);; index = after(index)) {
      const NeighbourBucket bucket = buckets[index];
      const bool found = bucket.holds(node);
      if (!bucket.full() || found) return found;
    }
  }

 private:
  std::int64_t first_;
  std::uint32_t count_;
};

}  // namespace hopvec::kernels

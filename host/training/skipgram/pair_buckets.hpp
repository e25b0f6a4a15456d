// The pairs of a pool of walks whose sources are in one partition, on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hopvec/view.hpp"

namespace hopvec {

/// The work between two partitions, as rows of each. It is trained in slots, each of which is
/// `sharing` pairs and one repelled source.
struct Bucket {
  int sharing = 1;
  std::vector<NodeId> sources = {};
  std::vector<NodeId> targets = {};
  /// Each of these meets the negatives of `sharing` pairs. They are dealt evenly, as negatives that
  /// followed their pair would fall most on the partitions of the source's own neighbours.
  std::vector<NodeId> repelled = {};

  [[nodiscard]] std::int64_t slots() const {
    return std::max((std::ssize(sources) + sharing - 1) / sharing, std::ssize(repelled));
  }
};

struct WalkPool {
  MatrixView<const NodeId> walks;
  std::int64_t first_walk = 0;
  int window = 0;  ///< Each position draws its own from 1 to this, as in word2vec.
  std::uint64_t seed = 0;
};

/// Refills the buckets: one for each partition of the targets, all with the same sharing.
void fill_buckets(const WalkPool& pool, int source_partition, std::vector<Bucket>& buckets);

/// Cuts a bucket into batches. The steps of a batch add up, so a hub must not get too many.
class BatchCutter {
 public:
  explicit BatchCutter(std::int64_t rows) : source_loads_(rows), target_loads_(rows) {}

  /// Where the batch from slot `first` ends: at `last`, or as soon as a row's terms weigh
  /// `most_load`. A pair weighs 1, and a repelled source `repelled_load`.
  std::int64_t end_of_batch(const Bucket& bucket, std::int64_t first, std::int64_t last,
                            float repelled_load, float most_load);

 private:
  std::vector<float> source_loads_;  ///< Zero between calls, like the next.
  std::vector<float> target_loads_;
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/ops/walk.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec {

/// What a bucket needs to know of its partitions, at the walks' home. Each matrix has a row for a
/// partition. Every rank works out the same.
struct PartitionFacts {
  PartitionFacts(const TrainingSetup& setup, const PartitionPlan& plan, Context& home,
                 const WalkPlan& walks);

  Matrix<kernels::AliasSlot> noise;
  std::vector<float> noise_shares;
  Matrix<std::uint32_t> visits;  ///< In a census of some walks.
  std::uint64_t all_visits = 0;
  double heaviest = 1;  ///< The most visits to a partition, over the mean if no walk ended early.

 private:
  void split_noise(const TrainingSetup& setup, Context& home);
  void take_census(Context& home, const HostMatrix<NodeId>& walks);
};

}  // namespace hopvec

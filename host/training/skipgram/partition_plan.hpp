// Works out the memory that skip-gram needs, and how to cut its tables if they do not fit.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "host/training/training.hpp"

namespace hopvec {

/// Node v is row v / count() of partition v % count(). Partition p is part p / ranks of the shard
/// p % ranks, and each rank holds one shard of each table.
struct PartitionPlan {
  int ranks = 1;
  int parts = 1;           ///< In a shard. If it is 1, the shard stays on the device.
  std::int64_t rows = 0;   ///< In a partition, padding included.
  std::int64_t batch = 0;  ///< The most slots of a bucket in one update.
  int sharing = 1;         ///< The pairs of one source that share a set of negatives.

  [[nodiscard]] int count() const { return ranks * parts; }
  [[nodiscard]] int partition(int shard, int part) const { return part * ranks + shard; }
};

/// Each of these takes a method that is_skipgram(). Bytes are real numbers, which cannot overflow.
/// An upper bound on what training whole tables holds on the device.
double whole_table_bytes(const TrainingSetup& setup);
PartitionPlan plan_with(const TrainingSetup& setup, int parts);
/// An upper bound on what training by `plan` holds on the device.
double device_bytes(const TrainingSetup& setup, const PartitionPlan& plan);
/// The share of that which is the pair loss's work space.
double work_bytes(const TrainingSetup& setup, const PartitionPlan& plan);
/// The walks in a step in partitions.
std::int64_t pool_walks(const TrainingSetup& setup);

/// The fewest partitions that fit the context's memory limit on every rank, or none if one process
/// can train whole tables. Throws OutOfMemory, with the figures, if the job cannot fit.
std::optional<PartitionPlan> plan_partitions(const TrainingSetup& setup);

std::unique_ptr<Training> make_partitioned_training(const TrainingSetup& setup,
                                                    const PartitionPlan& plan);

}  // namespace hopvec

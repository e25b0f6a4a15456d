// Works out the memory that skip-gram needs, and how to cut its tables if they do not fit.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "host/training/training.hpp"

namespace hopvec {

/// Where things stay between their uses. Whatever is not on the device is on the host.
struct Homes {
  bool tables_on_device = false;
  bool walks_on_device = false;  ///< With the graph, the noise and the sorted visits.
};

/// Node v is row v / count() of partition v % count(). Partition p is part p / ranks of the shard
/// p % ranks, and each rank holds one shard of each table.
struct PartitionPlan {
  int ranks = 1;
  int parts = 1;  ///< In a shard. Several ranks have at least 2: one travels while another trains.
  Homes homes;
  std::int64_t rows = 0;   ///< In a partition, padding included.
  std::int64_t pool = 0;   ///< The most walks that are sorted and trained together.
  std::int64_t chunk = 0;  ///< The most visits of a list that the host sends at once.

  [[nodiscard]] int count() const { return ranks * parts; }
  [[nodiscard]] int partition(int shard, int part) const { return part * ranks + shard; }
};

/// The room for a list of visits that other ranks send, over the mean list's length.
inline constexpr double kListRoom = 1.25;

/// Each of these takes a method that is_skipgram(). Bytes are real numbers, which cannot overflow.
/// An upper bound on what training whole tables holds on the device.
double whole_table_bytes(const TrainingSetup& setup);
/// With as large a pool as is of use.
PartitionPlan plan_with(const TrainingSetup& setup, int parts, Homes homes = {});
/// An upper bound on what training by `plan` holds on the device.
double device_bytes(const TrainingSetup& setup, const PartitionPlan& plan);
/// The share of that which is the kernel's work space.
double work_bytes(const TrainingSetup& setup, const PartitionPlan& plan);

/// The fewest partitions that fit the context's memory limit on every rank, or none if whole tables
/// do. Throws OutOfMemory, with the figures, if the job cannot fit. Every rank calls it.
std::optional<PartitionPlan> plan_partitions(const TrainingSetup& setup);

std::unique_ptr<Training> make_partitioned_training(const TrainingSetup& setup,
                                                    const PartitionPlan& plan);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/training/skipgram/pair_buckets.hpp"
#include "host/training/skipgram/table_shard.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec {

/// SGD on the negative-sampling loss of buckets, between the resident parts of two tables.
class BucketTrainer {
 public:
  BucketTrainer(const TrainingSetup& setup, const PartitionPlan& plan);

  void start_pool(std::int64_t number, float rate);
  /// `partition` is that of the resident contexts, whose next part arrives meanwhile.
  void train(const Bucket& bucket, int partition, TableShard& embeddings, TableShard& contexts);
  /// Waits for the device, and returns the pool's total loss.
  double end_pool();

 private:
  /// The distribution of negatives within one partition.
  struct Noise {
    std::vector<kernels::AliasSlot> slots;
    float weight = 0;    ///< Of the partition, over that of the mean one.
    float heaviest = 0;  ///< The largest chance of a row.
  };

  static std::vector<Noise> split_noise(const TrainingSetup& setup, const PartitionPlan& plan);
  void descend(const Bucket& bucket, std::int64_t first, std::int64_t end, float negative_weight,
               TableShard& embeddings, TableShard& contexts);

  Context context_;
  std::int64_t batch_;
  int negatives_;
  std::uint64_t key_;
  std::vector<Noise> noise_;
  BatchCutter cutter_;
  std::vector<NodeId> staged_;
  Buffer<kernels::AliasSlot> resident_noise_;
  Buffer<NodeId> rows_;  ///< A batch's sources, repelled sources, targets and negatives.
  Buffer<float> zeros_;
  Buffer<double> loss_;  ///< Times the rate.
  float rate_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace hopvec

#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "host/training/skipgram/partition_facts.hpp"
#include "kernels/common/skipgram_bucket.hpp"

namespace hopvec {

/// A partition whose rows are on the device, and the visits to it, which are at the walks' home.
struct BucketSide {
  int partition;
  MatrixView<float> rows;
  Span<const kernels::Visit> visits;
};

/// Runs the bucket kernel. Lists that the host made go to the device in chunks, each while the one
/// before it trains.
class BucketTrainer {
 public:
  /// The facts must outlive it.
  BucketTrainer(const TrainingSetup& setup, const PartitionPlan& plan, const PartitionFacts& facts);

  void start_pool(std::int64_t number, float rate);
  /// Calls `queued` with the share of the sources that is queued, whenever the host is free to do
  /// other work beside the device's.
  void train(const BucketSide& sources, const BucketSide& targets,
             const std::function<void(double share)>& queued);
  /// As those of skipgram_update.
  [[nodiscard]] Span<double> totals() { return totals_.view(); }

 private:
  using List = Span<const kernels::Visit>;

  /// A row of the facts, on the device.
  template <typename T>
  struct Staged {
    const T* row(Context& context, MatrixView<const T> all, int wanted);

    Buffer<T> room;
    int partition = -1;
  };

  /// Cuts a chunk off the front of `sources`, and makes it and its targets those of the kernel.
  void take_chunk(List& sources, List targets);

  Context context_;
  const PartitionFacts& facts_;
  std::int64_t chunk_;  ///< 0 if lists need no chunks.
  std::uint64_t seed_;
  std::uint64_t pool_key_ = 0;
  kernels::BucketArgs args_;
  Buffer<double> totals_;
  Staged<kernels::AliasSlot> noise_;
  std::array<Staged<std::uint32_t>, 2> visits_;
  std::array<Buffer<kernels::Visit>, 2> chunks_;  ///< They take turns. Each has both lists.
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "host/training/skipgram/corpus.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "kernels/common/visits.hpp"

namespace hopvec {

/// A batch of walks, as a list of the visits to each partition. Each rank makes and sorts its share
/// of the walks, and fetches from the others their part of the lists that it trains on. Every rank
/// makes each call.
class Pool {
 public:
  using List = Span<const kernels::Visit>;

  /// `heaviest` is as in PartitionFacts.
  Pool(const TrainingSetup& setup, const PartitionPlan& plan, Context home, const WalkPlan& graph,
       double heaviest);

  [[nodiscard]] std::int64_t per_epoch() const { return corpus_.batches(); }

  /// Pools are numbered from 0, through all the epochs. The host waits once, for the lists'
  /// lengths.
  void make(std::int64_t number);
  [[nodiscard]] float rate() const { return rate_; }
  /// Of a part of this rank's own shard.
  [[nodiscard]] List own(int part) const { return own_[part]; }

  /// Starts to fetch the list of a part of the shard `turn` ranks on. It has arrived after
  /// Job::wait(), and lasts until the next call but one.
  List fetch(int part, int turn);

 private:
  using Room = Buffer<kernels::Visit>;

  void sort(const Corpus::Batch& batch, std::int64_t number);
  /// What `rank` made of a list, in its own visits.
  [[nodiscard]] Share made_by(int rank, int shard, int part) const;
  void grow_rooms();
  List fetch_into(Room& room, int part, int turn);

  Context home_;
  Job& job_;
  PartitionPlan plan_;
  int window_;
  std::uint64_t seed_;
  Corpus corpus_;
  std::int64_t group_walks_;
  std::int64_t groups_;
  Buffer<std::uint64_t> counts_;  ///< A 0, and then those of kernels::WalkGroups.
  Room sorted_;
  std::vector<std::uint64_t> starts_;  ///< For each rank, of each list and of the end.
  std::vector<Room> rooms_;            ///< For each own part, and two more that take turns.
  std::vector<List> own_;
  int fetches_ = 0;
  float rate_ = 0;
};

}  // namespace hopvec

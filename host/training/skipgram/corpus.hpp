#pragma once

#include <cstdint>

#include "hopvec/ops/walk.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// On the host, the ranks of a machine share one. Every rank calls it.
WalkPlan shared_walk_plan(const TrainingSetup& setup, Context& context);

/// The walks of a run, made a batch at a time so that they are never held. Each rank makes its
/// share of a batch. The learning rate falls linearly over all of them, as in word2vec.
class Corpus {
 public:
  struct Batch {
    Share all;  ///< Of the run's walks.
    Share own;  ///< Of the batch's.
    MatrixView<const NodeId> walks;
  };

  Corpus(const TrainingSetup& setup, Context context, WalkPlan plan, std::int64_t batch);

  [[nodiscard]] std::int64_t batches() const { return kernels::ceil_div(per_epoch_, batch_); }
  [[nodiscard]] double rate_at(std::int64_t walk) const {
    return first_rate_ - rate_drop_ * static_cast<double>(walk);
  }
  [[nodiscard]] double rate_drop() const { return rate_drop_; }
  /// The memory of a batch, which is idle between steps.
  [[nodiscard]] MatrixView<NodeId> room() { return walks_.view(); }

  /// They are numbered from 0, through all the epochs.
  Batch make(std::int64_t number);

 private:
  Context context_;
  const Job& job_;
  WalkPlan plan_;
  std::uint64_t seed_;
  std::int64_t per_epoch_;
  std::int64_t batch_;
  double first_rate_;
  double rate_drop_;
  Matrix<NodeId> walks_;
};

}  // namespace hopvec

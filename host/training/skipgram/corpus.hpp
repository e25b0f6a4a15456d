#pragma once

#include <utility>

#include "hopvec/ops/walk.hpp"
#include "host/training/skipgram/pair_buckets.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// The walks of a run, made `batch` at a time so that they are never held. The learning rate falls
/// linearly over all of them, as in word2vec.
class Corpus {
 public:
  Corpus(const TrainingSetup& setup, Context context, WalkPlan plan, std::int64_t batch)
      : context_(std::move(context)),
        plan_(std::move(plan)),
        similarity_(std::get<WalkSimilarity>(setup.method.similarity)),
        seed_(setup.options.seed),
        per_epoch_(std::int64_t{plan_.nodes()} * similarity_.walks_per_node),
        first_rate_(setup.method.optimizer.learning_rate),
        rate_drop_(first_rate_ * (1 - kFinalRateShare) / static_cast<double>(per_epoch_) /
                   setup.method.epochs),
        walks_(context_, batch, similarity_.walk_length) {}

  [[nodiscard]] std::int64_t steps() const { return kernels::ceil_div(per_epoch_, walks_.rows()); }
  [[nodiscard]] double rate_at(double walk) const { return first_rate_ - rate_drop_ * walk; }
  [[nodiscard]] double rate_drop() const { return rate_drop_; }
  /// The memory of a batch, which is idle between steps.
  [[nodiscard]] MatrixView<NodeId> room() { return walks_.view(); }

  WalkPool walks_of(std::int64_t step) {
    const std::int64_t done_in_epoch = step % steps() * walks_.rows();
    const std::int64_t first = step / steps() * per_epoch_ + done_in_epoch;
    const auto walks = room().row_block(0, std::min(walks_.rows(), per_epoch_ - done_in_epoch));
    random_walks(context_, plan_, walks, {.seed = seed_, .first_walk = first});
    return {walks, first, window_of(similarity_), seed_};
  }

 private:
  static constexpr double kFinalRateShare = 0.004;

  Context context_;
  WalkPlan plan_;
  WalkSimilarity similarity_;
  std::uint64_t seed_;
  std::int64_t per_epoch_;
  double first_rate_;
  double rate_drop_;
  Matrix<NodeId> walks_;
};

}  // namespace hopvec

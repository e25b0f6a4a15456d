// The pair loss. Its gradient is that of the sum over a batch, so a learning rate means the same at
// any batch size.
#include <algorithm>
#include <utility>

#include "host/training/method_rules.hpp"
#include "host/training/objectives/objective.hpp"

namespace hopvec {
namespace {

class PairObjective final : public Objective {
 public:
  PairObjective(const TrainingSetup& setup, const Batches& batches)
      : context_(setup.context),
        job_(setup.job),
        options_{setup.method.decoder, setup.method.loss},
        loss_(context_, 1) {
    zero(context_, loss_.view());
    const bool walks = std::holds_alternative<WalkSimilarity>(setup.method.similarity);
    if (walks && is_sampled(setup.method)) equal_batches_ = batches.seeds->per_epoch;
  }

  void differentiate(const Batch& batch, const Encoded& encoded, const Pass& /*pass*/) override {
    if (!encoded.zeroed) zero(context_, encoded.gradients.sources);
    pair_loss(context_, batch.pairs, encoded.outputs, encoded.gradients, loss_.view(), options_);
  }

  void end_step(std::int64_t /*number*/, std::int64_t count) override {
    pairs_ = equal_batches_ > 0 ? equal_batches_ * count : pairs_ + count;
  }

  double end_epoch(int /*epoch*/) override {
    const double total = job_.total(to_host(context_, loss_.view()).front());
    zero(context_, loss_.view());
    return total / std::max(static_cast<double>(std::exchange(pairs_, 0)), 1.0);
  }

  TrainingState state() override {
    TrainingState state{{"epoch_loss", summed(loss_.view())}};
    if (equal_batches_ == 0) state.emplace("epoch_pairs", &pairs_);
    return state;
  }

 private:
  Context context_;
  Job& job_;
  PairLossOptions options_;
  Buffer<double> loss_;  ///< Like the next, of the epoch that is under way.
  std::int64_t pairs_ = 0;
  std::int64_t equal_batches_ = 0;  ///< Of sampled walks, whose checkpoints hold no count of pairs.
};

}  // namespace

std::unique_ptr<Objective> make_pair_objective(const TrainingSetup& setup, const Batches& batches) {
  return std::make_unique<PairObjective>(setup, batches);
}

}  // namespace hopvec

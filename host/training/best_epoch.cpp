#include "host/training/best_epoch.hpp"

#include "hopvec/ops/cross_entropy.hpp"
#include "host/training/label_loss.hpp"
#include "host/training/rare_classes.hpp"

namespace hopvec {
namespace {

std::string last_layer(const Architecture& architecture) {
  if (has_linear_classifier(architecture)) return kClassifier;
  return "layers." + std::to_string(aggregating_layers(architecture) - 1);
}

}  // namespace

BestEpoch::BestEpoch(const TrainingSetup& setup, Learner& learner, KnownLogits known_logits)
    : context_(setup.context),
      parameters_(learner.parameters().values()),
      last_bias_(learner.parameters().layer(last_layer(learner.architecture())).bias.value),
      multi_label_(learner.architecture().multi_label),
      best_(context_, parameters_),
      rare_(rare_classes(setup)),
      known_logits_(std::move(known_logits)),
      validation_rows_(std::ssize(setup.data.split.validation)) {
  if (rare_.empty()) return;
  add_to_rare_biases(rare_priors(setup, rare_));
  copy(context_, parameters_, best_.view());
}

void BestEpoch::offer(int epoch, std::span<const double> validated) {
  const Score score =
      validated.empty() ? Score{epoch, 0}
                        : Score{rare_.empty() ? accuracy_of(validated) : 0, -validated[kTotalLoss]};
  if (epoch_ > 0 && !(score > score_)) return;
  score_ = score;
  epoch_ = epoch;
  copy(context_, parameters_, best_.view());
  offsets_.clear();
}

void BestEpoch::complete(TrainingReport& report) const {
  if (epoch_ > 0) report.best_epoch = static_cast<int>(epoch_);
  report.rare_classes = rare_;
}

TrainingState BestEpoch::state() {
  return {{"best.parameters", best_.view()},
          {"best.epoch", &epoch_},
          {"best.accuracy", &score_.first},
          {"best.negated_loss", &score_.second}};
}

void BestEpoch::add_offsets() {
  if (rare_.empty()) return;
  if (offsets_.empty()) {
    offsets_ = rare_offsets(rare_, known_logits_(), validation_rows_, multi_label_);
  }
  add_to_rare_biases(offsets_);
}

void BestEpoch::add_to_rare_biases(const std::vector<float>& amounts) {
  HostMatrix<> bias = to_host(context_, last_bias_);
  for (std::size_t at = 0; at < rare_.size(); ++at) bias.values[rare_[at]] += amounts[at];
  copy(context_, bias.view(), last_bias_);
}

}  // namespace hopvec

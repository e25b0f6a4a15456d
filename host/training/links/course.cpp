#include "host/training/links/course.hpp"

#include <algorithm>

namespace hopvec {
namespace {

constexpr double kFirstTemperature = 0.125;

}  // namespace

// The score of a few links is noisy, and the epochs of a graph that has no more are short.
Course::Course(const Method& method, std::int64_t held_out_links)
    : learning_rate_(method.optimizer.learning_rate),
      most_epochs_(method.epochs),
      least_patience_(held_out_links < 1000 ? 10 : 3),
      chooses_(method.ranking.temperature == 0),
      temperature_(chooses_ ? kFirstTemperature : method.ranking.temperature) {
  if (held_out_links > 0) return;
  last_epoch_ = most_epochs_;
  last_steady_epoch_ = most_epochs_ - most_epochs_ / 4;
}

std::pair<float, float> Course::rates(int epoch) const {
  double share = 1;
  if (is_ending() && epoch > last_steady_epoch_) {
    share = static_cast<double>(last_epoch_ + 1 - epoch) /
            static_cast<double>(last_epoch_ + 1 - last_steady_epoch_);
  }
  return {learning_rate_ * share, temperature_};
}

double Course::next_temperature() const {
  constexpr double kFactor = 1.3;
  if (!chooses_) return 0;
  if (temperature_ == best_temperature_) {
    return temperature_ < kFirstTemperature ? temperature_ / kFactor : temperature_ * kFactor;
  }
  const bool has_only_risen =
      best_temperature_ == kFirstTemperature && temperature_ > best_temperature_;
  return has_only_risen ? best_temperature_ / kFactor : 0;
}

Course::Verdict Course::end_epoch(int epoch, double score) {
  epochs_ = epoch;
  if (is_ending()) return {};
  const bool gained = best_epoch_ == 0 || score > best_score_;
  if (gained) {
    best_score_ = score;
    best_epoch_ = epoch;
    best_temperature_ = temperature_;
  }
  // Another temperature shows its worth sooner than further epochs do.
  const std::int64_t patience =
      tried_from_ >= best_epoch_ ? least_patience_ - 1 : std::max(least_patience_, best_epoch_ / 8);
  const std::int64_t ending = std::max<std::int64_t>(2, best_epoch_ / 4);
  if (epoch + ending < most_epochs_) {
    if (epoch < std::max(best_epoch_, tried_from_) + patience) return {gained};
    if (const double next = next_temperature(); next > 0) {
      temperature_ = next;
      tried_from_ = epoch;
      return {.returns = true};
    }
  }
  temperature_ = best_temperature_;
  last_steady_epoch_ = epoch;
  last_epoch_ = std::min(epoch + ending, most_epochs_);
  return {.returns = !gained};
}

void Course::complete(TrainingReport& report) const {
  report.epochs = static_cast<int>(epochs_);
  report.temperature = temperature_;
  if (best_epoch_ == 0) return;
  report.best_epoch = static_cast<int>(best_epoch_);
  report.validation_score = best_score_;
}

TrainingState Course::state() {
  return {{"temperature", &temperature_},
          {"best_temperature", &best_temperature_},
          {"tried_from", &tried_from_},
          {"best_score", &best_score_},
          {"epochs", &epochs_},
          {"best_epoch", &best_epoch_},
          {"last_steady_epoch", &last_steady_epoch_},
          {"last_epoch", &last_epoch_}};
}

}  // namespace hopvec

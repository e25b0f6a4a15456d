#pragma once

#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/cross_entropy.hpp"
#include "host/training/label_loss.hpp"
#include "host/training/state.hpp"

namespace hopvec {

/// A copy of a classifier's parameters from the epoch that validated best.
class BestEpoch {
 public:
  /// `parameters` must outlive it.
  BestEpoch(Context& context, MatrixView<float> parameters)
      : context_(context), parameters_(parameters), best_(context, parameters) {}

  /// `validated` are a cross-entropy's totals. Without any, the latest epoch is the best.
  void offer(int epoch, std::span<const double> validated) {
    const Score score =
        validated.empty() ? Score{epoch, 0} : Score{accuracy_of(validated), -validated[kTotalLoss]};
    if (epoch_ > 0 && !(score > score_)) return;
    score_ = score;
    epoch_ = epoch;
    copy(context_, parameters_, best_.view());
  }

  [[nodiscard]] std::optional<int> epoch() const {
    return epoch_ > 0 ? std::optional(static_cast<int>(epoch_)) : std::nullopt;
  }

  [[nodiscard]] TrainingState state() {
    return {{"best.parameters", best_.view()},
            {"best.epoch", &epoch_},
            {"best.accuracy", &score_.first},
            {"best.negated_loss", &score_.second}};
  }

  /// Puts the latest parameters back afterwards, so that training can go on.
  template <typename Action>
  std::invoke_result_t<Action> with(const Action& action) {
    const Matrix<> latest(context_, parameters_);
    copy(context_, best_.view(), parameters_);
    auto result = action();
    copy(context_, latest.view(), parameters_);
    return result;
  }

 private:
  /// Accuracy, with the lower loss settling a tie.
  using Score = std::pair<double, double>;

  Context context_;
  MatrixView<float> parameters_;
  Matrix<> best_;
  Score score_;
  std::int64_t epoch_ = 0;  ///< From 1.
};

}  // namespace hopvec

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/store/state.hpp"
#include "host/training/class_scores.hpp"
#include "host/training/learner.hpp"

namespace hopvec {

/// A classifier's result: the parameters of the epoch that validated best, with the offsets of any
/// rare classes in the last bias.
class BestEpoch {
 public:
  /// Runs the learner's present parameters on the split's validation nodes, then its training
  /// nodes.
  using KnownLogits = std::function<LabelledLogits()>;

  /// `learner` must outlive it, and gets the first biases of the rare classes.
  BestEpoch(const TrainingSetup& setup, Learner& learner, KnownLogits known_logits);

  /// `validated` are a cross-entropy's totals. Without any, the latest epoch is the best.
  void offer(int epoch, std::span<const double> validated);

  /// Adds the epoch and the rare classes.
  void complete(TrainingReport& report) const;
  [[nodiscard]] TrainingState state();

  /// Puts the latest parameters back afterwards, so that training can go on.
  template <typename Action>
  std::invoke_result_t<Action> with(const Action& action) {
    const Matrix<> latest(context_, parameters_);
    copy(context_, best_.view(), parameters_);
    add_offsets();
    auto result = action();
    copy(context_, latest.view(), parameters_);
    return result;
  }

 private:
  /// Accuracy, with the lower loss settling a tie. Accuracy does not see a rare class, so with one
  /// it is left at 0.
  using Score = std::pair<double, double>;

  void add_offsets();
  void add_to_rare_biases(const std::vector<float>& amounts);

  Context context_;
  MatrixView<float> parameters_;
  MatrixView<float> last_bias_;
  bool multi_label_;
  Matrix<> best_;
  Score score_;
  std::int64_t epoch_ = 0;  ///< From 1.
  std::vector<NodeId> rare_;
  KnownLogits known_logits_;
  std::int64_t validation_rows_;
  std::vector<float> offsets_;  ///< For best_, once they have been asked for.
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <utility>

#include "hopvec/trainer.hpp"
#include "host/store/state.hpp"

namespace hopvec {

/// The schedule of ranking edges. It trains at a steady rate while the held-out links gain, and
/// then ends with a few epochs on all the links, from the best parameters and at a falling rate.
/// If it is to choose the temperature, each stall first tries another from the best parameters: a
/// higher one for as long as that gains, or else lower ones.
class Course {
 public:
  struct Verdict {
    bool keeps = false;    ///< The parameters are the best so far.
    bool returns = false;  ///< The best ones are to replace them.
  };

  Course(const Method& method, std::int64_t held_out_links);

  [[nodiscard]] bool is_ending() const { return last_epoch_ > 0; }
  [[nodiscard]] bool has_ended() const { return is_ending() && epochs_ == last_epoch_; }
  /// The learning rate and the temperature. Epochs count from 1.
  [[nodiscard]] std::pair<float, float> rates(int epoch) const;
  /// `score` is that of the held-out links, unless it is ending.
  Verdict end_epoch(int epoch, double score);

  void complete(TrainingReport& report) const;
  [[nodiscard]] TrainingState state();

 private:
  /// After a stall: the next to try, or 0.
  [[nodiscard]] double next_temperature() const;

  float learning_rate_;
  std::int64_t most_epochs_;
  std::int64_t least_patience_;
  bool chooses_;
  double temperature_;
  double best_temperature_ = 0;
  std::int64_t tried_from_ = 0;  ///< The epoch after which the temperature last changed.
  double best_score_ = 0;
  std::int64_t epochs_ = 0;
  std::int64_t best_epoch_ = 0;
  std::int64_t last_steady_epoch_ = 0;
  std::int64_t last_epoch_ = 0;  ///< 0 until it is ending.
};

}  // namespace hopvec

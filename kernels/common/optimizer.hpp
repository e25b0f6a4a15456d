// SGD, and Adam (Kingma and Ba, 2015) with weight decay added to the gradient.
#pragma once

#include <cmath>
#include <cstdint>

#include "hopvec/ops/optimizer.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::kernels {

struct OptimizerArgs {
  OptimizerOptions options;
  MatrixView<float> parameters;
  MatrixView<const float> gradient;
  MatrixView<float> first_moment;  ///< For Adam, like the next.
  MatrixView<float> second_moment;
  Span<const NodeId> rows;  ///< Empty means every row.
  /// With listed rows: each row's latest step, by which a repeated row is known.
  std::uint32_t* row_stamps = nullptr;
  Step step;
  MatrixView<float> cleared = {};  ///< With listed rows: the gradient, which they leave at 0.
};

/// Never 0, which a row starts with.
HOPVEC_HOST_DEVICE std::uint32_t row_stamp(const Step& step) {
  return static_cast<std::uint32_t>(step_number(step) % 0xFFFFFFFFU) + 1;
}

/// One step's update of one parameter.
template <typename Real>
class Update {
 public:
  HOPVEC_HOST_DEVICE explicit Update(const OptimizerArgs& args)
      : rate_(args.options.learning_rate),
        decay_(args.options.weight_decay),
        beta1_(args.options.beta1),
        beta2_(args.options.beta2),
        epsilon_(args.options.epsilon) {
    if (args.options.rule != UpdateRule::Adam) return;
    const auto steps = static_cast<Real>(step_number(args.step) + 1);
    rate_ /= -std::expm1(steps * std::log(beta1_));
    second_correction_ = 1 / -std::expm1(steps * std::log(beta2_));
  }

  HOPVEC_HOST_DEVICE void sgd(float& parameter, Real gradient) const {
    parameter = static_cast<float>(parameter - rate_ * (gradient + decay_ * parameter));
  }

  HOPVEC_HOST_DEVICE void adam(float& parameter, Real gradient, float& first, float& second) const {
    const Real slope = gradient + decay_ * parameter;
    const Real mean = beta1_ * first + (1 - beta1_) * slope;
    const Real square = beta2_ * second + (1 - beta2_) * slope * slope;
    first = static_cast<float>(mean);
    second = static_cast<float>(square);
    parameter = static_cast<float>(
        parameter - rate_ * mean / (std::sqrt(square * second_correction_) + epsilon_));
  }

  /// Of the element at (row, col).
  HOPVEC_HOST_DEVICE void apply(const OptimizerArgs& args, std::int64_t row,
                                std::int64_t col) const {
    float& parameter = args.parameters.row(row)[col];
    const float gradient = args.gradient.row(row)[col];
    if (args.options.rule == UpdateRule::Adam) {
      adam(parameter, gradient, args.first_moment.row(row)[col], args.second_moment.row(row)[col]);
    } else {
      sgd(parameter, gradient);
    }
    if (!args.rows.empty()) args.cleared.row(row)[col] = 0;
  }

 private:
  Real rate_;
  Real decay_;
  Real beta1_;
  Real beta2_;
  Real epsilon_;
  Real second_correction_ = 1;
};

}  // namespace hopvec::kernels

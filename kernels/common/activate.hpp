#pragma once

#include "hopvec/ops/dense.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// The least divisor of a normalised row, so that a row of zeros stays zero.
inline constexpr float kLeastNorm = 1e-12F;

template <typename Real>
HOPVEC_HOST_DEVICE Real activated(Activation activation, Real z) {
  switch (activation) {
    case Activation::Relu:
      return z < 0 ? Real{0} : z;  // Unlike fmax, this lets a NaN show.
    case Activation::Tanh:
      return std::tanh(z);
    case Activation::Sigmoid:
      return sigmoid(z);
    default:
      return z;
  }
}

/// The derivative, in terms of the activation's result.
template <typename Real>
HOPVEC_HOST_DEVICE Real activation_slope(Activation activation, Real result) {
  switch (activation) {
    case Activation::Relu:
      return result > 0 ? Real{1} : Real{0};
    case Activation::Tanh:
      return 1 - result * result;
    case Activation::Sigmoid:
      return result * (1 - result);
    default:
      return 1;
  }
}

/// z's gradient for one element. Without normalisation, `norm` is 1 and `along_y` is 0; with it,
/// `along_y` is the dot product of the row of y and its gradient.
template <typename Real>
HOPVEC_HOST_DEVICE Real epilogue_gradient(Activation activation, Real y, Real y_gradient, Real norm,
                                          Real along_y) {
  const Real tangent = norm > kLeastNorm ? y_gradient - y * along_y : y_gradient;
  return tangent * (1 / norm) * activation_slope(activation, y * norm);
}

struct ActivateArgs {
  Epilogue epilogue;
  MatrixView<float> z;
  const float* bias = nullptr;  ///< Optional.
  float* norms = nullptr;       ///< Optional.
};

struct ActivateBackwardArgs {
  Epilogue epilogue;
  MatrixView<const float> y;
  const float* norms = nullptr;  ///< Given if the epilogue normalises.
  MatrixView<const float> y_gradient;
  MatrixView<float> z_gradient;
  float* bias_gradient = nullptr;  ///< Optional.
};

struct ActivateChangeArgs {
  Activation activation = Activation::Identity;
  MatrixView<const float> z;
  MatrixView<float> y;
  MatrixView<float> change;
};

template <typename Real>
HOPVEC_HOST_DEVICE void change_element(const ActivateChangeArgs& args, std::int64_t row,
                                       std::int64_t col) {
  const auto result = static_cast<float>(activated<Real>(args.activation, args.z.row(row)[col]));
  args.change.row(row)[col] = result - args.y.row(row)[col];
  args.y.row(row)[col] = result;
}

struct LongestRowArgs {
  MatrixView<const float> x;
  float* length = nullptr;
};

}  // namespace hopvec::kernels

#include "kernels/common/activate.hpp"

#include <algorithm>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::activate(const ActivateArgs& args) {
  std::vector<double> row(args.z.cols);
  for (std::int64_t r = 0; r < args.z.rows; ++r) {
    double squares = 0;
    for (std::int64_t c = 0; c < args.z.cols; ++c) {
      const double bias = args.bias == nullptr ? 0 : args.bias[c];
      row[c] = activated(args.epilogue.activation, args.z.row(r)[c] + bias);
      squares += row[c] * row[c];
    }
    const double norm =
        args.epilogue.normalize ? std::max<double>(std::sqrt(squares), kLeastNorm) : 1;
    for (std::int64_t c = 0; c < args.z.cols; ++c) {
      args.z.row(r)[c] = static_cast<float>(row[c] / norm);
    }
    if (args.norms != nullptr) args.norms[r] = static_cast<float>(norm);
  }
}

void ReferenceBackend::activate_backward(const ActivateBackwardArgs& args) {
  std::vector<double> bias_gradient(args.y.cols);
  for (std::int64_t r = 0; r < args.y.rows; ++r) {
    const float* y = args.y.row(r);
    const float* y_gradient = args.y_gradient.row(r);
    double norm = 1;
    double along_y = 0;
    if (args.epilogue.normalize) {
      norm = args.norms[r];
      for (std::int64_t c = 0; c < args.y.cols; ++c) along_y += double{y[c]} * y_gradient[c];
    }
    for (std::int64_t c = 0; c < args.y.cols; ++c) {
      const auto slope =
          epilogue_gradient<double>(args.epilogue.activation, y[c], y_gradient[c], norm, along_y);
      args.z_gradient.row(r)[c] = static_cast<float>(slope);
      bias_gradient[c] += slope;
    }
  }
  if (args.bias_gradient != nullptr) std::ranges::copy(bias_gradient, args.bias_gradient);
}

void ReferenceBackend::activate_change(const ActivateChangeArgs& args) {
  for (std::int64_t r = 0; r < args.z.rows; ++r) {
    for (std::int64_t c = 0; c < args.z.cols; ++c) change_element<double>(args, r, c);
  }
}

void ReferenceBackend::longest_row(const LongestRowArgs& args) {
  *args.length = 0;
  for (std::int64_t r = 0; r < args.x.rows; ++r) {
    const float* x = args.x.row(r);
    double squares = 0;
    for (std::int64_t c = 0; c < args.x.cols; ++c) squares += double{x[c]} * x[c];
    const auto length = static_cast<float>(std::sqrt(squares));
    if (length > *args.length || std::isnan(length)) *args.length = length;
  }
}

}  // namespace hopvec::kernels

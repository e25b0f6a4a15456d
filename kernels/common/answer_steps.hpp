// What a row of logits says. With `multi_label` each class is a question of its own.
#pragma once

#include <cmath>
#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// The first, on a tie.
HOPVEC_HOST_DEVICE NodeId largest_logit(MatrixView<const float> logits, std::int64_t row) {
  NodeId best = 0;
  for (NodeId col = 1; col < logits.cols; ++col) {
    if (logits.row(row)[col] > logits.row(row)[best]) best = col;
  }
  return best;
}

/// `out` has a mark for each class, or else one column for the class.
struct ChooseClasses {
  std::int64_t items;
  MatrixView<const float> logits;
  bool multi_label;
  MatrixView<std::int32_t> out;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const NodeId best = largest_logit(logits, row);
    if (out.cols != logits.cols) {
      *out.row(row) = best;
      return;
    }
    for (NodeId col = 0; col < logits.cols; ++col) {
      out.row(row)[col] = (multi_label ? logits.row(row)[col] > 0 : col == best) ? 1 : 0;
    }
  }
};

/// `out` may be the logits.
struct WeighClasses {
  std::int64_t items;
  MatrixView<const float> logits;
  bool multi_label;
  MatrixView<float> out;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const float* from = logits.row(row);
    float* to = out.row(row);
    if (multi_label) {
      for (NodeId col = 0; col < logits.cols; ++col) to[col] = sigmoid(from[col]);
      return;
    }
    const float largest = from[largest_logit(logits, row)];
    double sum = 0;
    for (NodeId col = 0; col < logits.cols; ++col) sum += to[col] = std::exp(from[col] - largest);
    for (NodeId col = 0; col < logits.cols; ++col) to[col] = static_cast<float>(to[col] / sum);
  }
};

/// Brings a regression's one logit back to the unit of its targets.
struct RestoreTargets {
  std::int64_t items;
  MatrixView<const float> logits;
  double mean;
  double spread;
  MatrixView<double> out;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    *out.row(row) = mean + spread * *logits.row(row);
  }
};

}  // namespace hopvec::kernels

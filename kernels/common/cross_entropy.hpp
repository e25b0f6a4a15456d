#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "hopvec/ops/cross_entropy.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// Softmax if there are labels, and otherwise sigmoid or squared. The gradient is already zero.
struct CrossEntropyArgs {
  MatrixView<const float> logits;
  const std::int32_t* labels = nullptr;
  MatrixView<const float> targets;
  Span<const NodeId> rows;
  MatrixView<float> gradient;  ///< Optional.
  double* totals = nullptr;    ///< Optional.
  bool squared = false;
};

using ClassificationTotals = std::array<double, kTotalCount>;

HOPVEC_HOST_DEVICE bool is_scored(const CrossEntropyArgs& args, NodeId row) {
  return in_range(row, args.logits.rows) &&
         (args.labels == nullptr || in_range(args.labels[row], args.logits.cols));
}

template <typename Real>
void score_softmax_row(const CrossEntropyArgs& args, NodeId row, ClassificationTotals& totals) {
  const float* logits = args.logits.row(row);
  const std::int64_t classes = args.logits.cols;
  const std::int64_t predicted = std::max_element(logits, logits + classes) - logits;
  const Real largest = logits[predicted];
  Real sum = 0;
  for (std::int64_t c = 0; c < classes; ++c) sum += std::exp(logits[c] - largest);
  totals[kTotalLoss] += std::log(sum) + (largest - logits[args.labels[row]]);
  totals[kTotalHits] += predicted == args.labels[row];
  totals[kTotalPredicted] += 1;
  totals[kTotalActual] += 1;
  if (args.gradient.empty()) return;
  for (std::int64_t c = 0; c < classes; ++c) {
    const Real slope = std::exp(logits[c] - largest) / sum - (c == args.labels[row]);
    args.gradient.row(row)[c] = static_cast<float>(slope / args.rows.size);
  }
}

template <typename Real>
HOPVEC_HOST_DEVICE void score_element(const CrossEntropyArgs& args, NodeId row, std::int64_t col,
                                      ClassificationTotals& totals) {
  const Real logit = args.logits.row(row)[col];
  const Real target = args.targets.row(row)[col];
  if (args.squared) {
    const Real error = logit - target;
    totals[kTotalLoss] += error * error;
    if (args.gradient.empty()) return;
    args.gradient.row(row)[col] = static_cast<float>(2 * error / args.rows.size);
    return;
  }
  const bool predicted = logit > 0;
  const bool actual = 2 * target > 1;
  totals[kTotalLoss] += softplus(logit) - target * logit;
  totals[kTotalHits] += predicted && actual;
  totals[kTotalPredicted] += predicted;
  totals[kTotalActual] += actual;
  if (args.gradient.empty()) return;
  args.gradient.row(row)[col] = static_cast<float>((sigmoid(logit) - target) / args.rows.size);
}

/// Scores the listed rows from `first` to `last` on the host.
template <typename Real>
ClassificationTotals score_rows(const CrossEntropyArgs& args, std::int64_t first,
                                std::int64_t last) {
  ClassificationTotals totals{};
  for (std::int64_t i = first; i < last; ++i) {
    const NodeId row = args.rows.data[i];
    if (!is_scored(args, row)) continue;
    if (args.labels != nullptr) {
      score_softmax_row<Real>(args, row, totals);
      continue;
    }
    for (std::int64_t c = 0; c < args.logits.cols; ++c) {
      score_element<Real>(args, row, c, totals);
    }
  }
  return totals;
}

}  // namespace hopvec::kernels

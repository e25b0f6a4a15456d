// Losses against labels, over chosen rows of a matrix of logits (n x classes). All are
// deterministic. `rows` holds distinct rows; one out of range is skipped.
//
// `gradient` (n x classes) is optional and receives the gradient of the total loss over rows.size,
// with zeros in every other row. `totals` (kTotalCount) is optional and is overwritten.
#pragma once

#include <cstdint>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Positions in `totals`. Accuracy, or micro-F1, is 2 * hits / (predicted + actual).
enum ClassificationTotal { kTotalLoss, kTotalHits, kTotalPredicted, kTotalActual, kTotalCount };

/// labels (n): each row's class; a row whose label is out of range is skipped. The prediction is
/// the first largest logit.
HOPVEC_API void softmax_cross_entropy(Context& context, MatrixView<const float> logits,
                                      Span<const std::int32_t> labels, Span<const NodeId> rows,
                                      MatrixView<float> gradient, Span<double> totals);

/// targets (n x classes): each in [0, 1]. A row's loss is the sum over its classes. Each class with
/// a positive logit is predicted, and each with a target above one half is actual.
HOPVEC_API void sigmoid_cross_entropy(Context& context, MatrixView<const float> logits,
                                      MatrixView<const float> targets, Span<const NodeId> rows,
                                      MatrixView<float> gradient, Span<double> totals);

/// A row's loss is the sum of (estimates - targets)^2 over its columns. The other totals are 0.
HOPVEC_API void squared_error(Context& context, MatrixView<const float> estimates,
                              MatrixView<const float> targets, Span<const NodeId> rows,
                              MatrixView<float> gradient, Span<double> totals);

}  // namespace hopvec

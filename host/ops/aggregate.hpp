#pragma once

#include "hopvec/ops/aggregate.hpp"

namespace hopvec {

/// aggregate(), reading `weights` in place of the plan's: one for each entry, in the order that the
/// plan was given. Not for Reduce::Gcn, which adds entries.
void aggregate_reweighted(Context& context, const AggregationPlan& plan, Span<const float> weights,
                          MatrixView<const float> x, MatrixView<float> out,
                          const AggregateOptions& options = {});

}  // namespace hopvec

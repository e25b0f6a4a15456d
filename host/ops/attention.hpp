// As the public operations, for a sampled block. Dropout is keyed by `nodes`, those of its columns.
#pragma once

#include "hopvec/ops/attention.hpp"

namespace hopvec {

void attention(Context& context, const AggregationPlan& plan, const AttentionInputs& inputs,
               const AttentionResults& results, const AttentionOptions& options,
               Span<const NodeId> nodes);

void attention_backward(Context& context, const AggregationPlan& plan,
                        const AttentionInputs& inputs, const AttentionTape& tape,
                        const AttentionGradients& gradients, const AttentionOptions& options,
                        Span<const NodeId> nodes);

}  // namespace hopvec

#pragma once

#include <cstdint>

#include "hopvec/ops/layer.hpp"
#include "host/runtime/op_call.hpp"
#include "kernels/common/layer.hpp"

namespace hopvec {

/// Whether multiplying all `cols` neighbours first moves fewer floats than aggregating first does,
/// given what is fused.
bool transform_first_moves_less(const kernels::FusedLayerShape& shape, std::int64_t cols,
                                kernels::Fusion fusion);

/// For a caller that must shape a tape before it knows the graph, as a compiler does: whether to
/// aggregate first, in either of the two ways.
inline bool keeps_aggregate(bool is_max, std::int64_t width, std::int64_t out_width) {
  return is_max || out_width >= width;
}

/// Never Auto. Throws Error if the options ask for a strategy that cannot run.
LayerStrategy choose_strategy(const OpCall& call, const AggregationPlan& plan,
                              const kernels::FusedLayerShape& shape, const LayerOptions& options);

}  // namespace hopvec

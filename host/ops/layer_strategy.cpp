#include "host/ops/layer_strategy.hpp"

#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {

using kernels::FusedLayerShape;
using kernels::Fusion;

bool transform_first_moves_less(const FusedLayerShape& shape, std::int64_t cols, Fusion fusion) {
  const auto floats = [](std::int64_t rows, std::int64_t width) {
    return static_cast<double>(rows) * static_cast<double>(width);
  };
  // A gathered row costs whole cache lines, however narrow it is.
  const auto gathered = [&](std::int64_t width) {
    return floats(shape.entries, kernels::round_up(width, 16));
  };
  const double epilogue_pass = floats(2 * shape.rows, shape.out_width);
  const double transform_first = floats(cols, shape.neighbor_width + shape.out_width) +
                                 gathered(shape.out_width) + epilogue_pass;
  double aggregate_first = gathered(shape.neighbor_width);
  if (fusion < Fusion::Worthwhile) aggregate_first += floats(2 * shape.rows, shape.neighbor_width);
  if (fusion < Fusion::AfterGather) aggregate_first += epilogue_pass;
  return transform_first < aggregate_first;
}

LayerStrategy choose_strategy(const OpCall& call, const AggregationPlan& plan,
                              const FusedLayerShape& shape, const LayerOptions& options) {
  const Fusion fusion = call.backend().fusion(shape);
  const bool linear = plan.reduce() != Reduce::Max;
  const bool differentiable = !options.backward || data_of(plan).options.backward;
  if (options.strategy == LayerStrategy::Fused) {
    call.require(fusion != Fusion::Impossible,
                 "weights of {} x {} are too large for LayerStrategy::Fused on this device",
                 shape.depth(), shape.out_width);
  } else if (options.strategy == LayerStrategy::TransformFirst) {
    call.require(linear, "LayerStrategy::TransformFirst is not for Reduce::Max");
    call.require(differentiable,
                 "the backward pass of LayerStrategy::TransformFirst needs a plan made with "
                 "backward = true");
  }
  if (options.strategy != LayerStrategy::Auto) return options.strategy;
  // Bands save more on the gather of long rows than fusion saves on the passes after it.
  const ColumnBands* bands = data_of(plan).forward.bands;
  const bool banded = bands != nullptr && bands->view().has_long_rows &&
                      bands->view().suit(shape.neighbor_width, sizeof(float));
  // The fused kernel reads the columns where they lie, and a rank has only its own.
  const Fusion used = banded || data_of(plan).split ? Fusion::Possible : fusion;
  if (linear && differentiable && transform_first_moves_less(shape, plan.cols(), used)) {
    return LayerStrategy::TransformFirst;
  }
  return used == Fusion::Worthwhile ? LayerStrategy::Fused : LayerStrategy::AggregateFirst;
}

}  // namespace hopvec

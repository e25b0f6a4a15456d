// One aggregating layer as a stage.
#pragma once

#include <memory>
#include <optional>

#include "hopvec/ops/layer.hpp"
#include "host/model/input.hpp"
#include "host/model/parameters.hpp"

namespace hopvec {

struct LayerSetup {
  AggregationPlan plan;
  LayerOptions options;
  LayerParameters parameters;
  LayerParameters pool = {};  ///< For Aggregator::MaxPool.
  /// For a first stage: aggregated in place of the input, which then holds only the plan's rows.
  std::optional<StoredView> neighbors = {};
  /// For Aggregator::Attention: a row for each head's query, and then for each head's key.
  Parameter scores = {};
  bool drops_coefficients = false;  ///< Of attention, at the rate of the input.
  InputDropout dropout = {};

  [[nodiscard]] bool attends() const { return !scores.value.empty(); }
};

/// The plan's rows are the first rows of the input.
std::unique_ptr<Stage> make_layer_stage(Context& context, const LayerSetup& setup,
                                        std::unique_ptr<DenseInput> input);

/// A first stage with any input and a linear aggregator. It multiplies by the weights before it
/// aggregates.
std::unique_ptr<Stage> make_transform_first_stage(Context& context, const LayerSetup& setup,
                                                  std::unique_ptr<StageInput> input);

}  // namespace hopvec

#pragma once

#include <memory>

#include "host/model/layer_stage.hpp"

namespace hopvec {

/// A layer whose neighbours are transformed first, and then summed under GAT's attention. `x` has a
/// row for each of the plan's columns, which start with its rows.
std::unique_ptr<Stage> make_attention_stage(Context& context, const LayerSetup& setup,
                                            std::unique_ptr<StageInput> x);

}  // namespace hopvec

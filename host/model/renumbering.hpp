// Inside a network on a whole graph, each community's nodes can be numbered side by side.
#pragma once

#include <memory>

#include "host/model/encoders.hpp"

namespace hopvec {

/// For the setup's graph. If it has communities and the setup allows it, the plan is in another
/// numbering, which the network is given. It must have no stages yet.
AggregationPlan whole_graph_plan(const NetworkSetup& setup, Reduce reduce, Network& network);

/// Brings the network's outputs back into the caller's numbering.
std::unique_ptr<Stage> make_restoring_stage(Context& context, const Network& network);

}  // namespace hopvec

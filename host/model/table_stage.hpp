// First stages, which read a learnt vector for each node.
#pragma once

#include <memory>

#include "host/model/encoders.hpp"

namespace hopvec {

/// The table's rows for the plan's columns. Those are `nodes` in a batch, and otherwise all.
std::unique_ptr<Stage> make_table_stage(Context& context, Parameter table, AggregationPlan plan,
                                        Span<const NodeId> nodes);

/// The table and LookupEncoder::rounds of its neighbours' sums. The graph is undirected.
std::unique_ptr<Stage> make_propagation_stage(const NetworkSetup& setup);

}  // namespace hopvec

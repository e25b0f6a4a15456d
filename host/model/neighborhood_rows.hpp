// The rows that a NeighborhoodEncoder reads. Their columns are the training nodes, which are the
// graph's first nodes.
#pragma once

#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/graph.hpp"
#include "host/model/model_data.hpp"

namespace hopvec {

/// Each node's share of the weight of all incoming edges.
std::vector<float> visit_shares(const Graph& graph);

/// With weights, and scaled so that each row's largest is 1. The same at any thread count.
Csr neighborhood_rows(const Context& context, const Architecture& architecture, const Graph& graph);

}  // namespace hopvec

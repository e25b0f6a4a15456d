// Methods read a graph's weights as multiples of a typical one, so their unit does not matter.
#pragma once

#include "hopvec/graph.hpp"

namespace hopvec {

/// The mean magnitude of the weights that are not 0, where the heaviest 1% count only as much as
/// the next. It is 1 without weights. Throws Error if every weight is 0.
double weight_unit(const Graph& graph);

/// With each weight divided by `unit`; none becomes 0 by it. The two graphs share their edges.
Graph in_unit(const Graph& graph, double unit);

}  // namespace hopvec

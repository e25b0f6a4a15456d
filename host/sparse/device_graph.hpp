#pragma once

#include "hopvec/graph.hpp"

namespace hopvec {

/// Graph's constructor for edges without weights on the context's device, whichever that is.
Graph sorted_on_device(Context& context, const EdgeArrays& edges);

/// Graph::incoming(), but on the context's device if the graph lies there.
CsrView incoming_for(const Context& context, const Graph& graph);

}  // namespace hopvec

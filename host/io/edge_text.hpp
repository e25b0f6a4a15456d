// Graphs as delimited text.
#pragma once

#include "host/io/graph.hpp"

namespace hopvec::io {

NamedEdges read_edge_list(Input& input, const GraphOptions& options);
NamedEdges read_adjacency_list(Input& input, const GraphOptions& options);

/// Turns the keys that `edges` holds into node ids, and names the nodes.
void resolve_keys(NameCollector& names, NamedEdges& edges);

}  // namespace hopvec::io

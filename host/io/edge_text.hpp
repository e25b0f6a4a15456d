// Graphs as delimited text.
#pragma once

#include "host/io/graph.hpp"

namespace hopvec::io {

NamedEdges read_edge_list(Input& input, const GraphOptions& options);
NamedEdges read_adjacency_list(Input& input, const GraphOptions& options);

/// The edges that one thread reads from a part of a file.
struct EdgePart {
  KeyList sources;
  KeyList targets;
  std::vector<float> weights;

  void clear();
  /// See append() for `growth`.
  void append_to(EdgeList& list, NameCollector& names, double growth);
};

/// Turns the keys that `edges` holds into node ids, and names the nodes.
void resolve_keys(NameCollector& names, NamedEdges& edges);

}  // namespace hopvec::io

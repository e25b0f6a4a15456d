#pragma once

#include <vector>

#include "hopvec/graph.hpp"

namespace hopvec {

/// An undirected graph in which twins, nodes with the same neighbours at the same weights, are set
/// apart. Swapping two twins changes nothing, so whatever holds for one holds for the other.
struct TwinOrder {
  /// Renumbered: first one node of each set of twins, by falling degree, and then the others.
  Graph graph;
  NodeId distinct = 0;
  std::vector<NodeId> first_twin;  ///< For each node as it was numbered. All are below `distinct`.
};

/// Leaves out edges of weight 0. Opposite edges of a directed graph become one, the heavier.
TwinOrder order_by_twins(const Graph& graph);

}  // namespace hopvec

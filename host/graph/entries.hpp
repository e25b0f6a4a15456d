// Loops over sparse rows and graphs on the host. A missing weight is 1.
#pragma once

#include <cstdint>
#include <vector>

#include "host/graph/csr.hpp"

namespace hopvec {

/// Calls visit(column, weight) for one row's entries.
template <typename Visit>
void for_each_entry(const CsrView& rows, std::int64_t row, const Visit& visit) {
  for (std::int64_t e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e) {
    visit(rows.indices[e], weight_at(rows, e));
  }
}

/// Calls visit(row, column, weight) for all entries, in order.
template <typename Visit>
void for_each_entry(const CsrView& rows, const Visit& visit) {
  for (NodeId row = 0; row < rows.rows; ++row) {
    for_each_entry(rows, row, [&](NodeId column, float weight) { visit(row, column, weight); });
  }
}

/// Calls visit(source, target, weight) once for each edge.
template <typename Visit>
void for_each_edge(const Graph& graph, const Visit& visit) {
  for_each_entry(graph.outgoing(), [&, all = graph.directed()](NodeId a, NodeId b, float weight) {
    if (all || a <= b) visit(a, b, weight);
  });
}

/// Calls visit(neighbour, weight) for the node's edges of either direction, unless they weigh 0.
template <typename Visit>
void for_each_neighbor(const Graph& graph, NodeId node, const Visit& visit) {
  const auto if_joined = [&](NodeId other, float weight) {
    if (weight != 0) visit(other, weight);
  };
  for_each_entry(graph.outgoing(), node, if_joined);
  if (graph.directed()) for_each_entry(graph.incoming(), node, if_joined);
}

inline std::vector<double> row_totals(const CsrView& rows) {
  std::vector<double> totals(rows.rows);
  for_each_entry(rows, [&](NodeId row, NodeId, float weight) { totals[row] += weight; });
  return totals;
}

}  // namespace hopvec

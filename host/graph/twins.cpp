#include "host/graph/twins.hpp"

#include <algorithm>
#include <compare>
#include <numeric>

#include "host/graph/csr.hpp"

namespace hopvec {
namespace {

Graph undirected_copy(const Graph& graph, const std::vector<NodeId>& names) {
  const CsrView rows = graph.outgoing();
  EdgeList edges{.nodes = graph.nodes()};
  for (NodeId v = 0; v < graph.nodes(); ++v) {
    for (std::int64_t entry = rows.offsets[v]; entry < rows.offsets[v + 1]; ++entry) {
      const NodeId u = rows.indices[entry];
      if (weight_at(rows, entry) == 0 || (!graph.directed() && u < v)) continue;
      edges.sources.push_back(names[v]);
      edges.targets.push_back(names[u]);
      if (graph.weighted()) edges.weights.push_back(rows.weights[entry]);
    }
  }
  return Graph(edges);
}

/// The longer row is the lesser.
std::partial_ordering compare_rows(CsrView rows, NodeId a, NodeId b) {
  std::partial_ordering order = row_length(rows, b) <=> row_length(rows, a);
  for (std::int64_t i = 0; std::is_eq(order) && i < row_length(rows, a); ++i) {
    const std::int64_t left = rows.offsets[a] + i;
    const std::int64_t right = rows.offsets[b] + i;
    order = rows.indices[left] <=> rows.indices[right];
    if (std::is_eq(order)) order = weight_at(rows, left) <=> weight_at(rows, right);
  }
  return order;
}

}  // namespace

TwinOrder order_by_twins(const Graph& graph) {
  std::vector<NodeId> order(graph.nodes());
  std::iota(order.begin(), order.end(), 0);
  const Graph undirected = undirected_copy(graph, order);
  const CsrView rows = undirected.outgoing();
  std::ranges::stable_sort(
      order, [&](NodeId a, NodeId b) { return std::is_lt(compare_rows(rows, a, b)); });

  std::vector<NodeId> names(order.size());
  std::vector<NodeId> first_twin(order.size());
  NodeId distinct = 0;
  NodeId rest = graph.nodes();
  for (std::size_t i = 0; i < order.size(); ++i) {
    const bool repeats = i > 0 && std::is_eq(compare_rows(rows, order[i - 1], order[i]));
    names[order[i]] = repeats ? --rest : distinct++;
    first_twin[order[i]] = distinct - 1;
  }
  return {undirected_copy(undirected, names), distinct, std::move(first_twin)};
}

}  // namespace hopvec

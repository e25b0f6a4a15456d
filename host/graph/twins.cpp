#include "host/graph/twins.hpp"

#include <algorithm>
#include <compare>
#include <numeric>

#include "host/graph/entries.hpp"

namespace hopvec {
namespace {

Graph undirected_copy(const Graph& graph, const std::vector<NodeId>& names) {
  EdgeList edges{.nodes = graph.nodes()};
  for_each_edge(graph, [&](NodeId source, NodeId target, float weight) {
    if (weight == 0) return;
    edges.sources.push_back(names[source]);
    edges.targets.push_back(names[target]);
    if (graph.weighted()) edges.weights.push_back(weight);
  });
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

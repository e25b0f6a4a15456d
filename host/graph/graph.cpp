#include "hopvec/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/graph/csr.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

struct Graph::Data {
  Csr outgoing;
  Csr incoming;  ///< Unused if undirected.
  bool directed = false;
  bool weighted = false;
  std::int64_t self_loops = 0;
};

namespace {

void check_edges(const EdgeList& edges) {
  require(edges.nodes >= 0, "the graph has {} nodes", edges.nodes);
  require(edges.sources.size() == edges.targets.size(), "the graph has {} sources but {} targets",
          edges.sources.size(), edges.targets.size());
  require(edges.weights.empty() || edges.weights.size() == edges.sources.size(),
          "the graph has {} edges but {} weights", edges.sources.size(), edges.weights.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    for (const NodeId node : {edges.sources[edge], edges.targets[edge]}) {
      if (node < 0 || node >= edges.nodes) {
        fail("edge {} names node {}, but the graph has {} nodes", edge, node, edges.nodes);
      }
    }
    if (!edges.weights.empty() && !std::isfinite(edges.weights[edge])) {
      fail("edge {} has the weight {}; it must be finite", edge, edges.weights[edge]);
    }
  }
}

template <typename Visit>
void for_each_arc(const EdgeList& edges, const Visit& visit) {
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const NodeId source = edges.sources[edge];
    const NodeId target = edges.targets[edge];
    visit(source, target, edge);
    if (!edges.directed && source != target) visit(target, source, edge);
  }
}

/// Rows are unsorted and hold repeats.
Csr group_by_target(const EdgeList& edges) {
  Csr csr{edges.nodes, edges.nodes, std::vector<std::int64_t>(std::int64_t{edges.nodes} + 1)};
  for_each_arc(edges, [&](NodeId, NodeId target, std::size_t) { ++csr.offsets[target + 1]; });
  std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
  csr.indices.resize(csr.offsets.back());
  csr.weights.resize(edges.weights.empty() ? 0 : csr.offsets.back());
  std::vector<std::int64_t> next(csr.offsets.begin(), csr.offsets.end() - 1);
  for_each_arc(edges, [&](NodeId source, NodeId target, std::size_t edge) {
    const std::int64_t place = next[target]++;
    csr.indices[place] = source;
    if (!edges.weights.empty()) csr.weights[place] = edges.weights[edge];
  });
  return csr;
}

/// The largest weight wins: that is the same in any order, and a file that lists each edge in both
/// directions gives the same graph as one that lists it once.
void merge_repeats(Csr& sorted) {
  const bool weighted = !sorted.weights.empty();
  std::int64_t kept = 0;
  std::int64_t entry = 0;
  for (std::int64_t row = 0; row < sorted.rows; ++row) {
    const std::int64_t row_start = kept;
    for (; entry < sorted.offsets[row + 1]; ++entry) {
      if (kept == row_start || sorted.indices[kept - 1] != sorted.indices[entry]) {
        sorted.indices[kept] = sorted.indices[entry];
        if (weighted) sorted.weights[kept] = sorted.weights[entry];
        ++kept;
      } else if (weighted) {
        sorted.weights[kept - 1] = std::max(sorted.weights[kept - 1], sorted.weights[entry]);
      }
    }
    sorted.offsets[row + 1] = kept;
  }
  sorted.indices.resize(kept);
  sorted.weights.resize(weighted ? kept : 0);
}

std::int64_t count_self_loops(CsrView sorted) {
  std::int64_t loops = 0;
  for (std::int64_t row = 0; row < sorted.rows; ++row) {
    loops += std::binary_search(sorted.indices + sorted.offsets[row],
                                sorted.indices + sorted.offsets[row + 1], row);
  }
  return loops;
}

}  // namespace

Graph::Graph(const EdgeList& edges) {
  check_edges(edges);
  auto data = std::make_shared<Data>();
  data->directed = edges.directed;
  data->weighted = !edges.weights.empty();
  data->outgoing = transpose(group_by_target(edges).view());
  merge_repeats(data->outgoing);
  if (edges.directed) data->incoming = transpose(data->outgoing.view());
  data->self_loops = count_self_loops(data->outgoing.view());
  data_ = std::move(data);
}

NodeId Graph::nodes() const {
  return static_cast<NodeId>(data_->outgoing.rows);
}

std::int64_t Graph::edges() const {
  const std::int64_t entries = std::ssize(data_->outgoing.indices);
  return data_->directed ? entries : (entries + data_->self_loops) / 2;
}

std::int64_t Graph::self_loops() const {
  return data_->self_loops;
}

bool Graph::directed() const {
  return data_->directed;
}

bool Graph::weighted() const {
  return data_->weighted;
}

CsrView Graph::outgoing() const {
  return data_->outgoing.view();
}

CsrView Graph::incoming() const {
  return (data_->directed ? data_->incoming : data_->outgoing).view();
}

}  // namespace hopvec

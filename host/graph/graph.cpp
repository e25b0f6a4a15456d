#include "hopvec/graph.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "host/graph/sorted_rows.hpp"
#include "host/runtime/pieces.hpp"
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
  for_each_item(std::ssize(edges.sources), [&](std::int64_t edge) {
    for (const NodeId node : {edges.sources[edge], edges.targets[edge]}) {
      if (node < 0 || node >= edges.nodes) {
        fail("edge {} names node {}, but the graph has {} nodes", edge, node, edges.nodes);
      }
    }
    if (!edges.weights.empty() && !std::isfinite(edges.weights[edge])) {
      fail("edge {} has the weight {}; it must be finite", edge, edges.weights[edge]);
    }
  });
}

std::int64_t count_self_loops(CsrView sorted) {
  constexpr std::int64_t kRowsInPiece = 1 << 17;
  std::atomic<std::int64_t> loops = 0;
  for_each_piece(sorted.rows, kRowsInPiece, [&](std::int64_t first, std::int64_t last) {
    std::int64_t found = 0;
    for (std::int64_t row = first; row < last; ++row) {
      found += std::binary_search(sorted.indices + sorted.offsets[row],
                                  sorted.indices + sorted.offsets[row + 1], row);
    }
    loops += found;
  });
  return loops;
}

}  // namespace

Graph::Graph(const EdgeList& edges) {
  check_edges(edges);
  auto data = std::make_shared<Data>();
  data->directed = edges.directed;
  data->weighted = !edges.weights.empty();
  data->outgoing = sorted_rows(edges);
  if (edges.directed) data->incoming = sorted_incoming_rows(edges);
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

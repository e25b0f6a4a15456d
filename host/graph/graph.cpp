#include "hopvec/graph.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/graph/graph_data.hpp"
#include "host/graph/sorted_rows.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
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

CsrView weighed(const Csr& rows, CsrView lent, const std::vector<float>& weights) {
  CsrView view = lent.offsets == nullptr ? rows.view() : lent;
  if (!weights.empty()) view.weights = weights.data();
  return view;
}

const Graph::Data::Edges& on_host(const Graph::Data::Edges& edges) {
  if (!edges.placed) return edges;
  std::call_once(edges.fetched, [&edges, &placed = *edges.placed] {
    // Any thread may ask, while the first context is at work.
    const auto sibling = backend_of(placed.context).sibling();
    Context context = sibling ? ContextAccess::wrap(sibling) : placed.context;
    Csr incoming{edges.nodes, edges.nodes, to_host(context, placed.offsets.view()),
                 to_host(context, placed.indices.view())};
    if (edges.directed) edges.outgoing = transpose(incoming.view());
    (edges.directed ? edges.incoming : edges.outgoing) = std::move(incoming);
  });
  return edges;
}

}  // namespace

Graph::Graph(const EdgeList& edges) {
  check_edges(edges);
  auto own = std::make_shared<Data::Edges>();
  own->directed = edges.directed;
  // The largest weight is the same in any order, and a file that lists each edge in both directions
  // gives the same graph as one that lists it once.
  const auto rows = [&](const std::vector<NodeId>& from, const std::vector<NodeId>& to) {
    return sorted_rows({edges.nodes, edges.nodes, from, to, edges.weights, !edges.directed},
                       Repeats::KeepLargest);
  };
  own->outgoing = rows(edges.sources, edges.targets);
  if (edges.directed) own->incoming = rows(edges.targets, edges.sources);
  own->nodes = edges.nodes;
  own->entries = std::ssize(own->outgoing.indices);
  own->self_loops = count_self_loops(own->outgoing.view());
  data_ = std::make_shared<Data>(Data{own, std::exchange(own->outgoing.weights, {}),
                                      std::exchange(own->incoming.weights, {})});
}

Graph lent_graph(CsrView outgoing, std::optional<CsrView> incoming, std::int64_t self_loops,
                 std::vector<std::shared_ptr<const void>> lenders) {
  auto own = std::make_shared<Graph::Data::Edges>();
  own->nodes = static_cast<NodeId>(outgoing.rows);
  own->entries = outgoing.entries;
  own->directed = incoming.has_value();
  own->self_loops = self_loops;
  own->lent_outgoing = outgoing;
  own->lent_incoming = incoming.value_or(CsrView{});
  own->lenders = std::move(lenders);
  return Access::wrap<Graph>({own});
}

NodeId Graph::nodes() const {
  return data_->edges->nodes;
}

std::int64_t Graph::edges() const {
  const std::int64_t entries = data_->edges->entries;
  return directed() ? entries : (entries + self_loops()) / 2;
}

std::int64_t Graph::self_loops() const {
  return data_->edges->self_loops;
}

bool Graph::directed() const {
  return data_->edges->directed;
}

bool Graph::weighted() const {
  return !data_->outgoing_weights.empty() || data_->edges->lent_outgoing.weights != nullptr;
}

CsrView Graph::outgoing() const {
  return weighed(on_host(*data_->edges).outgoing, data_->edges->lent_outgoing,
                 data_->outgoing_weights);
}

CsrView Graph::incoming() const {
  return directed() ? weighed(on_host(*data_->edges).incoming, data_->edges->lent_incoming,
                              data_->incoming_weights)
                    : outgoing();
}

}  // namespace hopvec

#include "host/sparse/device_graph.hpp"

#include <algorithm>
#include <bit>

#include "host/graph/csr.hpp"
#include "host/graph/graph_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using namespace kernels;

constexpr std::int64_t kMostSortedEdges = (1 << 30) - 1;

Device device_of(const IndexSpan& indices) {
  return std::visit([](auto typed) { return typed.device; }, indices);
}

AnyIndices any_indices(const IndexSpan& indices) {
  return {std::visit([](auto typed) -> const void* { return typed.data; }, indices),
          indices.index() == 1};
}

void check_node(std::int64_t edge, std::int64_t node, NodeId nodes) {
  if (node >= 0 && node < nodes) return;
  fail("edge {} names node {}, but the graph has {} nodes", edge, node, nodes);
}

std::vector<NodeId> ends_on_host(Context& context, const IndexSpan& ends, NodeId nodes) {
  const auto fetch = [&](auto typed) {
    const auto given = to_host(context, typed);
    for (std::int64_t edge = 0; edge < typed.size; ++edge) check_node(edge, given[edge], nodes);
    return std::vector<NodeId>(given.begin(), given.end());
  };
  return std::visit(fetch, ends);
}

Graph graph_of(Context& context, const EdgeArrays& edges) {
  const std::int64_t count = size_of(edges.sources);
  require(edges.nodes >= 0, "the graph has {} nodes", edges.nodes);
  require(count >= 0 && count == size_of(edges.targets), "the graph has {} sources but {} targets",
          count, size_of(edges.targets));
  if (device_of(edges.sources).kind == DeviceKind::Cuda &&
      device_of(edges.sources) == device_of(edges.targets) && edges.weights.empty() && count > 0 &&
      count <= kMostSortedEdges) {
    try {
      return sorted_on_device(context, edges);
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): the host sorts them instead.
    }
  }
  return Graph({edges.nodes, ends_on_host(context, edges.sources, edges.nodes),
                ends_on_host(context, edges.targets, edges.nodes), to_host(context, edges.weights),
                edges.directed});
}

}  // namespace

Graph::Graph(Context& context, const EdgeArrays& edges) : Graph(graph_of(context, edges)) {}

Graph sorted_on_device(Context& context, const EdgeArrays& edges) {
  const OpCall call(context, "Graph");
  for (const IndexSpan& ends : {edges.sources, edges.targets}) {
    std::visit([&](auto typed) { call.span("the edges", typed); }, ends);
  }
  const std::int64_t count = size_of(edges.sources);
  const std::int64_t arcs = edges.directed ? count : 2 * count;
  Buffer<GraphFindings> findings(context, 1);
  zero(context, findings.view());
  Buffer<std::uint32_t> from(context, arcs);
  Buffer<std::uint32_t> to(context, arcs);
  run_step(context, ListArcs{arcs, count, edges.nodes, any_indices(edges.sources),
                             any_indices(edges.targets), from.data(), to.data(), findings.data()});
  {
    Buffer<std::uint32_t> spare_from(context, arcs);
    Buffer<std::uint32_t> spare_to(context, arcs);
    const auto bits = static_cast<int>(std::bit_width<std::uint32_t>(edges.nodes | 1));
    run_step(context, SortPairs{arcs, bits, from.data(), to.data(), spare_from.data(),
                                spare_to.data(), false});
    run_step(context, SortPairs{arcs, bits, spare_to.data(), spare_from.data(), to.data(),
                                from.data(), false});
  }
  Buffer<std::uint64_t> new_before(context, arcs + 1);
  zero(context, new_before.view().subspan(0, 1));
  run_step(context,
           MarkNewArcs{arcs, from.data(), to.data(), new_before.data() + 1, findings.data()});
  accumulate_in_place(context, new_before.view());

  const GraphFindings found = to_host(context, findings.view()).front();
  if (found.bad_edge.found()) {
    const std::int64_t edge = found.bad_edge.place();
    for (const IndexSpan& ends : {edges.sources, edges.targets}) {
      std::visit([&](auto typed) { check_node(edge, value_at(context, typed, edge), edges.nodes); },
                 ends);
    }
  }
  const auto own = std::make_shared<Graph::Data::Edges>();
  own->nodes = edges.nodes;
  own->entries =
      static_cast<std::int64_t>(value_at<std::uint64_t>(context, new_before.view(), arcs));
  own->directed = edges.directed;
  own->self_loops = static_cast<std::int64_t>(found.self_loops);
  const std::int64_t offsets = std::int64_t{edges.nodes} + 1;
  PlacedRows& rows =
      own->placed.emplace(PlacedRows{context, {context, offsets}, {context, own->entries}});
  run_step(context, WriteNewArcs{std::max(arcs, offsets), arcs, edges.nodes, from.data(), to.data(),
                                 new_before.data(), rows.offsets.data(), rows.indices.data()});
  context.synchronize();  // Any stream may read a graph.
  return Access::wrap<Graph>({own});
}

CsrView incoming_for(const Context& context, const Graph& graph) {
  const Graph::Data::Edges& edges = *data_of(graph).edges;
  const std::optional<PlacedRows>& rows = edges.placed;
  if (!rows || rows->context.device() != context.device() || only_counts(context)) {
    return graph.incoming();
  }
  return {edges.nodes,          edges.nodes, edges.entries,   rows->offsets.data(),
          rows->indices.data(), nullptr,     context.device()};
}

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/walk_tables.hpp"

namespace hopvec::test {

struct WalkJob {
  std::int64_t walks = 0;
  std::int64_t length = 0;
  WalkBias bias = {};
  std::vector<NodeId> starts = {};  ///< One for each walk, or none.
  std::uint64_t seed = 0;
  std::int64_t first_walk = 0;
};

/// Plans, walks, and brings the walks to the host.
inline HostMatrix<NodeId> walks_of(Context& context, CsrView rows, const WalkJob& job) {
  const Buffer<NodeId> starts(context, job.starts);
  Matrix<NodeId> walks(context, job.walks, job.length);
  random_walks(context, WalkPlan(context, rows, job.bias), walks.view(),
               {job.seed, job.first_walk, starts.view()});
  return to_host(context, walks.view());
}

/// Each of a plan's tables.
inline std::vector<std::vector<char>> bytes_of(Context& context, const WalkPlan& plan) {
  const auto bytes = [&]<typename T>(const Buffer<T>& table) {
    return to_host(context,
                   Span<const char>{reinterpret_cast<const char*>(table.data()),
                                    table.size() * std::int64_t{sizeof(T)}, context.device()});
  };
  const WalkPlan::Data& tables = data_of(plan);
  return {bytes(tables.offsets), bytes(tables.targets), bytes(tables.slots),
          bytes(tables.arcs),    bytes(tables.buckets), bytes(tables.running_weights)};
}

/// Nodes 0 to hubs - 1 are joined to each other and to every leaf. Weights, if any, span five
/// orders of magnitude, and the edge from node 0 to its first leaf outweighs all others together.
inline Graph hubs_and_leaves(NodeId hubs, NodeId leaves, bool weighted) {
  EdgeList edges{.nodes = hubs + leaves};
  for (NodeId hub = 0; hub < hubs; ++hub) {
    for (NodeId other = hub + 1; other < edges.nodes; ++other) {
      edges.sources.push_back(hub);
      edges.targets.push_back(other);
      const bool heavy = hub == 0 && other == hubs;
      const float weight = heavy ? 1e3F * leaves : static_cast<float>(1 << other % 17) / 1e3F;
      if (weighted) edges.weights.push_back(weight);
    }
  }
  return Graph(edges);
}

}  // namespace hopvec::test

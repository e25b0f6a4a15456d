// Samples the neighbourhoods of a batch of nodes, hop by hop, as one small graph.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"
#include "hopvec/ops/topology.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Draws from the entries of a topology's rows. It is immutable, and its copies share its memory.
class NeighborSampler {
 public:
  /// The topology must be square, and add no self-loops. `weights` are on the host or the context's
  /// device: one for each edge, finite and not negative, or none for uniform draws. An edge of
  /// weight 0 is drawn only when its row has no other left.
  HOPVEC_API NeighborSampler(Context& context, Topology topology, Span<const float> weights = {});

  struct Data;

 private:
  friend struct Access;
  explicit NeighborSampler(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

inline constexpr int kAllNeighbors = -1;

struct NeighborSampleOptions {
  /// For each hop, how many edges to draw for each node that the hop before it added.
  std::vector<int> fanout = {};
  bool replace = false;   ///< Without it, a shorter row gives all its edges.
  bool disjoint = false;  ///< Each seed has its own copy of the nodes that it reaches.
  RandomKey key = {};
};

/// Its arrays are on the context's device. Edges are in the order of their targets.
struct NeighborSample {
  Buffer<NodeId> nodes;        ///< The seeds as given, and then each other node as it was met.
  Buffer<NodeId> seeds;        ///< If disjoint: for each of the nodes, its seed's place.
  Buffer<NodeId> sources;      ///< For each edge, the place in `nodes` of the neighbour,
  Buffer<NodeId> targets;      ///< and of the node that it was drawn for.
  Buffer<std::int64_t> edges;  ///< For each edge, its number in the sampler's topology.
  std::vector<std::int64_t> node_counts;  ///< The seeds, and what each hop added.
  std::vector<std::int64_t> edge_counts;  ///< For each hop.
  Topology topology;                      ///< Of those edges, over `nodes`.
};

/// `seeds` are on the host or the context's device. Throws Error if one is no node. The result is
/// identical on every back end. A GPU is waited for once, and twice for each hop. Each hop also
/// allocates, so give its context an Allocator that pools, or cudaFree waits too.
[[nodiscard]] HOPVEC_API NeighborSample sample_neighbors(Context& context,
                                                         const NeighborSampler& sampler,
                                                         Span<const NodeId> seeds,
                                                         const NeighborSampleOptions& options);

}  // namespace hopvec

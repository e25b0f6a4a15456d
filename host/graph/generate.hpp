// Synthetic undirected graphs. A seed gives the same graph on every machine. The lists may hold
// repeated edges, which Graph merges, but no self-loops.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

struct PlantedPartitionOptions {
  NodeId nodes = 1000;
  int communities = 4;
  double mean_degree = 10;
  double mixing = 0.1;  ///< The share of edges that join two communities.
  std::uint64_t seed = 0;
};

struct PlantedPartition {
  EdgeList edges;  ///< Every node has an edge.
  std::vector<std::int32_t> community;
};

PlantedPartition planted_partition(const PlantedPartitionOptions& options);

/// Noisy features: uniform in [-1, 1), plus `signal` in the columns of the node's community.
HostMatrix<> community_features(const std::vector<std::int32_t>& community, int width, float signal,
                                std::uint64_t seed);

/// R-MAT (Chakrabarti, Zhan and Faloutsos, 2004), by default with Graph 500's quadrant shares.
struct RmatOptions {
  NodeId nodes = 1024;
  std::int64_t edges = 16384;
  double a = 0.57;
  double b = 0.19;
  double c = 0.19;
  std::uint64_t seed = 0;
};

/// Node ids are shuffled, so that hubs are not neighbours in memory.
EdgeList rmat(const RmatOptions& options);

}  // namespace hopvec

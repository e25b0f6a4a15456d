// The distribution of negatives: the weight of each node's incoming edges to the power 3/4, as
// word2vec treats word counts. In an undirected graph that weight is how often walks visit the
// node. It is uniform if there is no edge.
#pragma once

#include <vector>

#include "hopvec/graph.hpp"
#include "hopvec/ops/sample.hpp"
#include "hopvec/ops/walk.hpp"

namespace hopvec {

NodeDistribution noise_distribution(Context& context, const Graph& graph);

/// Its weights, for a job that splits them on the host.
std::vector<float> noise_weights(Context& context, const Graph& graph);

struct WalksAndNoise {
  NodeDistribution noise;
  WalkPlan plan;
};

/// Both, from one upload of the graph.
WalksAndNoise plan_walks_and_noise(Context& context, const Graph& graph, WalkBias bias);

/// An upper bound on what plan_walks_and_noise() holds at once.
double planning_bytes(const Graph& graph, WalkBias bias);

}  // namespace hopvec

#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/graph/csr.hpp"

namespace hopvec {

/// The weight of each node's incoming edges to the power 3/4, as word2vec treats word counts. In an
/// undirected graph that weight is how often walks visit the node. Uniform if there is no edge.
inline std::vector<float> noise_weights(const Graph& graph) {
  constexpr double kPower = 0.75;
  const CsrView incoming = graph.incoming();
  std::vector<float> weights(graph.nodes());
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    double total = 0;
    for (std::int64_t e = incoming.offsets[node]; e < incoming.offsets[node + 1]; ++e) {
      total += std::abs(weight_at(incoming, e));
    }
    weights[node] = static_cast<float>(std::pow(total, kPower));
  }
  if (std::ranges::max(weights) == 0) std::ranges::fill(weights, 1.0F);
  return weights;
}

}  // namespace hopvec

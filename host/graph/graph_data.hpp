#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hopvec/graph.hpp"

namespace hopvec {

struct Graph::Data {
  /// All but the weights, so that graphs which differ only in those can share it.
  struct Edges {
    Csr outgoing;
    Csr incoming;  ///< Unused if undirected.
    bool directed = false;
    std::int64_t self_loops = 0;
  };

  std::shared_ptr<const Edges> edges;
  std::vector<float> outgoing_weights;
  std::vector<float> incoming_weights;
};

}  // namespace hopvec

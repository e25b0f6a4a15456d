#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/graph.hpp"

namespace hopvec {

/// The connected components, in the order of their first nodes. Directions are ignored, and an edge
/// of weight 0 joins nothing.
struct Components {
  explicit Components(const Graph& graph);

  [[nodiscard]] std::int64_t count() const { return std::ssize(sizes); }

  std::vector<NodeId> of_node;
  std::vector<NodeId> sizes;
  NodeId largest = kNoNode;  ///< The one with more nodes than any other, if there is one.
};

}  // namespace hopvec

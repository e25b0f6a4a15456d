#include "host/graph/components.hpp"

#include <algorithm>

#include "host/graph/entries.hpp"

namespace hopvec {

Components::Components(const Graph& graph) : of_node(graph.nodes(), kNoNode) {
  std::vector<NodeId> waiting;
  const auto reach = [&](NodeId node) {
    if (of_node[node] != kNoNode) return;
    of_node[node] = static_cast<NodeId>(count() - 1);
    ++sizes.back();
    waiting.push_back(node);
  };
  for (NodeId root = 0; root < std::ssize(of_node); ++root) {
    if (of_node[root] == kNoNode) sizes.push_back(0);
    for (reach(root); !waiting.empty();) {
      const NodeId node = waiting.back();
      waiting.pop_back();
      for_each_neighbor(graph, node, [&](NodeId other, float /*weight*/) { reach(other); });
    }
  }
  const auto most = std::ranges::max_element(sizes);
  if (most != sizes.end() && std::ranges::count(sizes, *most) == 1) {
    largest = static_cast<NodeId>(most - sizes.begin());
  }
}

}  // namespace hopvec

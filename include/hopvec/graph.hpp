#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hopvec/view.hpp"

namespace hopvec {

/// Compressed sparse rows in host memory.
struct Csr {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<std::int64_t> offsets = {0};
  std::vector<NodeId> indices = {};
  std::vector<float> weights = {};  ///< Empty means that every entry weighs 1.

  /// Throws Error if the arrays' lengths disagree.
  [[nodiscard]] CsrView view() const;
};

/// Edge e runs from sources[e] to targets[e].
struct EdgeList {
  NodeId nodes = 0;
  std::vector<NodeId> sources = {};
  std::vector<NodeId> targets = {};
  std::vector<float> weights = {};  ///< Empty for an unweighted graph.
  bool directed = false;
};

/// An immutable graph in host memory, with sorted rows; copies share it. A repeated edge is kept
/// once, with the largest of its weights. In an undirected graph, b-a repeats a-b.
class Graph {
 public:
  Graph() : Graph(EdgeList{}) {}
  /// Throws Error on a node out of range or a weight that is not finite.
  explicit Graph(const EdgeList& edges);

  [[nodiscard]] NodeId nodes() const;
  /// An undirected edge counts once.
  [[nodiscard]] std::int64_t edges() const;
  [[nodiscard]] std::int64_t self_loops() const;
  [[nodiscard]] bool directed() const;
  [[nodiscard]] bool weighted() const;

  /// Row v lists the nodes that v leads to: what walks follow.
  [[nodiscard]] CsrView outgoing() const;
  /// Row v lists the nodes that lead to v: what aggregation reads.
  [[nodiscard]] CsrView incoming() const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

}  // namespace hopvec

// What a method trains on, in host memory. Row or element i is always node i.
#pragma once

#include <variant>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// None, dense or sparse. NaN is a missing value, which only scaled features may have.
using Features = std::variant<std::monostate, HostMatrix<>, Csr>;

/// Labelled nodes, each in at most one part. Training never reads the labels of `test`.
struct Split {
  std::vector<NodeId> train = {};
  std::vector<NodeId> validation = {};
  std::vector<NodeId> test = {};
};

struct Dataset {
  Graph graph = {};
  Features features = {};
  Csr labels = {};  ///< nodes x classes; a row lists the node's classes.
  Split split = {};
  /// subgraphs x nodes; a row lists the subgraph's nodes. Only SubgraphLabelSimilarity reads it,
  /// and the labels and the split are then of subgraphs. Whole graphs are parts of one Graph.
  Csr subgraphs = {};
};

}  // namespace hopvec

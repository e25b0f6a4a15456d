// What a method trains on. Row or element i is always node i.
#pragma once

#include <variant>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// Dense features on the context's device, which are scaled there and never written. The memory
/// must outlive whatever is given the view. Results are those of the same values on the host.
struct FeatureView {
  Context context;
  MatrixView<const float> values;
};

/// None, dense or sparse. NaN is a missing value, which only scaled features may have.
using Features = std::variant<std::monostate, HostMatrix<>, Csr, FeatureView>;

/// Labelled nodes, each in at most one part. Training never reads the labels of `test`.
struct Split {
  std::vector<NodeId> train = {};
  std::vector<NodeId> validation = {};
  std::vector<NodeId> test = {};
};

/// Typed edges: triple i leads from heads[i] to tails[i]. One that is repeated counts once.
struct Triples {
  std::vector<NodeId> heads = {};
  std::vector<NodeId> relations = {};  ///< Numbered from 0.
  std::vector<NodeId> tails = {};
};

struct Dataset {
  Graph graph = {};
  Features features = {};
  Csr labels = {};  ///< nodes x classes; a row lists the node's classes.
  Split split = {};
  /// subgraphs x nodes; a row lists the subgraph's nodes. Only SubgraphLabelSimilarity reads it,
  /// and the labels and the split are then of subgraphs. Whole graphs are parts of one Graph.
  Csr subgraphs = {};
  /// In place of labels, for regression(): a number for each node. Only the split's are read.
  std::vector<double> targets = {};
  /// For ranking edges. Above 0, each joins one of this many first nodes, such as users, to one of
  /// the rest, and only those are its candidates.
  NodeId left_nodes = 0;
  /// For a decoder with relations, which takes only the number of nodes from the graph.
  Triples triples = {};
};

/// Sets the labels and the split from arrays on the host or the context's device, which it copies
/// to the host. `classes` has each node's class from 0, or -1 for none. `parts` has 0 to train, 1
/// to validate and 2 to test; if it is empty, every labelled node trains.
HOPVEC_API void set_labels(Context& context, Dataset& data, Span<const std::int32_t> classes,
                           Span<const std::int32_t> parts = {});
/// The same for the targets, where NaN is none.
HOPVEC_API void set_targets(Context& context, Dataset& data, Span<const double> targets,
                            Span<const std::int32_t> parts = {});

}  // namespace hopvec

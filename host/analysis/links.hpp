// Link prediction: hold edges out, embed the rest, and rank them against pairs with no edge.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec::analysis {

/// The smaller node is first.
using NodePair = std::pair<NodeId, NodeId>;

struct LinkSplitOptions {
  double test_share = 0.1;
  std::int64_t negatives = 0;  ///< 0 means as many as there are test pairs.
  std::uint64_t seed = 0;
  /// With two sides, each negative joins one of this many first nodes to one of the rest.
  NodeId left_nodes = 0;
};

/// No pair, in either order, is in two parts or twice in one.
struct LinkSplit {
  EdgeList train;
  std::vector<NodePair> test;
  std::vector<NodePair> negatives;  ///< Joined by no edge of the whole graph.
};

/// Both directions of a directed edge are held out together. Self-loops stay, and so does one edge
/// of every node. Throws Error if the graph has too few edges to spare or pairs without one.
LinkSplit split_links(const Graph& graph, const LinkSplitOptions& options);

/// Each pair's dot product, in no particular order.
std::vector<float> pair_scores(Context& context, MatrixView<const float> embeddings,
                               std::span<const NodePair> pairs);

struct LinkScores {
  double auc = 0;   ///< The chance that a test pair beats a negative; a tie counts half.
  double hits = 0;  ///< The share of test pairs that beat the k-th best negative.
};

/// k is from 1 to the number of negatives.
LinkScores rank_links(std::span<const float> test, std::vector<float> negatives, std::int64_t k);

}  // namespace hopvec::analysis

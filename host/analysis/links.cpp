#include "host/analysis/links.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "hopvec/ops/aggregate.hpp"
#include "host/analysis/draws.hpp"
#include "host/graph/entries.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::analysis {
namespace {

/// Sorted, and without self-loops.
std::vector<NodePair> joined_pairs(const Graph& graph) {
  std::vector<NodePair> pairs;
  for_each_edge(graph, [&](NodeId a, NodeId b, float) {
    if (a != b) pairs.emplace_back(std::minmax(a, b));
  });
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

std::vector<NodePair> hold_out(std::vector<NodePair> pairs, NodeId nodes, double share,
                               Draws& draws) {
  std::vector<NodeId> degree(nodes);
  for (const auto& [a, b] : pairs) {
    ++degree[a];
    ++degree[b];
  }
  draws.shuffle(pairs);
  const auto wanted =
      std::max<std::size_t>(1, std::llround(share * static_cast<double>(pairs.size())));
  std::vector<NodePair> held;
  for (const auto& [a, b] : pairs) {
    if (held.size() == wanted || degree[a] == 1 || degree[b] == 1) continue;
    --degree[a];
    --degree[b];
    held.emplace_back(a, b);
  }
  require(held.size() == wanted,
          "the test needs {} of the graph's {} edges, but only {} could be held out before a node "
          "lost its last one",
          wanted, pairs.size(), held.size());
  std::ranges::sort(held);
  return held;
}

std::vector<NodePair> draw_negatives(const std::vector<NodePair>& joined, NodeId nodes, NodeId left,
                                     std::int64_t count, Draws& draws) {
  const std::int64_t pairs =
      left > 0 ? std::int64_t{left} * (nodes - left) : std::int64_t{nodes} * (nodes - 1) / 2;
  const std::int64_t apart = pairs - std::ssize(joined);
  require(count <= apart, "the test needs {} negatives, but only {} pairs have no edge", count,
          apart);
  std::unordered_set<std::int64_t> drawn;
  std::vector<NodePair> negatives;
  while (std::ssize(negatives) < count) {
    const auto a = static_cast<NodeId>(draws.below(left > 0 ? left : nodes));
    const auto b = static_cast<NodeId>(left + draws.below(nodes - left));
    const NodePair pair = std::minmax(a, b);
    if (a == b || std::ranges::binary_search(joined, pair)) continue;
    if (drawn.insert(std::int64_t{pair.first} * nodes + pair.second).second)
      negatives.push_back(pair);
  }
  return negatives;
}

}  // namespace

LinkSplit split_links(const Graph& graph, const LinkSplitOptions& options) {
  Draws draws(options.seed);
  const std::vector<NodePair> joined = joined_pairs(graph);
  LinkSplit split{{.nodes = graph.nodes(), .directed = graph.directed()}};
  split.test = hold_out(joined, graph.nodes(), options.test_share, draws);
  split.negatives =
      draw_negatives(joined, graph.nodes(), options.left_nodes,
                     options.negatives > 0 ? options.negatives : std::ssize(split.test), draws);
  for_each_edge(graph, [&](NodeId a, NodeId b, float weight) {
    if (std::ranges::binary_search(split.test, NodePair(std::minmax(a, b)))) return;
    split.train.sources.push_back(a);
    split.train.targets.push_back(b);
    if (graph.weighted()) split.train.weights.push_back(weight);
  });
  return split;
}

std::vector<float> pair_scores(Context& context, MatrixView<const float> embeddings,
                               std::span<const NodePair> pairs) {
  EdgeList edges{.nodes = static_cast<NodeId>(embeddings.rows), .directed = true};
  for (const auto& [a, b] : pairs) {
    edges.sources.push_back(a);
    edges.targets.push_back(b);
  }
  const Graph graph(edges);
  const AggregationPlan plan(context, graph.outgoing(), {.backward = false});
  Buffer<float> scores(context, graph.edges());
  edge_dot(context, plan, embeddings, embeddings, scores.view());
  return to_host(context, scores.view());
}

LinkScores rank_links(std::span<const float> test, std::vector<float> negatives, std::int64_t k) {
  std::ranges::sort(negatives);
  const float bar = negatives.at(negatives.size() - k);
  LinkScores scores;
  for (const float score : test) {
    const auto [first, last] = std::equal_range(negatives.begin(), negatives.end(), score);
    scores.auc +=
        static_cast<double>(first - negatives.begin()) + static_cast<double>(last - first) / 2;
    scores.hits += score > bar;
  }
  const auto count = static_cast<double>(test.size());
  return {scores.auc / count / static_cast<double>(negatives.size()), scores.hits / count};
}

}  // namespace hopvec::analysis

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "hopvec/trainer.hpp"
#include "host/check/check.hpp"
#include "host/graph/generate.hpp"

namespace hopvec::check {
namespace {

constexpr int kCommunities = 4;
/// Chance misplaces three nodes in four, and a sound run next to none.
constexpr double kMostMisplaced = 0.1;

/// Half of the nodes are held out. Features alone place few nodes rightly.
Dataset communities(NodeId nodes) {
  const PlantedPartition planted = planted_partition({.nodes = nodes, .communities = kCommunities});
  Dataset data{
      .graph = Graph(planted.edges),
      .features = community_features(planted.community, 16, 0.5F, 0),
      .labels = {nodes, kCommunities, std::vector<std::int64_t>(nodes + 1), planted.community}};
  std::iota(data.labels.offsets.begin(), data.labels.offsets.end(), 0);
  for (NodeId node = 0; node < nodes; ++node) {
    (node % 2 == 0 ? data.split.train : data.split.test).push_back(node);
  }
  return data;
}

/// By the nearest mean of the other nodes' vectors. It uses no kernel, as those are on trial.
double share_misplaced(const HostMatrix<>& vectors, const Dataset& data) {
  const std::vector<NodeId>& community = data.labels.indices;
  auto sums = HostMatrix<double>::zeros(kCommunities, vectors.cols);
  std::array<double, kCommunities> sizes{};
  for (const NodeId node : data.split.train) {
    ++sizes[community[node]];
    for (int c = 0; c < vectors.cols; ++c) sums(community[node], c) += vectors(node, c);
  }
  const auto is_misplaced = [&](NodeId node) {
    std::array<double, kCommunities> distances{};
    for (int k = 0; k < kCommunities; ++k) {
      for (int c = 0; c < vectors.cols; ++c) {
        distances[k] += std::pow(vectors(node, c) - sums(k, c) / sizes[k], 2);
      }
    }
    const double own = distances[community[node]];
    return std::ranges::count_if(distances, [&](double other) { return other > own; }) <
           kCommunities - 1;
  };
  return static_cast<double>(std::ranges::count_if(data.split.test, is_misplaced)) /
         static_cast<double>(data.split.test.size());
}

double deepwalk_error(Context context, const Dataset& data, const TrainingSizes& sizes) {
  Method method = deepwalk();
  method.encoder = LookupEncoder{.dimensions = sizes.dimensions};
  method.similarity =
      WalkSimilarity{.walk_length = sizes.walk_length, .walks_per_node = sizes.walks_per_node};
  Trainer trainer(context, method, {.graph = data.graph});
  trainer.fit();
  return share_misplaced(trainer.embeddings(), data);
}

/// A GPU records this step as a CUDA graph, and replays it.
double gcn_error(Context context, const Dataset& data, const TrainingSizes& sizes) {
  Method method = gcn();
  method.epochs = sizes.epochs;
  method.optimizer.learning_rate = 0.05F;
  return 1 - Trainer(context, method, data).fit().test_accuracy.value_or(0);
}

}  // namespace

std::vector<Result> train_on_communities(const Opener& tested, const TrainingSizes& sizes) {
  const Dataset data = communities(sizes.nodes);
  return {attempt("training", "DeepWalk", kMostMisplaced,
                  [&] { return deepwalk_error(tested({}), data, sizes); }),
          attempt("training", "GCN", kMostMisplaced,
                  [&] { return gcn_error(tested({}), data, sizes); })};
}

}  // namespace hopvec::check

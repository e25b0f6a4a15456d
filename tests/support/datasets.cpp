#include "tests/support/datasets.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "host/graph/generate.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

constexpr int kCommunities = 3;

/// One of the community's own words, and one of anyone's.
Csr bags_of_words(const std::vector<std::int32_t>& community, std::uint64_t seed) {
  constexpr int kWordsEach = 5;
  constexpr int kWords = kCommunities * kWordsEach;
  std::mt19937_64 random(seed);
  std::vector<std::vector<NodeId>> rows;
  rows.reserve(community.size());
  for (const std::int32_t own : community) {
    rows.push_back({static_cast<NodeId>(own * kWordsEach + random() % kWordsEach),
                    static_cast<NodeId>(random() % kWords)});
  }
  return csr_of(kWords, rows);
}

}  // namespace

Dataset communities(const CommunityOptions& options) {
  const PlantedPartition planted =
      planted_partition({options.nodes, kCommunities, 8, 0.05, options.seed});
  Dataset data{Graph(planted.edges), community_features(planted.community, 6, 1, options.seed)};
  if (options.sparse_features) data.features = bags_of_words(planted.community, options.seed);
  std::mt19937_64 random(options.seed);
  std::vector<std::vector<NodeId>> labels;
  const std::array parts{&data.split.train, &data.split.validation, &data.split.test};
  for (NodeId node = 0; node < options.nodes; ++node) {
    labels.push_back({planted.community[node]});
    parts[random() % parts.size()]->push_back(node);
  }
  data.labels = csr_of(kCommunities, labels);
  return data;
}

Dataset stars_and_paths(int count) {
  Dataset data;
  EdgeList edges;
  std::vector<std::vector<NodeId>> members(count);
  std::vector<std::vector<NodeId>> labels;
  const std::array parts{&data.split.train, &data.split.validation, &data.split.train,
                         &data.split.test};
  for (int graph = 0; graph < count; ++graph) {
    members[graph].push_back(edges.nodes++);
    while (std::ssize(members[graph]) < 5 + graph % 3) {
      edges.sources.push_back(graph % 2 == 0 ? members[graph].front() : members[graph].back());
      edges.targets.push_back(edges.nodes);
      members[graph].push_back(edges.nodes++);
    }
    labels.push_back({graph % 2});
    parts[graph / 2 % parts.size()]->push_back(graph);
  }
  data.graph = Graph(edges);
  data.features = HostMatrix<>{edges.nodes, 1, std::vector<float>(edges.nodes, 1)};
  data.subgraphs = csr_of(edges.nodes, members);
  data.labels = csr_of(2, labels);
  return data;
}

double neighbor_agreement(const HostMatrix<>& embeddings, const Csr& labels) {
  const auto dot = [&](std::int64_t a, std::int64_t b) {
    const float* row = embeddings.view().row(a);
    return std::inner_product(row, row + embeddings.cols, embeddings.view().row(b), 0.0);
  };
  int agreeing = 0;
  for (std::int64_t node = 0; node < embeddings.rows; ++node) {
    std::int64_t nearest = node == 0 ? 1 : 0;
    const auto closeness = [&](std::int64_t to) { return dot(node, to) / std::sqrt(dot(to, to)); };
    for (std::int64_t other = 0; other < embeddings.rows; ++other) {
      if (other != node && closeness(other) > closeness(nearest)) nearest = other;
    }
    agreeing += labels.indices[labels.offsets[node]] == labels.indices[labels.offsets[nearest]];
  }
  return agreeing / static_cast<double>(embeddings.rows);
}

}  // namespace hopvec::test

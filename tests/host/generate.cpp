#include "host/graph/generate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

/// Counts repeats. Fails the test on a loop, and throws on a node out of range.
std::vector<int> degrees_of(const EdgeList& edges) {
  std::vector<int> degrees(edges.nodes);
  for (std::size_t e = 0; e < edges.sources.size(); ++e) {
    EXPECT_NE(edges.sources[e], edges.targets[e]);
    ++degrees.at(edges.sources[e]);
    ++degrees.at(edges.targets[e]);
  }
  return degrees;
}

TEST(PlantedPartition, HasTheAskedDegreeMixingAndEvenCommunities) {
  const auto [edges, community] =
      planted_partition({.nodes = 3001, .communities = 7, .mean_degree = 12, .mixing = 0.2});
  ASSERT_EQ(edges.sources.size(), 18006U);
  EXPECT_GT(std::ranges::min(degrees_of(edges)), 0);
  int crossing = 0;
  for (std::size_t e = 0; e < edges.sources.size(); ++e) {
    crossing += static_cast<int>(community[edges.sources[e]] != community[edges.targets[e]]);
  }
  EXPECT_NEAR(crossing / 18006.0, 0.2, 0.012);
  for (int id = 0; id < 7; ++id) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(community, id)), 3001 / 7.0, 1);
  }
}

TEST(PlantedPartition, GivesEveryNodeAnEdgeAtTheSmallestSizes) {
  for (const int communities : {1, 2, 5}) {
    for (const double mixing : {0.0, 1.0}) {
      const auto graph = planted_partition({2 * communities + 1, communities, 0.1, mixing});
      EXPECT_GT(std::ranges::min(degrees_of(graph.edges)), 0);
    }
  }
}

TEST(CommunityFeatures, AddTheSignalToTheCommunitysColumns) {
  const HostMatrix<> features = community_features({0, 1, 2, 1}, 7, 10, 3);
  const std::vector<std::vector<int>> raised{{0, 3, 6}, {1, 4}, {2, 5}, {1, 4}};
  for (int node = 0; node < 4; ++node) {
    for (int col = 0; col < 7; ++col) {
      EXPECT_NEAR(features(node, col), std::ranges::count(raised[node], col) == 1 ? 10 : 0, 1);
    }
  }
  EXPECT_NE(features(1, 0), features(3, 0));
}

TEST(Rmat, DegreesFollowTheQuadrantShares) {
  constexpr int kEdges = 100000;
  std::vector<int> degrees = degrees_of(rmat({.nodes = 1024, .edges = kEdges}));
  EXPECT_NE(std::ranges::max_element(degrees), degrees.begin());
  std::ranges::sort(degrees, std::greater());
  // The hub is in the upper or left half at all ten levels; its loops keep only one end there.
  const double hub = kEdges * (2 * std::pow(0.76, 10) - std::pow(0.57, 10));
  EXPECT_NEAR(degrees[0], hub, 4 * std::sqrt(hub));
  const double runner_up = kEdges * 2 * std::pow(0.76, 9) * 0.24;
  EXPECT_NEAR(degrees[5], runner_up, 4 * std::sqrt(runner_up));
}

TEST(Rmat, ReachesEveryNodeOfAnyCountAndEndsForAnyShares) {
  for (const NodeId nodes : {2, 3, 65, 1000}) {
    const EdgeList even = rmat({nodes, 20001, 0.25, 0.25, 0.25});
    EXPECT_EQ(even.sources.size(), 20001U);
    EXPECT_GT(std::ranges::min(degrees_of(even)), 0);
    EXPECT_EQ(std::ranges::max(degrees_of(rmat({nodes, 50, 1, 0, 0}))), 50);
    EXPECT_EQ(std::ranges::max(degrees_of(rmat({nodes, 50, 0, 1, 0}))), 50);
  }
}

TEST(Generate, TheSeedDecidesTheGraph) {
  EXPECT_EQ(rmat({.seed = 1}).targets, rmat({.seed = 1}).targets);
  EXPECT_NE(rmat({.seed = 1}).targets, rmat({.seed = 2}).targets);
  const auto planted = [](std::uint64_t seed) {
    return planted_partition({.seed = seed}).edges.targets;
  };
  EXPECT_EQ(planted(1), planted(1));
  EXPECT_NE(planted(1), planted(2));
}

TEST(Generate, RefusesBadOptions) {
  EXPECT_TRUE(fails_with("at least 1 community", [] { planted_partition({.communities = 0}); }));
  EXPECT_TRUE(fails_with("at least 8 nodes", [] { planted_partition({.nodes = 7}); }));
  EXPECT_TRUE(fails_with("mean degree", [] { planted_partition({.mean_degree = NAN}); }));
  EXPECT_TRUE(fails_with("mean degree", [] { planted_partition({.mean_degree = 1e30}); }));
  EXPECT_TRUE(fails_with("mixing", [] { planted_partition({.mixing = 1.5}); }));
  EXPECT_TRUE(fails_with("width", [] { community_features({0}, 0, 1, 0); }));
  EXPECT_TRUE(fails_with("signal", [] { community_features({0}, 1, NAN, 0); }));
  EXPECT_TRUE(fails_with("negative", [] { community_features({-1}, 1, 1, 0); }));
  EXPECT_TRUE(fails_with("at least 2 nodes", [] { rmat({.nodes = 1}); }));
  EXPECT_TRUE(fails_with("edges", [] { rmat({.edges = -1}); }));
  EXPECT_TRUE(fails_with("shares", [] { rmat({.a = 0.9}); }));
}

}  // namespace
}  // namespace hopvec::test

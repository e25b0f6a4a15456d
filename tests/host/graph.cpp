#include "hopvec/graph.hpp"

#include <gtest/gtest.h>
#include <omp.h>

#include <limits>
#include <map>
#include <random>
#include <tuple>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/graph/sorted_rows.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

using Arcs = std::map<std::pair<NodeId, NodeId>, float>;

Arcs arcs_of(CsrView csr, bool flipped = false) {
  Arcs arcs;
  for (NodeId row = 0; row < csr.rows; ++row) {
    for (auto entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
      const NodeId col = csr.indices[entry];
      EXPECT_TRUE(entry == csr.offsets[row] || csr.indices[entry - 1] < col);
      arcs[flipped ? std::pair(col, row) : std::pair(row, col)] = weight_at(csr, entry);
    }
  }
  return arcs;
}

TEST(Graph, KeepsTheLargestWeightOfARepeatedEdgeInAnyOrder) {
  const Arcs expected{{{0, 1}, 3}, {{1, 0}, 3}};
  EXPECT_EQ(arcs_of(Graph({2, {0, 1}, {1, 0}, {1, 3}}).outgoing()), expected);
  EXPECT_EQ(arcs_of(Graph({2, {1, 0}, {0, 1}, {3, 1}}).outgoing()), expected);
}

TEST(Graph, CountsUndirectedEdgesAndLoopsOnce) {
  const Graph graph({4, {0, 1, 2, 2}, {1, 0, 2, 0}});
  EXPECT_EQ(graph.nodes(), 4);
  EXPECT_EQ(graph.edges(), 3);
  EXPECT_EQ(graph.self_loops(), 1);
}

TEST(Graph, HoldsTheArcsOfRandomListsInBothOrientations) {
  std::mt19937 random(1);
  const NodeId sizes[] = {1, 2, 3, 5, 9, 255, 256, 257, 8192, 70'000, 600'000};
  for (int trial = 0; trial < 44; ++trial) {
    EdgeList edges{.nodes = sizes[trial % std::size(sizes)], .directed = trial % 2 == 0};
    std::vector<NodeId> ends{0, edges.nodes - 1};
    while (ends.size() < 20) ends.push_back(static_cast<NodeId>(random() % edges.nodes));
    Arcs expected;
    for (int edge = 0; edge < trial * trial / 4; ++edge) {
      const NodeId from = ends[random() % ends.size()];
      const NodeId to = ends[random() % ends.size()];
      const auto weight = static_cast<float>(random() % 100);
      edges.sources.push_back(from);
      edges.targets.push_back(to);
      edges.weights.push_back(weight);
      expected[{from, to}] = std::max(expected[{from, to}], weight);
      if (!edges.directed) expected[{to, from}] = expected[{from, to}];
    }
    const Graph graph(edges);
    EXPECT_EQ(arcs_of(graph.outgoing()), expected);
    EXPECT_EQ(arcs_of(graph.incoming(), true), expected);
  }
}

TEST(Graph, IsTheSameWhenSeveralThreadsSortIt) {
  std::mt19937 random(1);
  EdgeList edges{.nodes = 20'000};
  for (int edge = 0; edge < (3 << 20) + 1; ++edge) {
    edges.sources.push_back(static_cast<NodeId>(random() % edges.nodes));
    edges.targets.push_back(static_cast<NodeId>(random() % 1000));
    edges.weights.push_back(static_cast<float>(random() % 100));
  }
  const auto built_by = [&](int threads) {
    const int usual = omp_get_max_threads();
    omp_set_num_threads(threads);
    const Csr rows = sorted_rows(
        {edges.nodes, edges.nodes, edges.sources, edges.targets, edges.weights, !edges.directed},
        Repeats::KeepLargest);
    omp_set_num_threads(usual);
    return std::tuple(rows.offsets, rows.indices, rows.weights);
  };
  EXPECT_TRUE(built_by(3) == built_by(1));
}

TEST(Graph, RefusesBadEdges) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(fails_with("names node 2", [] { Graph({2, {0}, {2}}); }));
  EXPECT_TRUE(fails_with("1 sources but 2 targets", [] { Graph({2, {0}, {1, 1}}); }));
  EXPECT_TRUE(fails_with("must be finite", [&] { Graph({2, {0}, {1}, {nan}}); }));
}

TEST(Csr, RefusesMalformedRows) {
  const auto check = [](const Csr& csr) { return [csr] { check_csr(csr.view(), "rows"); }; };
  EXPECT_TRUE(fails_with("needs 3", check({2, 2, {0, 1}, {0}})));
  EXPECT_TRUE(fails_with("fall at row 1", check({2, 2, {0, 5, 1}, {0}})));
  EXPECT_TRUE(fails_with("must run from 0", check({2, 2, {0, 1, 2}, {0}})));
  EXPECT_TRUE(fails_with("index 2", check({2, 2, {0, 1, 1}, {2}})));
}

}  // namespace
}  // namespace hopvec::test

#include "hopvec/ops/neighbors.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using Nodes = std::vector<NodeId>;
using Counts = std::vector<std::int64_t>;

struct Drawn {
  Nodes nodes;
  Nodes seeds;
  Nodes sources;
  Nodes targets;
  Counts edges;
  Counts node_counts;
  Counts edge_counts;

  friend bool operator==(const Drawn&, const Drawn&) = default;
};

template <typename T>
Span<const T> span_of(const std::vector<T>& values) {
  return {values.data(), std::ssize(values)};
}

Topology topology_of(Context& context, const Csr& csr, const TopologyOptions& options = {}) {
  return Topology::from_csr(context, csr.cols, span_of(csr.offsets), span_of(csr.indices), options);
}

Drawn draw(Context& context, const Csr& csr, const Nodes& seeds,
           const NeighborSampleOptions& options) {
  const NeighborSampler sampler(context, topology_of(context, csr), span_of(csr.weights));
  const NeighborSample sample = sample_neighbors(context, sampler, span_of(seeds), options);
  return {to_host(context, sample.nodes.view()),
          to_host(context, sample.seeds.view()),
          to_host(context, sample.sources.view()),
          to_host(context, sample.targets.view()),
          to_host(context, sample.edges.view()),
          sample.node_counts,
          sample.edge_counts};
}

/// Each edge is the graph's, each node has its number of them, and nodes are numbered as they come.
void expect_sound(const Csr& csr, const Drawn& drawn, const NeighborSampleOptions& options) {
  std::int64_t edge = 0;
  NodeId target = 0;
  auto next = static_cast<NodeId>(drawn.node_counts.front());
  for (std::size_t hop = 0; hop < options.fanout.size(); ++hop) {
    const std::int64_t fanout = options.fanout[hop];
    for (const NodeId end = next; target < end; ++target) {
      const std::int64_t* ends = &csr.offsets[drawn.nodes[target]];
      const std::int64_t degree = ends[1] - ends[0];
      const bool all = fanout < 0 || degree == 0 || (!options.replace && degree < fanout);
      std::set<std::int64_t> distinct;
      for (int i = 0; i < (all ? degree : fanout); ++i, ++edge) {
        ASSERT_EQ(drawn.targets.at(edge), target);
        ASSERT_TRUE(drawn.edges[edge] >= ends[0] && drawn.edges[edge] < ends[1]);
        ASSERT_TRUE(distinct.insert(drawn.edges[edge]).second || options.replace);
        const NodeId source = drawn.sources[edge];
        ASSERT_EQ(drawn.nodes.at(source), csr.indices[drawn.edges[edge]]);
        ASSERT_LE(source, next);
        ASSERT_TRUE(!options.disjoint || drawn.seeds[source] == drawn.seeds[target]);
        next += source == next ? 1 : 0;
      }
    }
    EXPECT_EQ(next - target, drawn.node_counts[hop + 1]);
    EXPECT_EQ(edge, std::reduce(drawn.edge_counts.data(), drawn.edge_counts.data() + hop + 1));
  }
  std::set<std::pair<NodeId, NodeId>> listed;
  for (NodeId place = 0; place < next; ++place) {
    listed.emplace(options.disjoint ? drawn.seeds[place] : 0, drawn.nodes[place]);
  }
  EXPECT_EQ(listed.size(), drawn.nodes.size());
}

using Neighbors = BackendTest;

TEST_F(Neighbors, ListsNodesAsTheyAreMetAndKeepsRepeatedSeeds) {
  const Csr csr = csr_of(5, {{3, 1}, {}, {0}, {4, 0, 3}, {2}});
  EXPECT_EQ(draw(tested, csr, {0, 0}, {{kAllNeighbors, 5, 0, 1}}), (Drawn{{0, 0, 3, 1, 4},
                                                                          {},
                                                                          {2, 3, 2, 3, 4, 0, 2},
                                                                          {0, 0, 1, 1, 2, 2, 2},
                                                                          {0, 1, 0, 1, 3, 4, 5},
                                                                          {2, 2, 1, 0, 0},
                                                                          {4, 3, 0, 0}}));
  EXPECT_EQ(draw(tested, csr, {}, {{2}}), (Drawn{.node_counts = {0, 0}, .edge_counts = {0}}));
}

TEST_F(Neighbors, EveryModeIsSoundAndTheSameOnEachBackEnd) {
  for (int mode = 0; mode < 8; ++mode) {
    SCOPED_TRACE(mode);
    const Csr csr = random_csr({40, 40, 8, {150}, (mode & 1) != 0, static_cast<unsigned>(mode)});
    const NeighborSampleOptions options{
        {3, kAllNeighbors, 2}, (mode & 2) != 0, (mode & 4) != 0, {5}};
    const Drawn drawn = draw(tested, csr, {7, 2, 31}, options);
    expect_sound(csr, drawn, options);
    EXPECT_EQ(drawn, draw(reference, csr, {7, 2, 31}, options));
  }
}

TEST_F(Neighbors, DrawsEachPairOfEdgesAsSuccessiveDrawsByWeightWould) {
  constexpr int kSeeds = 4000;
  for (const std::vector<float>& weights : {std::vector<float>{}, {1, 0, 2, 5}}) {
    Csr csr = csr_of(1, {{0, 0, 0, 0}});
    csr.weights = weights;
    const auto share = [&](std::int64_t edge) {
      return weights.empty() ? 0.25 : weights[edge] / 8;
    };
    for (const bool replace : {false, true}) {
      const Counts edges = draw(tested, csr, Nodes(kSeeds, 0), {{2}, replace}).edges;
      std::map<std::pair<std::int64_t, std::int64_t>, double> found;
      for (int seed = 0; seed < kSeeds; ++seed) {
        found[std::minmax(edges[2 * seed], edges[2 * seed + 1])] += 1.0 / kSeeds;
      }
      for (int a = 0; a < 4; ++a) {
        for (int b = a + 1; b < 4; ++b) {
          const double orders = replace ? 2 : 1 / (1 - share(a)) + 1 / (1 - share(b));
          EXPECT_NEAR((found[{a, b}]), share(a) * share(b) * orders, 0.025) << a << ' ' << b;
        }
      }
    }
  }
}

TEST_F(Neighbors, TakesLightEdgesAfterHeavyOnesAndWeightlessOnesLast) {
  Csr csr = csr_of(1, {{0, 0, 0, 0}});
  csr.weights = {0, 1e-6F, 1e6F, 0};
  const Counts edges = draw(tested, csr, Nodes(50, 0), {{2}}).edges;
  EXPECT_EQ(std::ranges::count(edges, 1), 50);
  EXPECT_EQ(std::ranges::count(edges, 2), 50);
  csr.weights = {0, 0, 0, 0};
  expect_sound(csr, draw(tested, csr, {0}, {{3}}), {{3}});
}

TEST_F(Neighbors, NumbersEdgesAsTheyWereGivenAndGivesTheirTopology) {
  const Nodes rows{2, 0, 2, 0};
  const Nodes cols{1, 2, 0, 1};
  const std::vector<float> weights{1, 1, 0, 0};
  const NeighborSampler sampler(
      tested, Topology::from_coo(tested, 3, 3, span_of(rows), span_of(cols)), span_of(weights));
  const NeighborSample sample = sample_neighbors(tested, sampler, span_of(Nodes{0}), {{1, 1}});
  EXPECT_EQ(to_host(tested, sample.edges.view()), (Counts{1, 0}));
  const Matrix<> x(tested, HostMatrix<>{3, 1, {1, 10, 100}}.view());
  Matrix<> sums(tested, 3, 1);
  aggregate(tested, {tested, sample.topology, {}}, x.view(), sums.view());
  EXPECT_EQ(to_host(tested, sums.view()).values, (std::vector<float>{10, 100, 0}));
}

TEST_F(Neighbors, NamesTheFaultInBadArguments) {
  Csr csr = csr_of(2, {{1}, {0}});
  EXPECT_TRUE(fails_with("seed 1 is 2, but the graph has 2 nodes", [&] {
    draw(tested, csr, {0, 2}, {{1}});
  }));
  EXPECT_TRUE(fails_with("not -2", [&] { draw(tested, csr, {0}, {{-2}}); }));
  EXPECT_TRUE(fails_with("square", [&] { draw(tested, csr_of(3, {{1}}), {0}, {}); }));
  EXPECT_TRUE(fails_with("adds self-loops", [&] {
    NeighborSampler(tested, topology_of(tested, csr, {SelfLoops::OneMore}));
  }));
  csr.weights = {1, -3};
  EXPECT_TRUE(fails_with("edge 1 has the weight -3", [&] { draw(tested, csr, {0}, {}); }));
  csr.weights = {1};
  EXPECT_TRUE(fails_with("2 edges but 1 weights", [&] { draw(tested, csr, {0}, {}); }));
}

}  // namespace
}  // namespace hopvec::test

#include "host/sparse/sampled_block.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "hopvec/buffer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using Samples = BackendTest;

std::vector<NodeId> first_nodes(NodeId count) {
  std::vector<NodeId> nodes(count);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

std::vector<NodeId> neighbors_of(Context& context, const Csr& csr, const std::vector<NodeId>& nodes,
                                 int fanout, const RandomKey& key) {
  SampledBlock block(context, {context, csr.view()}, {std::ssize(nodes), fanout});
  Buffer<NodeId> neighbors(context, std::ssize(nodes) * fanout);
  block.sample(context, Buffer<NodeId>(context, nodes).view(), neighbors.view(), key);
  return to_host(context, neighbors.view());
}

HostMatrix<> aggregated(Context& context, const AggregationPlan& plan, MatrixView<const float> x) {
  Matrix<> out(context, plan.rows(), x.cols);
  aggregate(context, plan, x, out.view());
  return to_host(context, out.view());
}

TEST_F(Samples, EachTwoOfFourNeighboursAreEquallyLikely) {
  constexpr NodeId kDraws = 6000;
  const Csr csr = csr_of(4, std::vector(kDraws, first_nodes(4)));
  const std::vector<NodeId> drawn = neighbors_of(tested, csr, first_nodes(kDraws), 2, {1});
  std::map<std::set<NodeId>, int> counts;
  for (std::size_t i = 0; i < drawn.size(); i += 2) ++counts[{drawn[i], drawn[i + 1]}];
  EXPECT_EQ(counts.size(), 6);
  // Four standard deviations.
  for (const auto& [pair, count] : counts) EXPECT_NEAR(count, 1000, 116);
}

TEST_F(Samples, AreDistinctNeighboursAndTheSameOnEveryBackEnd) {
  std::vector<std::vector<NodeId>> rows(300);
  for (NodeId degree = 0; degree < 300; ++degree) rows[degree] = first_nodes(degree);
  const Csr csr = csr_of(300, rows);
  const std::vector<NodeId> nodes = first_nodes(300);
  for (const int fanout : {1, 7, 70}) {
    const std::vector<NodeId> drawn = neighbors_of(tested, csr, nodes, fanout, {3, 1, {5}});
    EXPECT_EQ(drawn, neighbors_of(reference, csr, nodes, fanout, {3, 1, {5}}));
    for (const RandomKey key : {RandomKey{4, 1, {5}}, RandomKey{3, 2, {5}}, RandomKey{3, 1, {6}}}) {
      EXPECT_NE(drawn, neighbors_of(reference, csr, nodes, fanout, key));
    }
    for (const NodeId degree : nodes) {
      const auto row = std::span(drawn).subspan(std::int64_t{degree} * fanout, fanout);
      std::set<NodeId> distinct(row.begin(), row.end());
      distinct.erase(kNoNode);
      EXPECT_EQ(distinct.size(), std::min(degree, fanout));
      EXPECT_EQ(std::ranges::count(row, kNoNode), std::max(fanout - degree, 0));
      EXPECT_LT(std::ranges::max(row), degree);
    }
  }
}

TEST_F(Samples, AreTheSameOnEveryBackEndAroundEachNumberOfNodes) {
  const Csr csr = random_csr({.rows = 300, .cols = 300});
  for (const int count : around({4, 8, 256})) {
    EXPECT_EQ(neighbors_of(tested, csr, first_nodes(count), 4, {1}),
              neighbors_of(reference, csr, first_nodes(count), 4, {1}));
  }
}

TEST_F(Samples, ReduceAsOnTheReferenceAroundTheFanOutThatMakesHubs) {
  const Csr csr = rows_of_lengths(around({64, kMostFanout}), 2000);
  const HostMatrix<> x = random_matrix(csr.cols, 4, 1);
  for (const int fanout : {63, 64, 65, kMostFanout - 1, kMostFanout}) {
    const auto run = [&](Context& context) {
      SampledBlock block(context, {context, csr.view(), {Reduce::Mean}}, {csr.rows, fanout, true});
      block.sample(context, Buffer<NodeId>(context, first_nodes(csr.rows)).view(), {}, {1});
      return aggregated(context, block.plan(), Matrix<>(context, x.view()).view());
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-5)) << fanout;
  }
  EXPECT_TRUE(fails_with("fan-out must be", [&] {
    SampledBlock(tested, {tested, csr.view()}, {1, kMostFanout + 1});
  }));
}

TEST_F(Samples, ANodeOutOfRangeIsAbsentAndHasNoNeighbours) {
  SampledBlock block(tested, {tested, csr_of(2, {{1}, {}}).view()}, {4, 1});
  Buffer<NodeId> neighbors(tested, 4);
  Buffer<NodeId> present(tested, 4);
  block.sample(tested, Buffer<NodeId>(tested, std::vector{kNoNode, 1, 0, 2}).view(),
               neighbors.view(), {}, present.view());
  EXPECT_EQ(to_host(tested, neighbors.view()), std::vector({kNoNode, kNoNode, 1, kNoNode}));
  EXPECT_EQ(to_host(tested, present.view()), std::vector({kNoNode, 1, 2, kNoNode}));
}

TEST_F(Samples, OfEveryNeighbourReduceAsTheWholePlanDoes) {
  const Csr csr = random_csr({.rows = 40, .cols = 40, .most_entries = 6, .weighted = true});
  const Matrix<> x(tested, random_matrix(40, 5, 1).view());
  const Buffer<NodeId> nodes(tested, first_nodes(40));
  for (const Reduce reduce : {Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Gcn}) {
    const AggregationPlan whole(tested, csr.view(), {reduce});
    SampledBlock block(tested, whole, {40, 7, true});
    block.sample(tested, nodes.view(), {}, {});
    EXPECT_TRUE(near(aggregated(tested, block.plan(), x.view()),
                     aggregated(tested, whole, x.view()), 1e-5));
  }
}

TEST_F(Samples, EstimateASumAndAMeanWithoutBias) {
  constexpr NodeId kDraws = 4000;
  Csr csr = csr_of(5, std::vector(kDraws, first_nodes(5)));
  for (const NodeId column : csr.indices) csr.weights.push_back(static_cast<float>(column));
  const Matrix<> x(tested, HostMatrix<>{5, 1, {1, 1, 1, 1, 2}}.view());
  for (const auto& [reduce, expected] : {std::pair{Reduce::Sum, 14.0}, {Reduce::Mean, 2.8}}) {
    SampledBlock block(tested, {tested, csr.view(), {reduce}}, {kDraws, 3, true});
    block.sample(tested, Buffer<NodeId>(tested, first_nodes(kDraws)).view(), {}, {2});
    const std::vector<float> estimates = aggregated(tested, block.plan(), x.view()).values;
    EXPECT_NEAR(std::accumulate(estimates.begin(), estimates.end(), 0.0) / kDraws, expected,
                0.025 * expected);
  }
}

TEST_F(Samples, MergeRepeatedNodesOnTheHost) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU keeps repeats";
  const Csr csr = csr_of(6, {{3, 1}, {5, 3, 0}, {}, {4}, {}, {}});
  SampledBlock block(tested, {tested, csr.view()}, {4, 3});
  std::vector<NodeId> places(6, kNoNode);
  const auto merged = [&](std::vector<NodeId> nodes) {
    const auto rows = std::ssize(nodes);
    nodes.resize(4 * rows);
    const Span<NodeId> reached{nodes.data(), 4 * rows};
    block.resize(rows);
    block.sample(tested, reached.subspan(0, rows), reached.subspan(rows, 3 * rows), {});
    block.merge_repeats(reached, {places.data(), 6});
    nodes.resize(block.plan().cols());
    return nodes;
  };
  EXPECT_EQ(merged({3}), (std::vector<NodeId>{3, 4}));
  EXPECT_EQ(merged({1, kNoNode, 0, 2}), (std::vector<NodeId>{1, kNoNode, 0, 2, 5, 3}));
  EXPECT_EQ(places, std::vector<NodeId>(6, kNoNode));

  HostMatrix<> x{6, 1, {1, 2, 4, 8, 16, 32}};
  const HostMatrix<> sums = aggregated(tested, block.plan(), x.view());
  EXPECT_EQ(sums.values, (std::vector<float>{52, 0, 33, 0}));
  aggregate_backward(tested, block.plan(), sums.view(), x.view());
  EXPECT_EQ(x.values, (std::vector<float>{33, 0, 52, 0, 52, 85}));
}

TEST_F(Samples, RefuseBadShapes) {
  const AggregationPlan whole(tested, csr_of(2, {{1}, {0}}).view());
  EXPECT_TRUE(fails_with("fan-out must be", [&] { SampledBlock(tested, whole, {2, 0}); }));
  EXPECT_TRUE(fails_with("2^31", [&] { SampledBlock(tested, whole, {1 << 30, 2}); }));
  const Buffer<NodeId> nodes(tested, first_nodes(2));
  EXPECT_TRUE(fails_with("neighbors has 0 elements, but must have 6", [&] {
    SampledBlock(tested, whole, {2, 3}).sample(tested, nodes.view(), {}, {});
  }));
}

}  // namespace
}  // namespace hopvec::test

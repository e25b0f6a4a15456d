#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/common/scalar.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

using Walks = BackendTest;
using Nodes = std::vector<NodeId>;

constexpr NodeId kPad = kNoNode;
const std::vector<WalkBias> kBothOrders{{1, 1}, {2, 0.5}};

Csr skewed_rows(bool weighted, std::uint32_t seed) {
  const Csr rows = random_csr(
      {.rows = 150, .cols = 150, .most_entries = 24, .hub_rows = {400, 90}, .seed = seed});
  EdgeList edges{.nodes = 150, .targets = rows.indices, .directed = seed % 2 == 0};
  for (NodeId row = 0; row < 150; ++row) edges.sources.resize(rows.offsets[row + 1], row);
  for (std::size_t edge = 0; weighted && edge < edges.sources.size(); ++edge) {
    edges.weights.push_back(static_cast<float>(edge % 7));
  }
  const Graph graph(edges);
  const CsrView view = graph.outgoing();
  return {view.rows,
          view.cols,
          {view.offsets, view.offsets + view.rows + 1},
          {view.indices, view.indices + view.entries},
          {view.weights, view.weights + (weighted ? view.entries : 0)}};
}

Nodes starts_of(const HostMatrix<NodeId>& walks, std::int64_t first, std::int64_t count) {
  Nodes starts;
  for (std::int64_t walk = first; walk < first + count; ++walk) starts.push_back(walks(walk, 0));
  return starts;
}

TEST_F(Walks, MatchTheReferenceBitForBit) {
  std::uint32_t seed = 0;
  for (const bool weighted : {false, true}) {
    for (const WalkBias bias : {WalkBias{1, 1}, {0.5, 2}, {4, 0.25}, {3, 1}, {50, 100}}) {
      const Csr rows = skewed_rows(weighted, ++seed);
      const WalkJob job{.walks = 131 + seed,
                        .length = 27 + seed,
                        .bias = bias,
                        .seed = seed * 0x123456789ABCDEFU,
                        .first_walk = (std::int64_t{1} << 32) - 70};
      EXPECT_EQ(walks_of(tested, rows.view(), job).values,
                walks_of(reference, rows.view(), job).values)
          << "seed " << seed;
    }
  }
}

TEST_F(Walks, DoNotDependOnThreadsOrLaunchChoices) {
  const Csr rows = skewed_rows(false, 1);
  for (const WalkBias bias : kBothOrders) {
    const WalkJob job{.walks = 450, .length = 40, .bias = bias};
    const Nodes expected = walks_of(reference, rows.view(), job).values;
    Context threaded = tested_context({.threads = 3});
    EXPECT_EQ(walks_of(threaded, rows.view(), job).values, expected);
    for (const kernels::TuningChoice& choice : backend_of(tested).tuning_choices()) {
      if (!choice.name.starts_with("walk")) continue;
      for (const int value : choice.candidates) {
        backend_of(tested).tune(choice.name, value);
        EXPECT_EQ(walks_of(tested, rows.view(), job).values, expected) << choice.name << value;
      }
    }
  }
}

TEST_F(Walks, DependOnTheSeedButNotOnHowTheCorpusIsCut) {
  const Csr rows = skewed_rows(true, 2);
  for (const WalkBias bias : kBothOrders) {
    const Nodes whole = walks_of(tested, rows.view(), {200, 6, bias}).values;
    Nodes joined = walks_of(tested, rows.view(), {77, 6, bias}).values;
    const Nodes rest = walks_of(tested, rows.view(), {123, 6, bias, {}, 0, 77}).values;
    joined.insert(joined.end(), rest.begin(), rest.end());
    EXPECT_EQ(joined, whole);
    EXPECT_NE(walks_of(tested, rows.view(), {200, 6, bias, {}, 1}).values, whole);
  }
}

TEST_F(Walks, EachRunStartsOnceFromEveryNodeInANewOrder) {
  const auto walks = walks_of(tested, skewed_rows(false, 3).view(), {300, 1});
  Nodes all(150);
  std::iota(all.begin(), all.end(), 0);
  const Nodes first = starts_of(walks, 0, 150);
  const Nodes second = starts_of(walks, 150, 150);
  EXPECT_TRUE(std::ranges::is_permutation(first, all));
  EXPECT_TRUE(std::ranges::is_permutation(second, all));
  EXPECT_NE(first, all);
  EXPECT_NE(first, second);
}

TEST_F(Walks, WriteNothingOutsideAStridedViewOfAnyLength) {
  constexpr NodeId kGuard = -77;
  const Csr rows = skewed_rows(false, 4);
  for (const WalkBias bias : kBothOrders) {
    const WalkPlan plan(tested, rows.view(), bias);
    for (const int length : {0, 1, 2, 15, 16, 17, 33}) {
      HostMatrix<NodeId> expected{39, length + 3, Nodes(39 * (length + 3), kGuard)};
      Matrix<NodeId> memory(tested, expected.view());
      const auto inside = [&](auto view) { return view.row_block(1, 37).col_block(1, length); };
      random_walks(tested, plan, inside(memory.view()));
      random_walks(reference, WalkPlan(reference, rows.view(), bias), inside(expected.view()));
      EXPECT_EQ(to_host(tested, memory.view()).values, expected.values) << "length " << length;
    }
  }
}

TEST_F(Walks, FromAnEmptyRowAreOneNodeLong) {
  const Csr rows = csr_of(4, {{}, {2}, {1}, {}});
  for (const WalkBias bias : {WalkBias{}, WalkBias{.p = 2}}) {
    EXPECT_EQ(walks_of(tested, rows.view(), {3, 3, bias, {0, 3, 1}}).values,
              (Nodes{0, kPad, kPad, 3, kPad, kPad, 1, 2, 1}));
    EXPECT_EQ(walks_of(tested, csr_of(1, {{}}).view(), {2, 2, bias}).values,
              (Nodes{0, kPad, 0, kPad}));
  }
}

TEST_F(Walks, FollowDirectionsAndArePaddedAfterADeadEnd) {
  const Graph path(EdgeList{.nodes = 8, .sources = {5, 6}, .targets = {6, 7}, .directed = true});
  for (const WalkBias bias : {WalkBias{}, WalkBias{0.01, 100}}) {
    EXPECT_EQ(walks_of(tested, path.outgoing(), {2, 5, bias, {5, 7}}).values,
              (Nodes{5, 6, 7, kPad, kPad, 7, kPad, kPad, kPad, kPad}));
  }
}

TEST_F(Walks, AnOnlyEdgeOfWeightZeroIsADeadEnd) {
  Csr rows = csr_of(3, {{1}, {2}, {0}});
  rows.weights = {2, 0, 2};
  for (const WalkBias bias : kBothOrders) {
    EXPECT_EQ(walks_of(tested, rows.view(), {1, 4, bias, {2}}).values, (Nodes{2, 0, 1, kPad}));
  }
}

TEST_F(Walks, AStartOutOfRangeGivesOnlyPadding) {
  const Csr rows = csr_of(1, {{0}});
  for (const WalkBias bias : kBothOrders) {
    EXPECT_EQ(walks_of(tested, rows.view(), {4, 2, bias, {1, 0, kNoNode, -9}}).values,
              (Nodes{kPad, kPad, 0, 0, kPad, kPad, kPad, kPad}));
  }
}

TEST_F(Walks, SurviveTheMostExtremeWeightsAndBiases) {
  constexpr float kHuge = std::numeric_limits<float>::max();
  Csr rows = csr_of(3, {{1, 1}, {0, 0, 2}, {2}});
  rows.weights = {kHuge, kHuge, kHuge, kHuge, 1e-44F, 1e-44F};
  EXPECT_EQ(walks_of(tested, rows.view(), {1, 5, {1e100, 1e-100}, {0}}).values,
            (Nodes{0, 1, 2, 2, 2}));
  EXPECT_EQ(walks_of(tested, rows.view(), {1, 5, {1e-100, 1e100}, {0}}).values,
            (Nodes{0, 1, 0, 1, 0}));
}

TEST_F(Walks, PlanFromDeviceMemoryAndThenAllocateNothing) {
  const Csr rows = skewed_rows(true, 5);
  const Buffer<std::int64_t> offsets(tested, rows.offsets);
  const Buffer<NodeId> indices(tested, rows.indices);
  const Buffer<float> weights(tested, rows.weights);
  const WalkPlan plan(
      tested,
      {150, 150, indices.size(), offsets.data(), indices.data(), weights.data(), tested.device()},
      {0.5, 2});
  Matrix<NodeId> walks(tested, 50, 9);
  const auto allocations = tested.memory().allocations;
  random_walks(tested, plan, walks.view());
  EXPECT_EQ(tested.memory().allocations, allocations);
  EXPECT_EQ(plan.nodes(), 150);
  EXPECT_EQ(to_host(tested, walks.view()).values,
            walks_of(reference, rows.view(), {50, 9, {0.5, 2}}).values);
}

void expect_linear_on_hubs(Context& context, NodeId leaves, std::int64_t walks) {
  for (const NodeId hubs : {1, 2}) {
    const Graph graph = hubs_and_leaves(hubs, leaves, /*weighted=*/true);
    for (const WalkBias bias : {WalkBias{100, 0.01}, {0.01, 100}}) {
      Matrix<NodeId> out(context, walks, 8);
      const std::size_t before = context.memory().bytes;
      const WalkPlan plan(context, graph.outgoing(), bias);
      EXPECT_LE(context.memory().bytes - before,
                48U * (graph.outgoing().entries + graph.nodes() + 1));
      random_walks(context, plan, out.view());
      const auto result = to_host(context, out.view());
      for (std::int64_t walk = 0; walk < walks; ++walk) {
        ASSERT_TRUE(kernels::in_range(std::min(result(walk, 6), result(walk, 7)), hubs));
      }
    }
  }
}

TEST_F(Walks, HubsTakeMemoryLinearInTheirEdges) {
  expect_linear_on_hubs(tested, 5000, 100);
}

TEST_F(Walks, DISABLED_SlowHubsWithAMillionLeavesTakeLinearMemory) {
  expect_linear_on_hubs(tested, 1'000'000, 100'000);
}

TEST_F(Walks, APlanNamesWhatIsWrongWithItsInput) {
  Csr rows = csr_of(2, {{1}, {0}});
  const auto plan = [&](WalkBias bias) {
    return [&, bias] { WalkPlan(tested, rows.view(), bias); };
  };
  EXPECT_TRUE(fails_with("p is 0, but must be positive", plan({0, 1})));
  EXPECT_TRUE(fails_with("q is -2", plan({1, -2})));
  EXPECT_TRUE(fails_with("q is nan", plan({1, std::numeric_limits<double>::quiet_NaN()})));
  EXPECT_TRUE(fails_with("p is inf", plan({std::numeric_limits<double>::infinity(), 1})));
  rows.weights = {1, -1};
  EXPECT_TRUE(fails_with("the edge from 1 to 0 has the weight -1", plan({})));
  rows.weights = {std::numeric_limits<float>::quiet_NaN(), 1};
  EXPECT_TRUE(fails_with("the weight nan at entry 0", plan({})));
  rows = csr_of(3, {{1}, {0}});
  EXPECT_TRUE(fails_with("is 2 x 3, but must be square", plan({})));
  rows = csr_of(2, {{2}, {0}});
  EXPECT_TRUE(fails_with("the index 2 at entry 0", plan({})));
}

TEST_F(Walks, NameWhatIsWrongWithTheirArguments) {
  const WalkPlan plan(tested, csr_of(2, {{1}, {0}}).view());
  Buffer<NodeId> memory(tested, 6);
  const auto walk = [&](const WalkPlan& on, WalkOptions options) {
    return [&, options] { random_walks(tested, on, as_matrix(memory.view(), 2, 2), options); };
  };
  EXPECT_TRUE(fails_with("first_walk is -1", walk(plan, {.first_walk = -1})));
  EXPECT_TRUE(fails_with("starts has 1 elements, but must have 2",
                         walk(plan, {.starts = memory.view().subspan(5, 1)})));
  EXPECT_TRUE(fails_with("must not overlap", walk(plan, {.starts = memory.view().subspan(3, 2)})));
  EXPECT_TRUE(fails_with("no node to start from", walk(WalkPlan(tested, Csr{}.view()), {})));
}

}  // namespace
}  // namespace hopvec::test

// The steps that build walk plans and alias tables, each against its plain serial definition.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/sparse/walkable_rows.hpp"
#include "host/training/batches/noise.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

using Plans = BackendTest;
using kernels::AliasSlot;
using kernels::kFanIn;
using kernels::kPieceEntries;
using Sizes = std::vector<std::int64_t>;
using Weights = std::vector<float>;

const std::vector<WalkBias> kEachKindOfPlan{{1, 1}, {3, 1}, {0.3, 7}};

Sizes around(const Sizes& thresholds) {
  Sizes sizes;
  for (const std::int64_t size : thresholds) sizes.insert(sizes.end(), {size - 1, size, size + 1});
  return sizes;
}

struct OnDevice {
  OnDevice(Context& context, const Csr& rows)
      : offsets(context, rows.offsets),
        indices(context, rows.indices),
        weights(context, rows.weights),
        view{rows.rows,      rows.cols,      indices.size(),  offsets.data(),
             indices.data(), weights.data(), context.device()} {}

  Buffer<std::int64_t> offsets;
  Buffer<NodeId> indices;
  Buffer<float> weights;
  CsrView view;
};

TEST_F(Plans, RunningSumsAreRightAtEveryLevelAndWrapAround) {
  std::mt19937_64 random;
  for (const std::int64_t size :
       around({1, kFanIn, 2 * kFanIn, kFanIn * kFanIn, (kFanIn + 1) * kFanIn,
               (kFanIn * kFanIn + kFanIn) * kFanIn})) {
    std::vector<std::uint64_t> values(size);
    std::ranges::generate(values, random);
    Buffer<std::uint64_t> sums(tested, values);
    accumulate_in_place(tested, sums.view());
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_TRUE(to_host(tested, sums.view()) == values) << size;
  }
}

TEST_F(Plans, ARowsTotalIsRightAtEveryLevel) {
  constexpr std::int64_t kFolded = kPieceEntries * kFanIn;
  for (const std::int64_t size :
       around({1, kPieceEntries, kFolded, 2 * kFolded, kFolded * kFanIn})) {
    for (const std::int64_t before : {0, 37}) {
      Weights weights(before + size);
      for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = static_cast<float>(i % 5) - 1.5F;
      const double expected =
          std::accumulate(weights.begin() + before, weights.end(), 0.0,
                          [](double sum, float w) { return sum + std::abs(w); });
      const Buffer<std::int64_t> offsets(tested, Sizes{0, before, before + size});
      const Buffer<float> on_device(tested, weights);
      const auto totals = row_totals(tested, {2, before + size, offsets.data()}, on_device.data());
      EXPECT_EQ(value_at(tested, totals.view(), 1), expected) << size << " after " << before;
    }
  }
}

Csr walkable_by_definition(const Csr& given) {
  Csr rows{given.rows, given.cols};
  for (std::int64_t row = 0; row < given.rows; ++row) {
    std::map<NodeId, double> merged;
    double largest = 0;
    for (std::int64_t entry = given.offsets[row]; entry < given.offsets[row + 1]; ++entry) {
      const float weight = weight_at(given.view(), entry);
      if (weight > 0) largest = std::max(largest, merged[given.indices[entry]] += weight);
    }
    for (const auto& [node, weight] : merged) {
      rows.indices.push_back(node);
      rows.weights.push_back(static_cast<float>(weight / largest));
    }
    rows.offsets.push_back(std::ssize(rows.indices));
  }
  if (std::ranges::count(rows.weights, 1) == std::ssize(rows.weights)) rows.weights.clear();
  return rows;
}

void expect_walkable(Context& context, const Csr& given) {
  const WalkableRows rows = walkable_rows(context, {context, as_given(given.view(), "rows")});
  const Csr expected = walkable_by_definition(given);
  EXPECT_EQ(to_host(context, rows.offsets.view()), expected.offsets);
  EXPECT_EQ(to_host(context, rows.nodes.view()), expected.indices);
  EXPECT_EQ(to_host(context, rows.weights.view()), expected.weights);
}

TEST_F(Plans, RowsAreSortedMergedScaledAndFreeOfZeros) {
  // A sort's keys have as many bits as the last row or column, and few columns make long runs.
  for (const std::int64_t cols : {2, 31, 32, 33, 600}) {
    for (const bool weighted : {false, true}) {
      Csr given = random_csr({.rows = std::min<std::int64_t>(cols + 8, 33),
                              .cols = cols,
                              .hub_rows = {63, 64, 65, 127, 128, 129, 400},
                              .weighted = weighted});
      for (std::size_t entry = 0; entry < given.weights.size(); entry += 7)
        given.weights[entry] = 0;
      SCOPED_TRACE(::testing::Message() << cols << " columns, weighted " << weighted);
      expect_walkable(tested, given);
    }
  }
  Csr even = csr_of(3, {{1, 0}, {2, 0, 2, 1}, {1}});
  even.weights = {5, 5, 1, 2, 1, 2, 7};
  expect_walkable(tested, even);
  std::ranges::fill(even.weights, 0);
  expect_walkable(tested, even);
}

TEST_F(Plans, TheOneFlawOfARowIsFoundOnEitherSideOfACut) {
  std::vector<NodeId> nodes(3 * kPieceEntries);
  std::iota(nodes.begin(), nodes.end(), 0);
  const Csr tidy = csr_of(std::ssize(nodes), {{5}, nodes});
  for (const std::int64_t position : around({2, kPieceEntries, std::ssize(nodes) - 2})) {
    SCOPED_TRACE(position);
    const std::int64_t entry = 1 + position;
    Csr rows = tidy;
    std::swap(rows.indices[entry - 1], rows.indices[entry]);
    expect_walkable(tested, rows);
    rows = tidy;
    rows.indices[entry] = rows.indices[entry - 1];
    expect_walkable(tested, rows);
    rows = tidy;
    rows.weights.assign(entry, 2);
    rows.weights.resize(rows.indices.size(), 3);
    expect_walkable(tested, rows);
  }
}

std::vector<AliasSlot> alias_table(Context& context, const Weights& weights) {
  return to_host(context, data_of(NodeDistribution(context, weights)).slots.view());
}

/// With two stacks, in doubles.
std::vector<AliasSlot> voses_table(const Weights& weights) {
  const auto size = static_cast<std::int32_t>(weights.size());
  const double scale = size / std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<AliasSlot> slots;
  std::vector<double> shares;
  std::vector<std::int32_t> light;
  std::vector<std::int32_t> heavy;
  for (std::int32_t i = 0; i < size; ++i) {
    (shares.emplace_back(weights[i] * scale) < 1 ? light : heavy).push_back(i);
    slots.push_back({std::numeric_limits<std::uint32_t>::max(), i});
  }
  while (!light.empty() && !heavy.empty()) {
    const std::int32_t taker = light.back();
    const std::int32_t giver = heavy.back();
    light.pop_back();
    slots[taker] = {static_cast<std::uint32_t>(shares[taker] * 0x1p32), giver};
    shares[giver] -= 1 - shares[taker];
    if (shares[giver] >= 1) continue;
    heavy.pop_back();
    light.push_back(giver);
  }
  return slots;
}

/// The gaps' running sums have a second level from 32 pieces on, and the total from 64.
const Sizes kTableSizes =
    around({2, kPieceEntries, 2 * kPieceEntries, 32 * kPieceEntries, kFanIn* kPieceEntries});

TEST_F(Plans, AnAliasTableIsVoses) {
  std::mt19937 random;
  for (const std::int64_t size : kTableSizes) {
    Weights weights(size);
    for (float& weight : weights) weight = std::exp2(static_cast<float>(random() >> 8) * 0x1p-21F);
    const std::vector<AliasSlot> slots = alias_table(tested, weights);
    const std::vector<AliasSlot> expected = voses_table(weights);
    for (std::int64_t i = 0; i < size; ++i) {
      ASSERT_EQ(slots[i].alias, expected[i].alias) << i << " of " << size;
      // The slots are smaller by 2^-43, which adds up along the sweep.
      ASSERT_NEAR(slots[i].threshold, expected[i].threshold, 2 + size * 0x1p-11)
          << i << " of " << size;
    }
  }
}

void expect_chances(const std::vector<AliasSlot>& slots, const Weights& weights) {
  std::vector<double> shares(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    shares[i] += slots[i].threshold * 0x1p-32;
    shares.at(slots[i].alias) += 1 - slots[i].threshold * 0x1p-32;
  }
  const auto size = static_cast<double>(slots.size());
  const double scale = size / std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    ASSERT_NEAR(shares[i], weights[i] * scale, weights[i] == 0 ? 0 : (size + 1) * 0x1p-32) << i;
  }
}

TEST_F(Plans, AnAliasTableHasTheRightChancesForLopsidedWeights) {
  constexpr float kHuge = std::numeric_limits<float>::max();
  for (const std::int64_t size : around({kPieceEntries, 5 * kPieceEntries})) {
    for (const auto& [one, rest] : {std::pair{1.0F, 1.0F},
                                    {1, 0},
                                    {0, 1},
                                    {1e6, 1},
                                    {2, 3},
                                    {kHuge, 1e-44F},
                                    {1e-44F, kHuge},
                                    {1e-44F, 3e-44F}}) {
      for (const std::int64_t place : {std::int64_t{0}, size / 2, size - 1}) {
        SCOPED_TRACE(::testing::Message()
                     << one << " at " << place << " of " << size << " x " << rest);
        Weights weights(size, rest);
        weights[place] = one;
        expect_chances(alias_table(tested, weights), weights);
      }
    }
  }
  Weights ties(640);
  for (std::size_t i = 0; i < ties.size(); ++i) ties[i] = static_cast<float>(i % 5);
  expect_chances(alias_table(tested, ties), ties);
}

/// Nodes 0, 1, ... lead to the first `sizes[0]`, `sizes[1]`, ... nodes, which mostly lead back.
Graph with_hubs(const Sizes& sizes, bool weighted, bool directed = true) {
  EdgeList edges{.nodes = static_cast<NodeId>(std::ranges::max(sizes)), .directed = directed};
  const auto add = [&](NodeId from, NodeId to) {
    edges.sources.push_back(from);
    edges.targets.push_back(to);
    const float weight = to == 3 && from % 2 == 0 ? 1e5F : static_cast<float>(1 + (from + to) % 13);
    if (weighted) edges.weights.push_back(weight);
  };
  const auto hubs = static_cast<NodeId>(sizes.size());
  for (NodeId hub = 0; hub < hubs; ++hub) {
    for (NodeId node = 0; node < sizes[hub]; ++node) {
      add(hub, node);
      if (node >= hubs && node % 5 != 0) add(node, hub);
    }
  }
  return Graph(edges);
}

TEST_F(Plans, HaveTheSameBitsOnEveryBackEnd) {
  const Sizes sizes =
      around({1, kernels::PlanTrials::kShortRow, kPieceEntries, 2 * kPieceEntries, 400});
  Context threaded = tested_context({.threads = 3});
  for (const bool weighted : {false, true}) {
    const Graph graph = with_hubs(sizes, weighted);
    for (const WalkBias bias : kEachKindOfPlan) {
      EXPECT_TRUE(bytes_of(threaded, WalkPlan(threaded, graph.outgoing(), bias)) ==
                  bytes_of(reference, WalkPlan(reference, graph.outgoing(), bias)))
          << "weighted " << weighted << ", p " << bias.p;
    }
  }
  // The hub lies across the end of the CPU's first block of pieces.
  EdgeList star{.nodes = 1500};
  for (NodeId leaf = 0; leaf < star.nodes; ++leaf) {
    star.sources.push_back(1000);
    star.targets.push_back(leaf);
    star.weights.push_back(static_cast<float>(1 + leaf % 11));
  }
  const Graph large(star);
  EXPECT_TRUE(bytes_of(threaded, WalkPlan(threaded, large.outgoing(), {0.3, 7})) ==
              bytes_of(reference, WalkPlan(reference, large.outgoing(), {0.3, 7})));
}

TEST_F(Plans, WeighTheKindsOfStepOnlyBesideAShortRow) {
  constexpr NodeId kShort = kernels::PlanTrials::kShortRow;
  for (const std::int64_t size : around({kShort})) {
    // Two sides, each joined to all of the other: no step is common, so none needs a look-up.
    for (const NodeId other : {static_cast<NodeId>(size), 3 * kShort}) {
      EdgeList edges{.nodes = static_cast<NodeId>(size + other)};
      for (NodeId edge = 0; edge < size * other; ++edge) {
        edges.sources.push_back(edge % other);
        edges.targets.push_back(other + edge / other);
      }
      const WalkPlan plan(tested, Graph(edges).outgoing(), {1, 0.5});
      for (const kernels::Arc& arc : to_host(tested, data_of(plan).arcs.view())) {
        ASSERT_EQ(arc.sure_up_to == kernels::kAlwaysSure, size <= kShort) << size << ", " << other;
      }
    }
  }
}

TEST_F(Plans, NameTheFirstFaultOfAMatrixOnTheHostOrTheDevice) {
  const Csr sound = random_csr({.rows = 300, .cols = 300, .hub_rows = {200}, .weighted = true});
  const auto expect_refused = [&](const std::string& words, const auto& damage) {
    Csr rows = sound;
    damage(rows);
    const OnDevice on_device(tested, rows);
    const std::size_t held = tested.memory().bytes;
    for (const CsrView& view : {rows.view(), on_device.view}) {
      EXPECT_TRUE(fails_with(words, [&] { WalkPlan(tested, view, {2, 3}); }));
    }
    EXPECT_EQ(tested.memory().bytes, held);
  };
  expect_refused("WalkPlan: the graph has offsets from -1 to",
                 [](Csr& rows) { rows.offsets[0] = -1; });
  expect_refused("has offsets from 0 to 99999,", [](Csr& rows) { rows.offsets.back() = 99999; });
  expect_refused("offsets that fall at row 40",
                 [](Csr& rows) { rows.offsets[40] = rows.offsets[280] = 99999; });
  expect_refused("offsets that fall at row 39",
                 [](Csr& rows) { rows.offsets[40] = std::numeric_limits<std::int64_t>::min(); });
  constexpr std::int64_t kLongest = std::numeric_limits<NodeId>::max();
  expect_refused("fall at row 1", [](Csr& rows) { rows.offsets[1] = kLongest; });
  expect_refused("over 2147483647 entries in row 0",
                 [](Csr& rows) { rows.offsets[1] = kLongest + 1; });
  expect_refused("the index 300 at entry 700, but 300 columns", [](Csr& rows) {
    rows.indices[700] = rows.indices[701] = rows.indices[1200] = 300;
  });
  expect_refused("the index -1 at entry 900", [](Csr& rows) {
    rows.weights[3] = -1;
    rows.indices[900] = -1;
  });
  for (const float weight : {INFINITY, -INFINITY, NAN}) {
    expect_refused("at entry 800; it must be finite",
                   [&](Csr& rows) { rows.weights[800] = weight; });
  }
  const std::int64_t row = std::ranges::upper_bound(sound.offsets, 600) - sound.offsets.begin() - 1;
  expect_refused("WalkPlan: the edge from " + std::to_string(row) + " to " +
                     std::to_string(sound.indices[600]) + " has the weight -2;",
                 [](Csr& rows) { rows.weights[600] = rows.weights[1100] = -2; });

  CsrView overstated = sound.view();
  overstated.entries = std::int64_t{1} << 30;
  EXPECT_TRUE(fails_with("must run from 0 to its", [&] { WalkPlan(tested, overstated); }));
}

template <typename Offset, typename Index>
WalkPlan plan_from(Context& context, const std::vector<Offset>& offsets,
                   const std::vector<Index>& indices) {
  const Buffer<Offset> own_offsets(context, offsets);
  const Buffer<Index> own_indices(context, indices);
  const GivenMatrix given{kWalkedGraph, own_offsets.size() - 1, 3, own_offsets.view(),
                          own_indices.view()};
  return make_walk_plan(context, {context, given}, {});
}

TEST_F(Plans, TakeIndicesOfEitherWidthAndKeepNoneOfTheCallersMemory) {
  using Narrow = std::int32_t;
  using Wide = std::int64_t;
  const auto expected =
      bytes_of(reference, WalkPlan(reference, csr_of(3, {{1, 2}, {}, {0}}).view()));
  EXPECT_EQ(bytes_of(tested, plan_from<Narrow, Wide>(tested, {0, 2, 2, 3}, {1, 2, 0})), expected);
  EXPECT_EQ(bytes_of(tested, plan_from<Wide, Narrow>(tested, {0, 2, 2, 3}, {1, 2, 0})), expected);
  EXPECT_TRUE(fails_with("the index 4294967297 at entry 1", [&] {
    plan_from<Wide, Wide>(tested, {0, 2, 2, 3}, {1, (Wide{1} << 32) + 1, 0});
  }));
  EXPECT_TRUE(fails_with("no offsets", [&] { plan_from<Wide, Wide>(tested, {}, {}); }));
}

std::vector<Graph> graphs_of_each_kind() {
  const Sizes sizes{150, 70, 3};
  return {with_hubs(sizes, false),
          with_hubs(sizes, true),
          with_hubs(sizes, false, /*directed=*/false),
          with_hubs(sizes, true, /*directed=*/false),
          Graph({4, {0, 1, 2}, {1, 2, 3}, {2, 2, 2}}),
          Graph({4, {0, 1, 2}, {1, 2, 3}, {2, 0, 5}}),
          Graph({4, {0}, {1}, {0}}),
          Graph(EdgeList{70})};
}

TEST_F(Plans, NoiseFollowsTheIncomingWeightToThePowerThreeQuarters) {
  for (const Graph& graph : graphs_of_each_kind()) {
    Weights expected(graph.nodes());
    for (std::int64_t entry = 0; entry < graph.outgoing().entries; ++entry) {
      expected[graph.outgoing().indices[entry]] += weight_at(graph.outgoing(), entry);
    }
    for (float& weight : expected) weight = static_cast<float>(std::pow(double{weight}, 0.75));
    if (std::ranges::max(expected) == 0) std::ranges::fill(expected, 1);
    EXPECT_EQ(noise_weights(tested, graph), expected);

    const auto draws = [](Context& context, const NodeDistribution& noise) {
      Buffer<NodeId> nodes(context, 500);
      draw_nodes(context, noise, nodes.view(), {});
      return to_host(context, nodes.view());
    };
    const auto drawn = draws(reference, NodeDistribution(reference, expected));
    EXPECT_EQ(draws(tested, noise_distribution(tested, graph)), drawn);
    EXPECT_EQ(draws(tested, plan_walks_and_noise(tested, graph, {}).noise), drawn);
  }
}

TEST_F(Plans, TakeWhatACountingContextSaysAndNoMoreThanTheirBound) {
  for (const Graph& graph : graphs_of_each_kind()) {
    for (const WalkBias bias : kEachKindOfPlan) {
      Context real = tested_context();
      Context counting = counting_context(real);
      const WalksAndNoise made = plan_walks_and_noise(real, graph, bias);
      const WalksAndNoise counted = plan_walks_and_noise(counting, graph, bias);
      EXPECT_EQ(counting.memory().bytes, real.memory().bytes);
      EXPECT_EQ(counting.memory().peak_bytes, real.memory().peak_bytes);
      EXPECT_LE(real.memory().bytes, walk_plan_bytes(graph, bias).kept + 8 * graph.nodes());
      EXPECT_LE(real.memory().peak_bytes, planning_bytes(graph, bias));
    }
  }
}

}  // namespace
}  // namespace hopvec::test

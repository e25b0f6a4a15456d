// Finding communities, taking rows in their order, and renumbering by them.
#include "host/sparse/locality.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "hopvec/ops/layer.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/topology.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Communities = BackendTest;
using Ids = std::vector<NodeId>;
using Rows = std::vector<Ids>;
using Floats = std::vector<float>;

/// Small graphs stand for large ones where only this many rows count as near.
constexpr NodeId kNear = 100;
constexpr NodeId kNodes = 2100;  // More than a GPU's window.
constexpr NodeId kGroups = 21;

Ids identity(std::int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

/// A directed graph in which node v is in the community v mod `groups`. Every tenth entry may lead
/// anywhere. Some rows are empty, some have loops, and two are hubs.
Rows planted(NodeId nodes, NodeId groups, int length) {
  std::mt19937 random(1);
  Rows rows(nodes);
  for (NodeId row = 0; row < nodes; ++row) {
    const int count = row % 101 == 7 ? 0 : row == 40 ? 2100 : row == 43 ? 1025 : length + row % 5;
    for (int entry = 0; entry < count; ++entry) {
      const auto col = static_cast<NodeId>(random() % nodes);
      rows[row].push_back(random() % 10 == 0 ? col : col - col % groups + row % groups);
    }
    if (row % 50 == 1) rows[row].insert(rows[row].end(), 2, row);
  }
  return rows;
}

Topology topology_from(Context& context, const Rows& rows, const TopologyOptions& options = {}) {
  const Csr csr = csr_of(std::ssize(rows), rows);
  return Topology::from_csr(context, csr.cols,
                            Span<const std::int64_t>{csr.offsets.data(), csr.rows + 1},
                            Span<const NodeId>{csr.indices.data(), csr.offsets.back()}, options);
}

Locality locality_of(Context& context, const Topology& topology) {
  return find_locality(context, data_of(topology).matrix.view().csr, kNear);
}

/// What a reused topology would be, were it large enough to look for an order.
Topology in_order(Context& context, const Topology& plain) {
  const Topology::Data& data = data_of(plain);
  const Buffer<NodeId> same(context, identity(plain.rows()));
  Locality locality = locality_of(context, plain);
  EXPECT_EQ(locality.kind, Locality::Found);
  return Access::share<Topology>(std::make_shared<Topology::Data>(
      context, data.options, data.edges, data.matrix.renumbered(context, data.options, same.data()),
      std::move(locality)));
}

Buffer<float> positive_values(Context& context, std::int64_t count) {
  Floats values = random_matrix(1, count, 2).values;
  for (float& value : values) value += 2;
  return {context, values};
}

/// Wide enough that a CPU takes the order, which it does past 8 MiB.
int width_for(const Context& context) {
  return context.device().kind == DeviceKind::Cpu ? 1003 : 4;
}

TEST_F(Communities, AreRecoveredAlikeEverywhere) {
  const Rows rows = planted(kNodes, kGroups, 12);
  const auto ranks_on = [&](Context context) {
    return to_host(context, locality_of(context, topology_from(context, rows)).ranks.view());
  };
  const Ids ranks = ranks_on(tested);
  Ids sorted = ranks;
  std::ranges::sort(sorted);
  ASSERT_EQ(sorted, identity(kNodes));
  EXPECT_EQ(ranks, ranks_on(reference));

  // An empty row has nothing to go by.
  std::vector<int> groups(kNodes, -1);
  for (NodeId row = 0; row < kNodes; ++row) {
    if (!rows[row].empty()) groups[ranks[row]] = row % kGroups;
  }
  std::erase(groups, -1);
  const auto runs = std::unique(groups.begin(), groups.end()) - groups.begin();
  EXPECT_LE(runs, 2 * kGroups);
}

TEST_F(Communities, AreTheSameWithLoops) {
  Rows rows = planted(kNodes, kGroups, 5);
  for (Ids& row : rows) row.resize(std::min<std::size_t>(row.size(), kernels::kVoters - 1));
  const auto ranks_with = [&](SelfLoops loops) {
    return to_host(tested, locality_of(tested, topology_from(tested, rows, {loops})).ranks.view());
  };
  const Ids ranks = ranks_with(SelfLoops::AsGiven);
  ASSERT_EQ(std::ssize(ranks), kNodes);
  EXPECT_EQ(ranks_with(SelfLoops::OneMore), ranks);
}

TEST_F(Communities, AreNotFoundWhereAnOrderWouldGainNothing) {
  constexpr NodeId kFew = 1000;
  const auto kind = [&](const Rows& rows) {
    const Locality found = locality_of(tested, topology_from(tested, rows));
    EXPECT_EQ(found.ranks.size(), 0);
    return found.kind;
  };
  EXPECT_EQ(kind(planted(kFew, 1, 20)), Locality::None) << "random";
  EXPECT_EQ(kind(planted(4 * kNear - 1, 3, 12)), Locality::None) << "small";
  EXPECT_EQ(kind(Rows(kFew)), Locality::None) << "empty";

  Rows stars(kFew, Ids{0, 1, 2});
  for (const NodeId hub : {0, 1, 2}) stars[hub] = identity(kFew);
  EXPECT_EQ(kind(stars), Locality::None);

  Rows ring(kFew);
  for (NodeId row = 0; row < kFew; ++row) {
    for (const NodeId step : {1, 30, kFew - 30, kFew - 1}) ring[row].push_back((row + step) % kFew);
  }
  EXPECT_EQ(kind(ring), Locality::AsGiven);
}

TEST_F(Communities, LeaveEveryBitOfBothPasses) {
  const Topology plain = topology_from(tested, planted(kNodes, kGroups, 5));
  const Topology ordered = in_order(tested, plain);
  for (const bool transposed : {false, true}) {
    const kernels::PlannedRows& rows = data_of(ordered).side(tested, transposed).view();
    EXPECT_TRUE(tested.device().kind == DeviceKind::Cpu ? rows.ordered != nullptr : rows.local);
  }
  const int width = width_for(tested);
  const Matrix<> x(tested, random_matrix(kNodes, width, 1).view());
  const Buffer<float> values = positive_values(tested, plain.edges());
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
    const auto run = [&](const Topology& topology) {
      const AggregationPlan plan(tested, topology, {}, {reduce});
      Matrix<> out(tested, x.view());
      Matrix<> gradient(tested, x.view());
      Matrix<std::int32_t> argmax(tested, reduce == Reduce::Max ? kNodes : 0, width);
      Buffer<float> dots(tested, plain.edges());
      const AggregateOptions options{reduce == Reduce::Mean, argmax.view(), values.view()};
      aggregate(tested, plan, x.view(), out.view(), options);
      aggregate_backward(tested, plan, x.view(), gradient.view(), options);
      edge_dot(tested, plan, out.view(), x.view(), dots.view());
      return std::tuple(to_host(tested, out.view()).values, to_host(tested, argmax.view()).values,
                        to_host(tested, gradient.view()).values, to_host(tested, dots.view()));
    };
    EXPECT_TRUE(run(ordered) == run(plain)) << static_cast<int>(reduce);
  }
}

TEST_F(Communities, LeaveEveryBitOfTheFusedLayer) {
  constexpr int kOut = 3;
  const Topology plain = topology_from(tested, planted(kNodes, kGroups, 5));
  const int width = width_for(tested);
  const Matrix<> x(tested, random_matrix(kNodes, width, 1).view());
  const Matrix<> weights(tested, random_matrix(width, kOut, 3).view());
  const Buffer<float> values = positive_values(tested, plain.edges());
  const auto run = [&](const Topology& topology) {
    Layer layer(tested, {tested, topology, values.view(), {Reduce::Max}},
                {width, 0, kOut, Combine::Sum, {Activation::Tanh, true}, LayerStrategy::Fused});
    Matrix<> y(tested, kNodes, kOut);
    Matrix<> sums(tested, kNodes, width);
    Matrix<std::int32_t> argmax(tested, kNodes, width);
    Buffer<float> norms(tested, kNodes);
    layer.forward(tested, LayerInputs<float>{x.view(), x.view(), weights.view()}, y.view(),
                  LayerTape{sums.view(), argmax.view(), norms.view()});
    return std::tuple(to_host(tested, y.view()).values, to_host(tested, sums.view()).values,
                      to_host(tested, argmax.view()).values, to_host(tested, norms.view()));
  };
  EXPECT_TRUE(run(in_order(tested, plain)) == run(plain));
}

TEST_F(Communities, RenumberNodesButNotEdges) {
  constexpr int kWidth = 4;
  const Rows rows = planted(kNodes, kGroups, 5);
  const Matrix<> x(tested, random_matrix(kNodes, kWidth, 1).view());
  for (const TopologyOptions& options : {TopologyOptions{}, {SelfLoops::ExactlyOne, false, true}}) {
    const Topology plain = topology_from(tested, rows, options);
    const Reordered reordered = in_order(tested, plain).reordered(tested);
    EXPECT_EQ(to_host(tested, reordered.new_ids.view()),
              to_host(tested, locality_of(tested, plain).ranks.view()));
    const Buffer<float> values = positive_values(tested, plain.edges());
    const auto moved = [&](const Matrix<>& matrix, const Buffer<NodeId>& ids) {
      Matrix<> result(tested, kNodes, kWidth);
      gather_rows(tested, matrix.view(), ids.view(), result.view());
      return result;
    };
    struct Results {
      Matrix<> out;
      Matrix<> gradient;
      Floats values_gradient;
    };
    const auto run = [&](const Topology& topology, const Matrix<>& in) {
      const AggregationPlan plan(tested, topology, values.view(), {Reduce::Gcn});
      Results results{{tested, kNodes, kWidth}, {tested, kNodes, kWidth}};
      Buffer<float> values_gradient(tested, topology.edges());
      aggregate(tested, plan, in.view(), results.out.view());
      aggregate_backward(tested, plan, in.view(), results.gradient.view());
      aggregate_values_backward(tested, plan, in.view(), in.view(), values_gradient.view());
      results.values_gradient = to_host(tested, values_gradient.view());
      return results;
    };
    const Results expected = run(plain, x);
    const Results actual = run(reordered.topology, moved(x, reordered.old_ids));
    EXPECT_EQ(to_host(tested, moved(actual.out, reordered.new_ids).view()).values,
              to_host(tested, expected.out.view()).values);
    EXPECT_TRUE(near(to_host(tested, moved(actual.gradient, reordered.new_ids).view()),
                     to_host(tested, expected.gradient.view()), 1e-5));
    EXPECT_TRUE(near(actual.values_gradient, expected.values_gradient, 1e-5));
  }
}

TEST_F(Communities, RenumberOnlyASquareTopologyThatGains) {
  for (const Rows& rows : {Rows{}, Rows{{2}, {}, {0, 1}}}) {
    const Reordered same = topology_from(tested, rows).reordered(tested);
    EXPECT_EQ(to_host(tested, same.old_ids.view()), identity(std::ssize(rows)));
    EXPECT_EQ(to_host(tested, same.new_ids.view()), identity(std::ssize(rows)));
  }
  const Span<const NodeId> none;
  EXPECT_TRUE(fails_with("needs a square matrix, but this one is 2 x 3", [&] {
    static_cast<void>(Topology::from_coo(tested, 2, 3, none, none).reordered(tested));
  }));
}

TEST_F(Communities, ReplaceBandsOnlyForShortRows) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU has no bands";
  constexpr NodeId kMany = 4 * kernels::kNearRows;
  for (const int length : {8, 26}) {
    const Topology topology = topology_from(tested, planted(kMany, 128, length), {.reused = true});
    EXPECT_EQ(data_of(topology).locality.kind, Locality::Found);
    EXPECT_EQ(data_of(topology).bands(tested, false) != nullptr, length > 25);
  }
}

TEST_F(Communities, AreSoughtByALargeReusedTopology) {
  if (tested.description().find("Emulated") != std::string::npos) {
    GTEST_SKIP() << "the smaller cases emulate the same kernels";
  }
  constexpr NodeId kMany = 4 * kernels::kNearRows;
  constexpr int kWidth = 80;  // A CPU streams so large a result.
  const Rows rows = planted(kMany, 128, 8);
  const Topology once = topology_from(tested, rows);
  const Topology reused = topology_from(tested, rows, {.reused = true});
  EXPECT_EQ(data_of(once).locality.kind, Locality::None);
  ASSERT_EQ(data_of(reused).locality.kind, Locality::Found);

  const Matrix<> x(tested, random_matrix(kMany, kWidth, 1).view());
  const auto sums = [&](const Topology& topology) {
    Matrix<> out(tested, kMany, kWidth);
    aggregate(tested, {tested, topology, {}}, x.view(), out.view());
    return to_host(tested, out.view()).values;
  };
  EXPECT_TRUE(sums(reused) == sums(once));

  const Ids ranks = to_host(tested, data_of(reused).locality.ranks.view());
  for (Context context : {reference, tested_context({.threads = 3})}) {
    const Reordered first = topology_from(context, rows).reordered(context);
    EXPECT_TRUE(to_host(context, first.new_ids.view()) == ranks);
    const Reordered second = first.topology.reordered(context);
    EXPECT_TRUE(to_host(context, second.new_ids.view()) == identity(kMany));
  }
}

}  // namespace
}  // namespace hopvec::test

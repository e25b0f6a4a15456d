// Exhaustive checks of the parts of a walk that its statistics reach only rarely.
#include "host/ops/walk_tables.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "host/graph/csr.hpp"
#include "kernels/common/exact_step.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using kernels::WalkGraph;
using kernels::WalkRow;

constexpr kernels::StepFactors kFactors{.back = 3, .common = 1, .outward = 2};

bool leads_to(const Csr& rows, NodeId from, NodeId to) {
  return std::count(rows.indices.begin() + rows.offsets[from],
                    rows.indices.begin() + rows.offsets[from + 1], to) != 0;
}

TEST(WalkTables, RowsAreSortedMergedScaledAndFreeOfZeros) {
  Csr rows = csr_of(3, {{1, 0}, {2, 0, 2, 1}, {1}});
  rows.weights = {5, 5, 1, 1, 3, 0, 0};
  const Csr walkable = walkable_rows(rows.view());
  EXPECT_EQ(walkable.offsets, (std::vector<std::int64_t>{0, 2, 4, 4}));
  EXPECT_EQ(walkable.indices, (std::vector<NodeId>{0, 1, 0, 2}));
  EXPECT_EQ(walkable.weights, (std::vector<float>{1, 1, 0.25, 1}));
  rows.weights = {5, 5, 1, 2, 1, 2, 7};
  EXPECT_TRUE(walkable_rows(rows.view()).weights.empty());
}

TEST(WalkTables, NeighbourSetsHoldExactlyTheirRowsEvenWhenBucketsSpill) {
  const Csr rows = walkable_rows(random_csr({.rows = 500, .cols = 500, .most_entries = 90}).view());
  const auto buckets = second_order_tables(rows, kFactors, 2).buckets;
  int spilled = 0;
  for (NodeId from = 0; from < rows.rows; ++from) {
    const auto set = neighbours_of(row_of(WalkGraph{.offsets = rows.offsets.data()}, from));
    for (NodeId to = 0; to < rows.cols; ++to) {
      const bool expected = leads_to(rows, from, to);
      ASSERT_EQ(set.contains(buckets.data(), to), expected) << from << " to " << to;
      spilled += expected && !buckets[set.home(to)].holds(to) ? 1 : 0;
    }
  }
  EXPECT_GT(spilled, 0);
}

std::vector<double> shares_by_definition(const Csr& rows, NodeId previous, const WalkRow& here) {
  std::vector<double> shares;
  double total = 0;
  for (std::int64_t entry = here.begin; entry < here.begin + here.size; ++entry) {
    const NodeId next = rows.indices[entry];
    const double onward = leads_to(rows, previous, next) ? kFactors.common : kFactors.outward;
    shares.push_back(weight_at(rows.view(), entry) * (next == previous ? kFactors.back : onward));
    total += shares.back();
  }
  for (double& share : shares) share /= total;
  return shares;
}

/// Feeds the step a Fibonacci lattice, which covers its two random numbers far more evenly than
/// chance would.
std::vector<double> shares_drawn(const kernels::ExactStep& step, std::uint32_t size) {
  constexpr std::uint32_t kPoints = 2048;
  std::vector<double> shares(size);
  for (std::uint32_t point = 0; point < kPoints; ++point) {
    shares.at(step.draw({{point << 21, 0, point * 0x9E3779B9U, 0}})) += 1.0 / kPoints;
  }
  return shares;
}

TEST(WalkTables, AnExactStepHasTheRightSharesAfterEveryEdge) {
  for (const bool weighted : {false, true}) {
    Csr rows = walkable_rows(
        random_csr({.rows = 14, .cols = 14, .hub_rows = {20, 20, 12}, .weighted = true}).view());
    if (!weighted) rows.weights.clear();
    const SecondOrderTables tables = second_order_tables(rows, kFactors, 1);
    const WalkGraph graph{.offsets = rows.offsets.data(),
                          .arcs = tables.arcs.data(),
                          .buckets = tables.buckets.data(),
                          .running_weights = weighted ? tables.running_weights.data() : nullptr,
                          .factors = kFactors};
    for (NodeId node = 0; node < rows.rows; ++node) {
      for (std::int64_t entry = rows.offsets[node]; entry < rows.offsets[node + 1]; ++entry) {
        const WalkRow here = row_of(graph, rows.indices[entry]);
        if (here.size == 0) continue;
        const kernels::ExactStep step(graph, row_of(graph, node), here, tables.arcs[entry].back);
        const std::vector<double> drawn = shares_drawn(step, here.size);
        const std::vector<double> expected = shares_by_definition(rows, node, here);
        for (std::uint32_t i = 0; i < here.size; ++i) {
          ASSERT_NEAR(drawn[i], expected[i], 0.004) << node << " to " << here.node << ", " << i;
        }
      }
    }
  }
}

}  // namespace
}  // namespace hopvec::test

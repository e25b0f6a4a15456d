// Exhaustive checks of the parts of a walk that its statistics reach only rarely.
#include "host/sparse/walk_tables.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/walkable_rows.hpp"
#include "kernels/common/exact_step.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

using kernels::WalkGraph;
using kernels::WalkRow;

constexpr WalkBias kBias{.p = 1.0 / 3, .q = 0.5};
constexpr kernels::StepFactors kFactors{.back = 3, .common = 1, .outward = 2};

bool leads_to(const Csr& rows, NodeId from, NodeId to) {
  return std::count(rows.indices.begin() + rows.offsets[from],
                    rows.indices.begin() + rows.offsets[from + 1], to) != 0;
}

/// Sorted, and without repeats.
Csr tidy_csr(const RandomCsrOptions& options) {
  Context context;
  const Csr given = random_csr(options);
  const WalkableRows rows = walkable_rows(context, {context, as_given(given.view(), "rows")});
  return {given.rows, given.cols, to_host(context, rows.offsets.view()),
          to_host(context, rows.nodes.view()), to_host(context, rows.weights.view())};
}

TEST(WalkTables, NeighbourSetsHoldExactlyTheirRowsEvenWhenBucketsSpill) {
  Context context;
  const Csr rows = tidy_csr({.rows = 500, .cols = 500, .most_entries = 90});
  const WalkPlan plan(context, rows.view(), kBias);
  const kernels::NeighbourBucket* buckets = data_of(plan).graph.buckets;
  int spilled = 0;
  for (NodeId from = 0; from < rows.rows; ++from) {
    const auto set = neighbours_of(row_of(WalkGraph{.offsets = rows.offsets.data()}, from));
    for (NodeId to = 0; to < rows.cols; ++to) {
      const bool expected = leads_to(rows, from, to);
      ASSERT_EQ(set.contains(buckets, to), expected) << from << " to " << to;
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
    Context context;
    Csr rows = tidy_csr({.rows = 14, .cols = 14, .hub_rows = {20, 20, 12}, .weighted = true});
    if (!weighted) rows.weights.clear();
    const WalkPlan plan(context, rows.view(), kBias);
    const WalkGraph& graph = data_of(plan).graph;
    for (NodeId node = 0; node < rows.rows; ++node) {
      for (std::int64_t entry = rows.offsets[node]; entry < rows.offsets[node + 1]; ++entry) {
        const WalkRow here = row_of(graph, rows.indices[entry]);
        if (here.size == 0) continue;
        const kernels::ExactStep step(graph, row_of(graph, node), here, graph.arcs[entry].back);
        const std::vector<double> drawn = shares_drawn(step, here.size);
        const std::vector<double> expected = shares_by_definition(rows, node, here);
        for (std::uint32_t i = 0; i < here.size; ++i) {
          ASSERT_NEAR(drawn[i], expected[i], 0.004) << node << " to " << here.node << ", " << i;
        }
      }
    }
  }
}

/// Rows of nearly equal length, which lead to the nodes on both sides.
Csr band(NodeId nodes, std::int64_t entries) {
  Csr rows{nodes, nodes};
  for (NodeId row = 0; row < nodes; ++row) {
    const auto length = static_cast<NodeId>(entries / nodes + (row < entries % nodes ? 1 : 0));
    const NodeId first = std::clamp(row - length / 2, 0, nodes - length);
    for (NodeId node = first; node < first + length; ++node) rows.indices.push_back(node);
    rows.offsets.push_back(std::ssize(rows.indices));
  }
  return rows;
}

TEST(WalkTables, DoNotDependOnHowTheCpuSharesOutTheWork) {
  Context reference = reference_context();
  const auto expect_same = [&](int threads, NodeId nodes, std::int64_t entries) {
    Context context({.threads = threads});
    const Csr rows = band(nodes, entries);
    EXPECT_TRUE(bytes_of(context, WalkPlan(context, rows.view(), kBias)) ==
                bytes_of(reference, WalkPlan(reference, rows.view(), kBias)))
        << nodes << " nodes, " << entries << " entries";
  };
  for (const int change : {-1, 0, 1}) {
    expect_same(3, 100, 1024 + change);               // A batch of edges to link.
    expect_same(3, 300, 64 * (1024 - 300 + change));  // A block of pieces.
    expect_same(3, 16384 + change, 20000);            // A block of items.
    expect_same(3, 300, 65536 + change);              // A second range of rows to link.
    expect_same(32 + change, 3000, 33 << 15);         // The most ranges.
  }
}

}  // namespace
}  // namespace hopvec::test

// Walks, their pairs and their negatives, around the sizes at which a kernel changes.
#include <algorithm>
#include <numeric>

#include "hopvec/ops/sample.hpp"
#include "host/ops/window_pairs.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/sizes.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

class WalkSizes : public BackendTest {
 protected:
  /// First and second order, each written between guards.
  void expect_parity(int walks, int length) {
    constexpr NodeId kGuard = -77;
    const HostMatrix<NodeId> guards{walks + 1, length + 1,
                                    std::vector((walks + 1) * (length + 1), kGuard)};
    const auto run = [&](Context& context, const WalkPlan& plan) {
      Matrix<NodeId> memory(context, guards.view());
      random_walks(context, plan, memory.view().row_block(0, walks).col_block(0, length));
      return to_host(context, memory.view()).values;
    };
    for (const auto& [actual, expected] : plans_) {
      EXPECT_TRUE(run(tested, actual) == run(reference, expected)) << walks << " x " << length;
    }
  }

  /// A row's length decides its buckets, and its trials before an exact step. No row is empty, so
  /// that every walk reaches the last column.
  void plan() {
    EdgeList edges{.nodes = 41, .directed = true};
    for (NodeId node = 0; node < edges.nodes; ++node) {
      for (int i = 0; i <= node % 18; ++i) {
        edges.sources.push_back(node);
        edges.targets.push_back((5 * node + 7 * i + 1) % edges.nodes);
      }
    }
    const Graph graph(edges);
    for (const WalkBias bias : {WalkBias{}, {.p = 2, .q = 8}}) {
      plans_.emplace_back(WalkPlan(tested, graph.outgoing(), bias),
                          WalkPlan(reference, graph.outgoing(), bias));
    }
  }

 private:
  std::vector<std::pair<WalkPlan, WalkPlan>> plans_;
};

TEST_F(WalkSizes, AroundEachLength) {
  plan();
  for (const int length : around_powers_of_two(2, 32)) expect_parity(5, length);
  if (tested.device().kind != DeviceKind::Cuda) return;
  backend_of(tested).tune("walk_staged_columns", 32);
  for (const int length : around({32, 64})) expect_parity(5, length);
}

TEST_F(WalkSizes, AroundEachNumberOfWalks) {
  plan();
  for (const int walks : around_powers_of_two(2, 256)) expect_parity(walks, 3);
}

TEST_F(WalkSizes, AroundWhereACpuStartsThreadsAndItsTasksStopGrowing) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU has a thread for each walk";
  tested = tested_context({.threads = 2});
  plan();
  for (const int walks : around({8192, 2 * 4 * 4096})) expect_parity(walks, 2);
}

TEST_F(WalkSizes, ARunStartsFromEveryNodeAroundEachNumberOfBits) {
  for (const int nodes : around({2, 64, 128})) {
    const Csr rows = csr_of(nodes, std::vector<std::vector<NodeId>>(nodes));
    std::vector<NodeId> starts = walks_of(tested, rows.view(), {nodes, 1}).values;
    std::ranges::sort(starts);
    std::vector<NodeId> all(nodes);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(starts, all);
  }
}

TEST_F(WalkSizes, PairsAroundEachBlock) {
  constexpr int kPairsInWalk = 4;
  for (const int walks : around({256 / kPairsInWalk, kCpuBlockWork / kPairsInWalk})) {
    std::vector<NodeId> nodes(2 * walks);
    std::iota(nodes.begin(), nodes.end(), 0);
    const auto run = [&](Context& context) {
      const int pairs = kPairsInWalk * walks;
      Buffer<NodeId> both(context, std::vector<NodeId>(2 * pairs, -77));
      window_pairs(context, as_matrix(Buffer<NodeId>(context, nodes).view(), walks, 2), 1,
                   both.view().subspan(0, pairs), both.view().subspan(pairs, pairs));
      return to_host(context, both.view());
    };
    EXPECT_TRUE(run(tested) == run(reference)) << walks;
  }
}

TEST_F(WalkSizes, NegativesAroundEachBlock) {
  constexpr int kCpuBlock = kCpuBlockWork / 16;
  std::vector<int> counts = around({256, kCpuBlock});
  // From this many, a CPU's blocks grow.
  if (tested.device().kind == DeviceKind::Cpu) {
    for (const int count : around({512 * kCpuBlock})) counts.push_back(count);
  }
  for (const int count : counts) {
    const auto run = [&](Context& context) {
      Buffer<NodeId> out(context, std::vector<NodeId>(count + 1, -77));
      draw_nodes(context, NodeDistribution(context, std::vector<float>{1, 2, 3}),
                 out.view().subspan(0, count), {1});
      return to_host(context, out.view());
    };
    EXPECT_TRUE(run(tested) == run(reference)) << count;
  }
}

}  // namespace
}  // namespace hopvec::test

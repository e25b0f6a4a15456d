// What each method costs the host: its copies, waits, allocations and launches.
//
// A job's input is what it uploads outside fit(): the graph, the features, the labels and the
// split, each sent once. Transposes and schedules are made on the device. None of that depends on
// the embeddings' width. Its result is the embeddings, downloaded once. Nothing else may
// grow with the graph.
#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "hopvec/trainer.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

/// Of the smaller graph. The larger has twice as many.
constexpr NodeId kNodes = 48;
/// For a method whose step is a block of 128 columns.
constexpr NodeId kOverABlock = 132;
constexpr int kNarrow = 8;
constexpr int kWide = 12;
/// An epoch has as many batches on either graph, because the loss of each comes back at its end.
constexpr int kBatches = 2;

struct Budget {
  const char* name;
  Method method;
  /// The most in a steady step, with the end of its epoch if it is the last.
  int waits;
  int launches;
  int allocations = 0;
  NodeId nodes = kNodes;
};

void PrintTo(const Budget& budget, std::ostream* out) {
  *out << budget.name;
}

Method sampled(Method method) {
  method.sampling.fanout = {2, 2};
  return method;
}

Method on_edges(Method method) {
  method.similarity = EdgeSimilarity{};
  return method;
}

Method sized(Method method, NodeId nodes, int width) {
  std::visit(
      [&](auto& encoder) {
        if constexpr (requires { encoder.widths; }) {
          encoder.widths.assign(encoder.widths.size(), width);
        } else {
          encoder.dimensions = width;
        }
      },
      method.encoder);
  if (auto* walks = std::get_if<WalkSimilarity>(&method.similarity)) {
    *walks = {.walk_length = 3, .walks_per_node = 1, .window = 1, .bias = walks->bias};
  }
  if (auto* pmi = std::get_if<PmiSimilarity>(&method.similarity))
    *pmi = {2, pmi->separate_steps, kOverABlock};
  if (auto* katz = std::get_if<KatzSimilarity>(&method.similarity)) katz->steps = 2;
  if (auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&method.similarity)) {
    subgraphs->batch_size = nodes / 12 / kBatches;
  }
  method.sampling.batch_size = nodes / 2 / kBatches;
  if (std::holds_alternative<EdgeSimilarity>(method.similarity)) method.sampling.batch_size *= 8;
  const bool solved = method.epochs == 1 && method.loss != Loss::NegativeSampling;
  method.epochs = solved ? 1 : 3;
  return method;
}

Dataset dataset_for(const Method& method, NodeId nodes) {
  Dataset data = std::holds_alternative<SubgraphLabelSimilarity>(method.similarity)
                     ? stars_and_paths(nodes / 6)
                     : communities({.nodes = nodes});
  // Their scores are a result that fit() brings back, so both graphs have as many test rows.
  data.split.test.resize(2);
  return data;
}

struct Costs {
  simt::Counts start;
  simt::Counts fit;
  simt::Counts finish;
  /// Those after the second epoch, or after a solver's first step. The next four are their maxima.
  int steady_steps = 0;
  std::int64_t step_waits = 0;
  std::int64_t step_launches = 0;
  std::int64_t step_copies = 0;
  std::int64_t step_allocations = 0;
  std::int64_t result_bytes = 0;

  [[nodiscard]] std::int64_t input_bytes() const {
    return start.to_device.bytes + finish.to_device.bytes;
  }
};

std::int64_t copies(const simt::Counts& counts) {
  return counts.to_device.copies + counts.to_host.copies;
}

void fit_and_count(Trainer& trainer, int epochs, Costs& costs) {
  simt::Counts before;
  trainer.fit([&](const Progress& progress) {
    const simt::Counts now = simt::counts();
    const bool steady =
        epochs == 1 ? progress.steps_done > 1 : progress.steps_done * epochs > 2 * progress.steps;
    if (steady) {
      const auto raise = [](std::int64_t& most, std::int64_t count) {
        most = std::max(most, count);
      };
      raise(costs.step_waits, now.waits - before.waits);
      raise(costs.step_launches, now.launches - before.launches);
      raise(costs.step_copies, copies(now) - copies(before));
      raise(costs.step_allocations, now.allocations - before.allocations);
      ++costs.steady_steps;
    }
    before = now;
    return true;
  });
}

Costs costs_of(const Method& preset, NodeId nodes, int width, bool trained) {
  const Method method = sized(preset, nodes, width);
  Context context = tested_context();
  const auto take_counts = [&] {
    context.synchronize();
    return std::exchange(simt::counts(), {});
  };
  Costs costs;
  take_counts();
  Trainer trainer(context, method, dataset_for(method, nodes));
  costs.start = take_counts();
  if (trained) fit_and_count(trainer, method.epochs, costs);
  costs.fit = take_counts();
  costs.result_bytes = std::ssize(std::move(trainer).finish().values) * std::int64_t{sizeof(float)};
  costs.finish = take_counts();
  return costs;
}

class MethodTraffic : public ::testing::TestWithParam<Budget> {};

TEST_P(MethodTraffic, OnlyTheInputAndTheResultGrowWithTheGraph) {
  const Budget& budget = GetParam();
  const Costs small = costs_of(budget.method, budget.nodes, kNarrow, true);
  const Costs large = costs_of(budget.method, 2 * budget.nodes, kNarrow, true);

  EXPECT_EQ(large.input_bytes() - small.input_bytes(),
            costs_of(budget.method, 2 * budget.nodes, kWide, false).input_bytes() -
                costs_of(budget.method, budget.nodes, kWide, false).input_bytes());
  EXPECT_EQ(large.start.to_host.sizes, small.start.to_host.sizes);
  EXPECT_EQ(large.fit.to_host.sizes, small.fit.to_host.sizes);
  EXPECT_EQ(large.fit.to_device.sizes, small.fit.to_device.sizes);
  EXPECT_LE(large.finish.to_host.bytes - small.finish.to_host.bytes,
            large.result_bytes - small.result_bytes);

  for (const Costs& costs : {small, large}) {
    EXPECT_GT(costs.steady_steps, 0);
    EXPECT_LE(costs.step_waits, budget.waits);
    EXPECT_LE(costs.step_copies, budget.waits);
    EXPECT_LE(costs.step_launches, budget.launches);
    EXPECT_LE(costs.step_allocations, budget.allocations);
  }
}

INSTANTIATE_TEST_SUITE_P(, MethodTraffic,
                         ::testing::ValuesIn(std::vector<Budget>{
                             {"deepwalk", deepwalk(), 1, 9},
                             {"node2vec", node2vec({0.5F, 2}), 1, 9},
                             {"eigenmaps", eigenmaps(), 10, 100},
                             {"factorization", factorization(), 1, 10},
                             {"line", line(), 2, 20},
                             {"hope", hope(), 10, 60, 3},
                             {"grarep", grarep(), 10, 28, 0, kOverABlock},
                             {"netmf", netmf(), 6, 19, 0, kOverABlock},
                             {"sdne", sdne(), 1, 2},
                             {"dngr", dngr(), 1, 2},
                             {"roles", roles(), 1, 1},
                             {"graphwave", graphwave(), 1, 26, 0, kOverABlock},
                             {"gcn", gcn(), 1, 4},
                             {"gnn", gnn(), 12, 140},
                             {"gin", gin(), 1, 4},
                             {"sage", sage(), 1, 4},
                             {"sampled_sage", sampled(sage()), 2, 14},
                             {"sampled_edges", sampled(on_edges(unsupervised_sage())), 1, 10},
                             {"unsupervised_sage", unsupervised_sage(), 1, 6},
                             {"sampled_unsupervised_sage", sampled(unsupervised_sage()), 1, 5}}),
                         [](const auto& row) { return std::string(row.param.name); });

TEST(WalkTraffic, TheInputIsOneCopyOfTheGraph) {
  const auto graph_bytes = [](NodeId nodes) {
    const std::int64_t entries = communities({.nodes = nodes}).graph.outgoing().entries;
    return nodes * std::int64_t{sizeof(std::int64_t)} + entries * std::int64_t{sizeof(NodeId)};
  };
  for (const Method& method : {deepwalk(), node2vec({0.5F, 2})}) {
    EXPECT_EQ(costs_of(method, 2 * kNodes, kNarrow, false).input_bytes() -
                  costs_of(method, kNodes, kNarrow, false).input_bytes(),
              graph_bytes(2 * kNodes) - graph_bytes(kNodes));
  }
}

TEST(TopologyTraffic, TheInputIsOneCopyOfTheMatrix) {
  const Csr csr = random_csr({.rows = kNodes, .cols = kNodes, .hub_rows = {200}, .weighted = true});
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max, Reduce::Gcn}) {
    Context context = tested_context();
    simt::counts() = {};
    const AggregationPlan plan(context, csr.view(), {reduce});
    EXPECT_EQ(simt::counts().to_device.bytes,
              8 * (std::ssize(csr.offsets) + std::ssize(csr.indices)));
    EXPECT_LE(simt::counts().to_host.bytes, 128);
  }
}

TEST(TopologyTraffic, ANewGraphCostsOneSmallReadOrNoneIfItIsTrusted) {
  const Csr csr = random_csr({.rows = kNodes, .cols = kNodes});
  Context context = tested_context();
  const Buffer<NodeId> cols(context, csr.indices);
  const Buffer<NodeId> rows(context, std::vector(csr.indices.rbegin(), csr.indices.rend()));
  const auto make = [&](bool trusted) {
    return Topology::from_coo(context, kNodes, kNodes, rows.view(), cols.view(),
                              {SelfLoops::ExactlyOne, false, trusted});
  };
  const Topology first = make(false);  // It leaves the context's work space.
  for (const bool trusted : {false, true}) {
    context.synchronize();
    simt::counts() = {};
    const Topology topology = make(trusted);
    const simt::Counts& counts = simt::counts();
    EXPECT_EQ(copies(counts), trusted ? 0 : 1);
    EXPECT_EQ(counts.waits, trusted ? 0 : 1);
    EXPECT_LE(counts.to_host.bytes, 64);
    EXPECT_EQ(counts.allocations, 1);
    EXPECT_LE(counts.launches, 10);
  }
}

TEST(TrafficCounts, AreThoseOfAKnownSequence) {
  Context context = tested_context();
  {
    Buffer<float> data(context, std::vector<float>(5));
    const auto step = backend_of(context).replayable([&] {
      zero(context, data.view().subspan(0, 2));
      copy(context, data.view().subspan(0, 2), data.view().subspan(2, 2));
    });
    for (int i = 0; i < 3; ++i) step();
    to_host(context, data.view().subspan(0, 3));
  }
  const simt::Counts& counts = simt::counts();
  EXPECT_EQ(copies(counts), 2);
  EXPECT_EQ(counts.to_device.bytes, 20);
  EXPECT_EQ(counts.to_host.sizes, std::set<std::int64_t>{12});
  EXPECT_EQ(counts.allocations, 1);
  EXPECT_EQ(counts.waits, 3);     // The two copies, and freeing.
  EXPECT_EQ(counts.launches, 6);  // The two copies, the first step's two calls, and two graphs.
}

// Rounded states go round a cycle most easily in lone edges, and where tanh is far from flat.
TEST(FixedPointTraffic, Tf32TakesNoMoreIterationsThanFp32) {
  EdgeList edges{kNodes};
  for (NodeId node = 0; node < kNodes; node += 2) {
    edges.sources.push_back(node);
    edges.targets.push_back(node + 1);
  }
  HostMatrix<> features = random_matrix(kNodes, 4, 1);
  for (float& value : features.values) value /= 20;
  const Dataset data{Graph(edges), features};
  const auto kernels_for = [&](Precision precision) {
    Context context = tested_context({.precision = precision});
    Trainer trainer(context, {FixedPointEncoder{8}, EdgeSimilarity{}}, data);
    simt::counts() = {};
    static_cast<void>(trainer.embeddings());
    return simt::counts().kernels_run;
  };
  EXPECT_LE(kernels_for(Precision::Tf32), kernels_for(Precision::StrictFp32));
}

}  // namespace
}  // namespace hopvec::test

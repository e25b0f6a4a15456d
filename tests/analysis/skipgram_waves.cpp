// What stale reads do to skip-gram on tensor cores, with as many blocks as an H100 runs.
#include "kernels/reference/skipgram_waves.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "hopvec/trainer.hpp"
#include "host/analysis/classify.hpp"
#include "host/analysis/node_split.hpp"
#include "host/io/graph.hpp"
#include "host/io/labels.hpp"
#include "host/runtime/context_access.hpp"
#include "tests/support/skipgram.hpp"

namespace hopvec::test {
namespace {

Context stalest_h100() {
  return ContextAccess::wrap(std::make_shared<kernels::WaveBackend>(kernels::kH100PieceBlocks));
}

/// Expects small values, and a loss under that of tables of zeros.
void expect_stable(const EdgeList& edges, int walks_per_node, int negatives = 5) {
  for (const float rate : {0.025F, 100.0F}) {
    SCOPED_TRACE(::testing::Message() << edges.nodes << " nodes at a rate of " << rate);
    Method method = deepwalk();
    method.encoder = LookupEncoder{8, true};
    std::get<WalkSimilarity>(method.similarity).walks_per_node = walks_per_node;
    method.negatives = negatives;
    method.optimizer.learning_rate = rate;
    Context context = stalest_h100();
    Trainer trainer(context, method, {.graph = Graph(edges)});
    EXPECT_LT(trainer.fit().loss, (1 + negatives) * std::log(2.0));
    const std::vector<float> values = trainer.embeddings().values;
    EXPECT_TRUE(std::ranges::all_of(values, [](float value) { return std::abs(value) < 10; }));
  }
}

EdgeList star(NodeId nodes) {
  EdgeList edges{.nodes = nodes};
  for (NodeId leaf = 1; leaf < nodes; ++leaf) {
    edges.sources.push_back(0);
    edges.targets.push_back(leaf);
  }
  return edges;
}

TEST(SkipGramWaves, TinyGraphsStayStable) {
  expect_stable({.nodes = 1, .sources = {0}, .targets = {0}}, 50);
  for (const int negatives : {1, 5, 20}) {
    expect_stable({.nodes = 3, .sources = {0, 1, 2}, .targets = {1, 2, 0}}, 20, negatives);
    for (const NodeId nodes : {2, 10}) expect_stable(star(nodes), 20, negatives);
  }
}

TEST(SkipGramWaves, AStarStaysStable) {
  expect_stable(star(2000), 1);
}

// These all run at once, although a census of every ninth walk would meet none of them.
TEST(SkipGramWaves, AFewWalksAmongManyWithNoPairStayStable) {
  auto problem = skipgram::random_problem({.nodes = 30'000, .walks = 0});
  problem.walks = {42'000, 20, std::vector(42'000 * 20, kNoNode)};
  for (int walk = 1; walk < problem.walks.rows; walk += 9 * 7) {
    for (int i = 0; i < 20; ++i) problem.walks(walk, i) = i % 2 == 0 ? 0 : 1 + (walk + i) % 50;
  }
  std::fill(problem.noise.begin() + 51, problem.noise.end(), 0.0F);
  problem.noise[0] = 50;
  for (int batch = 0; batch < 3; ++batch) {
    const skipgram::Result result = run(stalest_h100(), problem);
    problem.embeddings = result.embeddings;
    problem.contexts = result.contexts;
  }
  const skipgram::Result last = run(stalest_h100(), problem);
  EXPECT_LT(last.loss / last.pairs, 6 * std::log(2.0));  // That of zeros.
}

// Nearly every negative is then one of two nodes that few walks visit.
TEST(SkipGramWaves, AHeavyEdgeStaysStable) {
  EdgeList edges{.nodes = 2002, .sources = {2000}, .targets = {2001}, .weights = {1e8F}};
  for (NodeId node = 0; node < 2000; ++node) {
    edges.sources.push_back(node);
    edges.targets.push_back((node + 1) % 2000);
    edges.weights.push_back(1);
  }
  expect_stable(edges, 1);
}

TEST(SkipGramWaves, DISABLED_SlowAStarThatFillsTheCardStaysStable) {
  expect_stable(star(100 * kernels::kH100PieceBlocks), 2);
}

struct RealGraph {
  const char* edges;
  int seeds;
};

void PrintTo(const RealGraph& graph, std::ostream* out) {
  *out << graph.edges;
}

class SkipGramWavesOn : public ::testing::TestWithParam<RealGraph> {};

TEST_P(SkipGramWavesOn, DISABLED_SlowScoresAsTheCpuDoes) {
  const char* folder = std::getenv("HOPVEC_DATA");
  if (folder == nullptr) GTEST_SKIP() << "HOPVEC_DATA is not set";
  const std::filesystem::path path = std::filesystem::path(folder) / GetParam().edges;
  const io::NamedGraph named = io::read_graph(path);
  io::Input label_file = io::Input::open(path.parent_path() / "labels.tsv");
  const Csr labels = io::to_labels(io::read_labels(label_file, named.names), named.names).of_nodes;
  Context cpu;
  const auto score = [&](Context context) {
    constexpr std::uint32_t kSplits = 5;
    double total = 0;
    for (int seed = 0; seed < GetParam().seeds; ++seed) {
      Trainer trainer(context, deepwalk(), {.graph = named.data.graph}, {.seed = 0ULL + seed});
      trainer.fit();
      const HostMatrix<> embeddings = trainer.embeddings();
      for (std::uint32_t split = 0; split < kSplits; ++split) {
        total += analysis::classify_nodes(cpu, embeddings, labels,
                                          analysis::random_split(labels, 0.5, 0, 0, split),
                                          analysis::Classifier::OneVsRest)
                     .micro;
      }
    }
    return total / kSplits / GetParam().seeds;
  };
  const double expected = score(cpu);
  const double actual = score(stalest_h100());
  std::cout << GetParam().edges << ": micro-F1 " << actual << ", the CPU's " << expected << '\n';
  EXPECT_GT(actual, expected - 0.005);
}

INSTANTIATE_TEST_SUITE_P(, SkipGramWavesOn,
                         ::testing::Values(RealGraph{"cora/edges.tsv", 3},
                                           RealGraph{"ppi/edges.tsv", 3},
                                           RealGraph{"blogcatalog/edges.tsv.gz", 1}));

}  // namespace
}  // namespace hopvec::test

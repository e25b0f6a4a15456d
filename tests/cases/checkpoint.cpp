// Each kind of training's state, on its way from the device to a file and back.
#include <algorithm>
#include <limits>
#include <numeric>

#include "hopvec/trainer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

Method small(Method method, Encoder encoder, int epochs) {
  method.encoder = std::move(encoder);
  method.epochs = epochs;
  method.batch_pairs = 100;
  method.optimizer.learning_rate = 0.1F;
  return method;
}

class Resuming : public BackendTest {
 protected:
  /// Gives every step, and then the result, a new trainer that knows only the file.
  void expect_the_same_bits(const Method& method, const Dataset& data = communities({24})) {
    Context context = tested_context({.deterministic = true});
    Trainer whole(context, method, data, {3});
    const TrainingReport expected = whole.fit();

    const ScratchFolder folder;
    const TrainerOptions options{3, {.path = folder / "c", .resume = true}};
    for (std::int64_t step = 0; step < whole.progress().steps; ++step) {
      Trainer part(context, method, data, options);
      ASSERT_EQ(part.progress().steps_done, step);
      part.fit([](const Progress&) { return false; });
    }
    Trainer finished(context, method, data, options);
    const TrainingReport actual = finished.fit();
    EXPECT_EQ(finished.embeddings().values, whole.embeddings().values);
    EXPECT_EQ(actual.epochs, expected.epochs);
    EXPECT_EQ(actual.loss, expected.loss);
    EXPECT_EQ(actual.best_epoch, expected.best_epoch);
  }
};

TEST_F(Resuming, SkipGram) {
  Method method = small(node2vec(), LookupEncoder{5}, 3);
  method.similarity = WalkSimilarity{6, 1, 2, {0.5, 2}};
  expect_the_same_bits(method);
}

TEST_F(Resuming, TablesOnPairs) {
  expect_the_same_bits(small(line(), LookupEncoder{.dimensions = 5, .halves = true}, 2));
}

TEST_F(Resuming, ANetworkOnPairs) {
  expect_the_same_bits(
      small(unsupervised_sage(), AggregationEncoder{.widths = {4}, .dropout = 0.3F}, 1));
}

TEST_F(Resuming, SampledEdges) {
  Method method = small(unsupervised_sage(), AggregationEncoder{.widths = {4}}, 2);
  method.similarity = EdgeSimilarity{};
  method.sampling = {{2}, 100};
  expect_the_same_bits(method);
}

TEST_F(Resuming, AnAutoencoder) {
  expect_the_same_bits(small(dngr(), NeighborhoodEncoder{{4, 3}, 0.5F, 0.2F}, 3));
}

TEST_F(Resuming, AClassifierWhoseBestEpochIsNotItsLast) {
  Dataset data = communities({24});
  for (const NodeId node : data.split.validation) ++data.labels.indices[node] %= 3;
  const Method method = small(sage(), AggregationEncoder{.widths = {4}, .dropout = 0.3F}, 5);
  ASSERT_LT(Trainer(tested, method, data, {3}).fit().best_epoch, 5);
  expect_the_same_bits(method, data);
}

TEST_F(Resuming, AFixedPointNetwork) {
  expect_the_same_bits(small(gnn(), FixedPointEncoder{4, 0.5F, 0.1F}, 2));
}

TEST_F(Resuming, BatchesOfSubgraphs) {
  Method method = small(gin(), AggregationEncoder{.widths = {4}, .dropout = 0.3F}, 2);
  method.similarity = SubgraphLabelSimilarity{Reduce::Sum, 3};
  expect_the_same_bits(method, stars_and_paths(12));
}

TEST_F(Resuming, SampledBatchesOfLabels) {
  Method method = small(sage(), AggregationEncoder{.widths = {4}, .dropout = 0.3F}, 2);
  method.sampling = {{2, 2}, 4};
  expect_the_same_bits(method);
}

TEST_F(Resuming, SampledBatchesOfWalks) {
  Method method = small(unsupervised_sage(), AggregationEncoder{.widths = {4}}, 2);
  method.sampling = {{2}, 60};
  expect_the_same_bits(method);
}

using WarmStarting = BackendTest;

TEST_F(WarmStarting, ANewNodeTakesTheMeanOfItsKnownNeighbors) {
  const Dataset data{Graph({5, {0, 1, 1}, {1, 2, 3}, {}, true})};
  const HostMatrix<> earlier{3, 2, {1, 2, 9, 9, 3, -4}};
  const std::vector<NodeId> nodes{2, kNoNode, 0};
  const Method method = small(line(), LookupEncoder{.dimensions = 2, .halves = true}, 1);
  std::vector<float> expected = Trainer(tested, method, data).embeddings().values;
  std::ranges::copy(std::vector<float>{3, -4, 2, -1, 1, 2}, expected.begin());
  const WarmStart start{earlier.view(), {nodes.data(), 3}};
  EXPECT_EQ(Trainer(tested, method, data, {.start = start}).embeddings().values, expected);
}

TEST_F(WarmStarting, PartitionsStartAsAWholeTableDoes) {
  const Dataset data = communities({1001});
  Method method = small(deepwalk(), LookupEncoder{32}, 1);
  method.similarity = WalkSimilarity{2, 1, 1};
  auto earlier = HostMatrix<>::zeros(1001, 32);
  std::iota(earlier.values.begin(), earlier.values.end(), 0.0F);
  Context limited = tested_context({.memory_limit = 200'000});
  const TrainerOptions options{.start = {earlier.view()}};
  EXPECT_EQ(Trainer(limited, method, data, options).embeddings().values,
            Trainer(tested, method, data, options).embeddings().values);
}

TEST_F(WarmStarting, RefusesWhatDoesNotFit) {
  const Dataset data = communities({24});
  HostMatrix<> earlier{2, 2, {1, 2, 3, 4}};
  const auto refused = [&](std::string_view words, const Method& method,
                           const std::vector<NodeId>& nodes) {
    const WarmStart start{earlier.view(), {nodes.data(), std::ssize(nodes)}};
    return fails_with(words, [&] { Trainer(tested, method, data, {.start = start}); });
  };
  const Method method = small(deepwalk(), LookupEncoder{2}, 1);
  EXPECT_TRUE(refused("2 dimensions, but the method has 128", deepwalk(), {}));
  EXPECT_TRUE(refused("only a lookup table", sage(), {}));
  EXPECT_TRUE(refused("2 rows, but 1 nodes", method, {0}));
  EXPECT_TRUE(refused("node 24, but the graph has 24", method, {0, 24}));
  EXPECT_TRUE(refused("node 7 twice", method, {7, 7}));
  earlier(1, 1) = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(refused("node 1 is not finite", method, {}));
}

}  // namespace
}  // namespace hopvec::test

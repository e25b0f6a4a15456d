// A network that numbers a large graph's nodes by its communities, beside one that does not.
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "host/graph/generate.hpp"
#include "host/model/encoders.hpp"
#include "host/store/checkpoint.hpp"
#include "host/training/training.hpp"
#include "kernels/common/communities.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

constexpr NodeId kNodes = 4 * kernels::kNearRows;  // A smaller graph is not searched.
constexpr int kClasses = 3;

/// Node v is in the community v mod 256. The graph is directed and weighted.
Dataset planted(bool communities = true) {
  constexpr std::uint32_t kGroups = 256;
  EdgeList edges{.nodes = kNodes, .directed = true};
  std::vector<std::vector<NodeId>> labels;
  Dataset data;
  for (NodeId node = 0; node < kNodes; ++node) {
    for (int entry = 0; entry < 6; ++entry) {
      const std::uint32_t other = kernels::scrambled(node, entry) % kNodes;
      edges.sources.push_back(
          static_cast<NodeId>(communities ? other - other % kGroups + node % kGroups : other));
      edges.targets.push_back(node);
      edges.weights.push_back(static_cast<float>(1 + other % 3));
    }
    labels.push_back({static_cast<NodeId>(node % kGroups % kClasses)});
    (node % 5 < 2   ? data.split.train
     : node % 5 < 3 ? data.split.validation
                    : data.split.test)
        .push_back(node);
  }
  data.graph = Graph(edges);
  data.labels = csr_of(kClasses, labels);
  data.features = community_features(data.labels.indices, 5, 1, 0);
  return data;
}

/// Neither width is a whole number of dropout's draws.
Method small(Method method, int epochs = 10) {
  std::get<AggregationEncoder>(method.encoder).widths = {6};
  method.epochs = epochs;
  method.optimizer.weight_decay = 0;
  return method;
}

Method on_short_walks() {
  Method method = small(unsupervised_sage());
  method.similarity = WalkSimilarity{.walk_length = 2, .walks_per_node = 1, .window = 1};
  return method;
}

class Renumbering : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (tested.description().find("Emulated") != std::string::npos) {
      GTEST_SKIP() << "smaller cases emulate the same kernels";
    }
  }

  static const Dataset& data() {
    static const Dataset kData = planted();
    return kData;
  }
};

TEST_F(Renumbering, ChangesOnlyTheRoundingOfGradients) {
  constexpr Pass kPass{true, 3, {5}};
  for (const Method& method : {small(gcn()), small(sage(Aggregator::MaxPool))}) {
    Architecture architecture = architecture_for(method.encoder, data());
    architecture.classes = kClasses;
    const auto run = [&](bool renumbers) {
      Parameters parameters(tested, tensor_specs(architecture), 1);
      NetworkSetup setup{tested, architecture, parameters, data().graph, data().features};
      setup.renumbers = renumbers;
      const auto network = make_network(setup);
      EXPECT_EQ(network->renumbered(), renumbers);
      HostMatrix<> logits = to_host(tested, network->forward(kPass));
      copy(tested, logits.view(), network->output_gradient());
      network->backward(kPass);
      return std::vector{std::move(logits), to_host(tested, parameters.gradients()),
                         network->embed()};
    };
    const auto expected = run(false);
    const auto actual = run(true);
    for (const int result : {0, 1, 2}) EXPECT_TRUE(near(actual[result], expected[result], 1e-4));
  }
}

TEST_F(Renumbering, LeavesAGraphWithNoCommunities) {
  const Dataset random = planted(false);
  const Architecture architecture = architecture_for(small(sage()).encoder, random);
  Parameters parameters(tested, tensor_specs(architecture), 1);
  NetworkSetup setup{tested, architecture, parameters, random.graph, random.features};
  setup.renumbers = true;
  EXPECT_FALSE(make_network(setup)->renumbered());
}

TEST_F(Renumbering, TrainsAlikeOnLabelsAndOnPairs) {
  for (Method method : {small(sage()), on_short_walks()}) {
    method.optimizer = {.rule = UpdateRule::Sgd,
                        .learning_rate = method.decoder == Decoder::Classifier ? 0.5F : 1e-6F};
    const auto run = [&](bool renumbers) {
      TrainingSetup setup = lone_setup(tested, method, data());
      setup.renumbers = renumbers;
      const auto training = make_training(setup);
      EXPECT_EQ(setup.decisions->made().at("renumbers"), renumbers ? 1 : 0);
      for (int step = 0; step < 3; ++step) training->step(step);
      const double loss = training->end_epoch(1);
      TrainingReport report;
      training->complete(report);
      return std::tuple(loss, report.test_accuracy.value_or(0), training->embeddings());
    };
    const auto [loss, accuracy, embeddings] = run(false);
    const auto [its_loss, its_accuracy, its_embeddings] = run(true);
    EXPECT_NEAR(its_loss, loss, 1e-5 * loss);
    EXPECT_NEAR(its_accuracy, accuracy, 1e-4);
    EXPECT_TRUE(near(its_embeddings, embeddings, 1e-4));
  }
}

TEST_F(Renumbering, IsLeftOutOfAShortRunAndOfAnOlderCheckpoint) {
  const auto decided = [&](int epochs, const Decisions& decisions) {
    const Method method = small(sage(), epochs);
    TrainingSetup setup = lone_setup(tested, method, data());
    *setup.decisions = decisions;
    make_training(setup);
    return setup.decisions->made().at("renumbers");
  };
  EXPECT_EQ(decided(9, {}), 0);
  EXPECT_EQ(decided(10, Decisions(Decisions::Values{})), 0);
}

TEST_F(Renumbering, GivesWayToAMemoryLimit) {
  const ScratchFolder folder;
  const CheckpointOptions checkpoint{.path = folder / "run", .resume = true};
  Method method = on_short_walks();
  std::get<AggregationEncoder>(method.encoder).widths = {32};
  const auto run = [&](int epochs, std::size_t limit, const CheckpointOptions& saved) {
    Context context = tested_context({.memory_limit = limit});
    method.epochs = epochs;
    Trainer trainer(context, method, data(), {.checkpoint = saved});
    trainer.fit([](const Progress&) { return false; });
    static_cast<void>(trainer.embeddings());
    return context.memory().peak_bytes;
  };
  const std::size_t as_given = run(1, 0, {});
  const std::size_t renumbered = run(10, 0, {});
  ASSERT_GT(renumbered, as_given);
  const std::size_t limit = (as_given + renumbered) / 2;
  EXPECT_LE(run(10, limit, checkpoint), limit);
  EXPECT_EQ(Checkpoint::decisions(checkpoint).decide("renumbers", 1, 1), 0);
}

}  // namespace
}  // namespace hopvec::test

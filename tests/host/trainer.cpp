#include "hopvec/trainer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

class Trainers : public ::testing::Test {
 protected:
  ::testing::AssertionResult refuses(std::string_view words, const Method& method) {
    return fails_with(words, [&] { Trainer(context, method, data).fit(); });
  }

  Context context{{.threads = 1, .deterministic = true}};
  Dataset data = communities();
};

Method lasting(int epochs, Method method) {
  method.epochs = epochs;
  return method;
}

TEST_F(Trainers, StoppingAndGoingOnChangesNothing) {
  Method short_walks = lasting(3, deepwalk());
  short_walks.similarity = WalkSimilarity{10, 1, 2};
  for (const Method& method : {short_walks, lasting(5, sage()), lasting(3, unsupervised_sage())}) {
    Trainer whole(context, method, data);
    whole.fit();
    Trainer pieces(context, method, data);
    for (int epoch = 1; epoch <= method.epochs; ++epoch) {
      EXPECT_EQ(pieces.fit([](const Progress&) { return false; }).epochs, epoch);
      EXPECT_EQ(pieces.embeddings().rows, data.graph.nodes());
    }
    EXPECT_EQ(pieces.fit().epochs, method.epochs);
    EXPECT_EQ(pieces.embeddings().values, whole.embeddings().values);
  }
}

TEST_F(Trainers, TheResultIsTheBestValidationEpoch) {
  // Wrong validation labels get worse as training goes on, so the best epoch is early.
  for (const NodeId node : data.split.validation) ++data.labels.indices[node] %= 3;
  Trainer trainer(context, lasting(40, gcn()), data);
  const TrainingReport report = trainer.fit();
  ASSERT_LT(report.best_epoch.value(), 40);
  Trainer stopped(context, lasting(*report.best_epoch, gcn()), data);
  EXPECT_EQ(stopped.fit().test_accuracy, report.test_accuracy);
  EXPECT_EQ(stopped.embeddings().values,
            trainer.model().embed(context, data.graph, data.features).values);
}

TEST_F(Trainers, TestLabelsAreNeverTrainedOn) {
  Trainer honest(context, lasting(20, sage()), data);
  const double accuracy = honest.fit().test_accuracy.value();
  for (const NodeId node : data.split.test) ++data.labels.indices[node] %= 3;
  Trainer shifted(context, lasting(20, sage()), data);
  EXPECT_LT(shifted.fit().test_accuracy.value(), accuracy);
  EXPECT_EQ(shifted.embeddings().values, honest.embeddings().values);
}

TEST_F(Trainers, WithoutValidationNodesTheLastEpochIsKept) {
  data.split.validation.clear();
  const TrainingReport report = Trainer(context, lasting(7, gcn()), data).fit();
  EXPECT_EQ(report.best_epoch, 7);
  EXPECT_FALSE(report.validation_accuracy.has_value());
}

TEST_F(Trainers, SeveralLabelsForANodeNeedTheLogisticLoss) {
  std::vector<std::vector<NodeId>> labels;
  labels.reserve(data.labels.indices.size());
  for (const NodeId label : data.labels.indices) labels.push_back({label, 3 + label % 2});
  data.labels = csr_of(5, labels);
  Method method = lasting(60, sage());
  EXPECT_TRUE(refuses("has 2 labels", method));
  method.loss = Loss::Logistic;
  Trainer trainer(context, method, data);
  EXPECT_GE(trainer.fit().test_accuracy.value(), 0.9);
  const Csr predicted = trainer.model().predict(context, data.graph, data.features);
  EXPECT_NEAR(std::ssize(predicted.indices), 2 * data.graph.nodes(), 12);
}

TEST_F(Trainers, ACustomSimilaritySetsTheDistances) {
  data = {Graph({.nodes = 3})};
  const auto fill = [](int epoch, std::int64_t, PairList& pairs) {
    pairs = {{0, 1, 0}, {1, 2, 2}, {9, 16, 25}};
    if (epoch == 0) pairs = {{0}, {1}, {9}};
    if (epoch == 1) pairs = {};
  };
  Trainer trainer(context,
                  {.encoder = LookupEncoder{2, false},
                   .similarity = CustomSimilarity{1, fill},
                   .decoder = Decoder::SquaredDistance,
                   .loss = Loss::Squared,
                   .negatives = 0,
                   .optimizer = {UpdateRule::Sgd, 0.002F},
                   .epochs = 500},
                  data);
  EXPECT_LT(trainer.fit().loss, 1e-4);
  const HostMatrix<> z = trainer.embeddings();
  EXPECT_NEAR(std::hypot(z(0, 0) - z(2, 0), z(0, 1) - z(2, 1)), 5, 1e-2);
}

TEST_F(Trainers, NodesWithoutEdgesGetFiniteEmbeddings) {
  data = {Graph({.nodes = 3}), HostMatrix<>{3, 2, {1, 0, 0, 0, 2, 1}}};
  for (const Method& method : {deepwalk(), lasting(2, unsupervised_sage(Aggregator::Max))}) {
    Trainer trainer(context, method, data);
    trainer.fit();
    EXPECT_TRUE(std::ranges::all_of(trainer.embeddings().values,
                                    [](float value) { return std::isfinite(value); }));
  }
}

TEST_F(Trainers, RefusePartsThatDoNotGoTogether) {
  const auto changed = [](Method method, const auto& change) {
    change(method);
    return method;
  };
  EXPECT_TRUE(refuses("only with each other", {.similarity = LabelSimilarity{}}));
  EXPECT_TRUE(refuses("Softmax goes only", {.loss = Loss::Softmax}));
  EXPECT_TRUE(refuses("at least one negative", {.negatives = 0}));
  EXPECT_TRUE(refuses("RowSimilarity and Decoder::Unary", {.decoder = Decoder::Unary}));
  EXPECT_TRUE(refuses("an encoder with layers",
                      changed(sdne(), [](Method& m) { m.encoder = LookupEncoder{}; })));
  EXPECT_TRUE(refuses("epochs", {.epochs = 0}));
  EXPECT_TRUE(refuses("dimensions", {.encoder = LookupEncoder{0}}));
  EXPECT_TRUE(refuses("walk length", {.similarity = WalkSimilarity{1}}));
  EXPECT_TRUE(refuses("no fill function", {.similarity = CustomSimilarity{}}));
  EXPECT_TRUE(refuses("lookup", changed(gcn(), [](Method& m) { m.encoder = LookupEncoder{}; })));
  EXPECT_TRUE(refuses("lower learning rate", changed(sage(Aggregator::Sum), [](Method& m) {
                        m.optimizer = {UpdateRule::Sgd, 1e20F};
                      })));
  EXPECT_TRUE(refuses("gave node 60",
                      {.similarity = CustomSimilarity{1, [](int, std::int64_t, PairList& pairs) {
                                                        pairs = {{0}, {60}};
                                                      }}}));
}

TEST_F(Trainers, RefuseDataThatLacksWhatTheyRead) {
  data.split.test.push_back(data.split.train.front());
  EXPECT_TRUE(refuses("in the split twice", gcn()));
  data.split.train.clear();
  EXPECT_TRUE(refuses("no training nodes", gcn()));
  data.labels = {};
  EXPECT_TRUE(refuses("trains on labels", gcn()));
  std::get<HostMatrix<>>(data.features)(2, 1) = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(refuses("feature 1 of node 2 is inf", gcn()));
  data.features = HostMatrix<>::zeros(2, 2);
  EXPECT_TRUE(refuses("2 rows, but the graph has 60 nodes", gcn()));
  data.features = {};
  EXPECT_TRUE(refuses("reads node features", unsupervised_sage()));
  data.graph = {};
  EXPECT_TRUE(refuses("no nodes", deepwalk()));
}

}  // namespace
}  // namespace hopvec::test

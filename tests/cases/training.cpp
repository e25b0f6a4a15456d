// Whole trainings, small enough to run under emulation.
#include <algorithm>

#include "hopvec/trainer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/methods.hpp"

namespace hopvec::test {
namespace {

using Trains = BackendTest;

Method shrunk(Method method, int epochs) {
  method.epochs = epochs;
  method.optimizer.learning_rate = 0.05F;
  narrow(method.encoder);
  return method;
}

Method small_node2vec() {
  Method method = shrunk(node2vec(), 1);
  method.similarity = WalkSimilarity{20, 6, 3, {0.5, 2}};
  return method;
}

Method edge_factorization() {
  return {.encoder = LookupEncoder{4, false},
          .similarity = EdgeSimilarity{},
          .loss = Loss::Squared,
          .negatives = 1,
          .optimizer = {.learning_rate = 0.05F},
          .epochs = 25,
          .batch_pairs = 200};
}

HostMatrix<> embed(Context& context, const Method& method, const Dataset& data,
                   std::uint64_t seed = 0) {
  Trainer trainer(context, method, data, {seed});
  trainer.fit();
  return trainer.embeddings();
}

TEST_F(Trains, Node2vecFindsCommunities) {
  const Dataset data = communities();
  EXPECT_GE(neighbor_agreement(embed(tested, small_node2vec(), data), data.labels), 0.9);
}

TEST_F(Trains, AComposedMethodOnEdgesFindsCommunities) {
  const Dataset data = communities();
  EXPECT_GE(neighbor_agreement(embed(tested, edge_factorization(), data), data.labels), 0.9);
}

TEST_F(Trains, UnsupervisedSageFindsCommunities) {
  const Dataset data = communities();
  const double before = neighbor_agreement(
      Trainer(tested, shrunk(unsupervised_sage(), 1), data).embeddings(), data.labels);
  const double after =
      neighbor_agreement(embed(tested, shrunk(unsupervised_sage(), 12), data), data.labels);
  EXPECT_GE(after, 0.9);
  EXPECT_GT(after, before);
}

TEST_F(Trains, SageClassifiesAGraphThatItNeverSaw) {
  Context tensor_cores = tested_context();
  Trainer trainer(tensor_cores, shrunk(sage(), 20), communities());
  EXPECT_GE(trainer.fit().test_accuracy.value(), 0.9);

  const Dataset unseen = communities({.nodes = 90, .seed = 1});
  const Csr predicted = trainer.model().predict(tensor_cores, unseen.graph, unseen.features);
  int right = 0;
  for (NodeId node = 0; node < 90; ++node) {
    right += predicted.indices[node] == unseen.labels.indices[node];
  }
  EXPECT_GE(right, 81);
}

TEST_F(Trains, AutoencodersFindCommunities) {
  const Dataset data = communities();
  Method on_features = sdne();
  on_features.encoder = AggregationEncoder{};
  for (const Method& method : {sdne(), dngr(), on_features}) {
    EXPECT_GE(neighbor_agreement(embed(tested, shrunk(method, 20), data), data.labels), 0.9);
  }
}

TEST_F(Trains, TheFixedPointNetworkClassifies) {
  Method method = shrunk(gnn(), 10);
  method.encoder = FixedPointEncoder{8, 0.7F, 0.05F};
  EXPECT_GE(Trainer(tested, method, communities()).fit().test_accuracy.value(), 0.9);
}

TEST_F(Trains, GinTellsStarsFromPaths) {
  const Dataset data = stars_and_paths(24);
  Method method = gin();
  method.encoder = AggregationEncoder{
      .widths = {16}, .aggregator = Aggregator::Sum, .combine = Combine::Sum, .dense_layers = 1};
  method.similarity = SubgraphLabelSimilarity{Reduce::Max, 6};
  method.optimizer.learning_rate = 0.05F;
  method.epochs = 25;
  Trainer trainer(tested, method, data);
  EXPECT_EQ(trainer.fit().test_accuracy, 1);
  EXPECT_EQ(trainer.model().predict(tested, data.graph, data.features, data.subgraphs).indices,
            data.labels.indices);
}

TEST_F(Trains, GcnFindsARareClassThatOnlyItsOwnFeaturesShow) {
  Dataset data = communities();
  auto& features = std::get<HostMatrix<>>(data.features);
  data.labels.cols = 2;
  std::ranges::fill(data.labels.indices, 0);
  for (const auto* part : {&data.split.train, &data.split.validation, &data.split.test}) {
    for (const NodeId node : {part->front(), part->back()}) {
      data.labels.indices[node] = 1;
      std::fill_n(features.view().row(node), features.cols, 6);
    }
  }
  Method method = shrunk(gcn(), 12);
  for (const std::vector<int>& fanout : {std::vector<int>{}, {3, 3}}) {
    method.sampling.fanout = fanout;
    const TrainingReport report = Trainer(tested, method, data).fit();
    EXPECT_EQ(report.rare_classes, std::vector{1});
    EXPECT_EQ(report.test_macro_f1, 1);
  }
}

TEST_F(Trains, GcnOnSparseFeaturesFollowsTheReference) {
  const Dataset data = communities({.sparse_features = true});
  Trainer actual(tested, shrunk(gcn(), 8), data);
  Trainer expected(reference, shrunk(gcn(), 8), data);
  EXPECT_NEAR(actual.fit().loss, expected.fit().loss, 1e-4);
  EXPECT_TRUE(near(actual.embeddings(), expected.embeddings(), 1e-3));
  EXPECT_TRUE(
      near(actual.model().embed(tested, data.graph, data.features), actual.embeddings(), 1e-5));
}

TEST_F(Trains, ASeedGivesTheSameBitsAtAnyThreadCount) {
  const Dataset data = communities({.nodes = 30});
  Context serial = tested_context({.threads = 1, .deterministic = true});
  Context parallel = tested_context({.threads = 3, .deterministic = true});
  for (const Method& method :
       {small_node2vec(), shrunk(edge_factorization(), 1), shrunk(unsupervised_sage(), 2),
        shrunk(sage(Aggregator::MaxPool), 2)}) {
    const std::vector<float> first = embed(serial, method, data, 7).values;
    EXPECT_EQ(embed(parallel, method, data, 7).values, first);
    EXPECT_NE(embed(serial, method, data, 8).values, first);
  }
}

TEST_F(Trains, ASteadyStepAllocatesNothing) {
  const Dataset data = communities({.nodes = 30});
  for (const Method& method : {shrunk(small_node2vec(), 4), shrunk(edge_factorization(), 4),
                               shrunk(unsupervised_sage(), 4), shrunk(sage(), 4)}) {
    std::vector<std::size_t> allocations;
    Trainer(tested, method, data).fit([&](const Progress&) {
      allocations.push_back(tested.memory().allocations);
      return true;
    });
    EXPECT_EQ(allocations.back(), allocations.front());
  }
}

}  // namespace
}  // namespace hopvec::test

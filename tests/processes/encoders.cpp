// Networks that several ranks train.
#include <utility>

#include "tests/processes/ranks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/streaming.hpp"

namespace hopvec::test {
namespace {

Method narrow(Method method, float rate) {
  if (auto* stack = std::get_if<AggregationEncoder>(&method.encoder)) {
    stack->widths.assign(stack->widths.size(), 6);
  }
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = rate};
  method.epochs = 2;
  return method;
}

class Encoders : public Ranks {
 protected:
  /// Under plain SGD, equal parameters after equal steps mean equal gradients, scale included.
  void expect_the_gradients_of_one_process(const Method& method, const Dataset& data) {
    const auto train = [&](Trainer trainer) {
      const HostMatrix<> first = trainer.embeddings();
      const double loss = trainer.fit().loss;
      EXPECT_FALSE(near(trainer.embeddings(), first, 1e-2));
      return std::pair(loss, trainer.embeddings());
    };
    Context alone(kOptions);
    Context shared = rank_context(kOptions);
    const auto [expected_loss, expected] = train(Trainer(alone, method, data));
    const auto [loss, embeddings] = train(shared_trainer(shared, method, data));
    EXPECT_NEAR(loss, expected_loss, 1e-4);
    EXPECT_TRUE(near(embeddings, expected, 1e-4));
  }
};

TEST_F(Encoders, AClassifierHasTheGradientsOfOneProcess) {
  Dataset data = communities({.nodes = 30});
  data.split.train.resize(7);
  expect_the_gradients_of_one_process(narrow(sage(), 0.2F), data);
  data.split.train.resize(1);  // Some ranks then have no node.
  expect_the_gradients_of_one_process(narrow(gcn(), 0.2F), data);
}

TEST_F(Encoders, EveryAggregatorSplitsItsRowsWithTheSameDropout) {
  for (const bool sparse : {false, true}) {
    const Dataset data = communities({.nodes = 43, .sparse_features = sparse});
    for (const Aggregator aggregator : {Aggregator::Sum, Aggregator::Max, Aggregator::MaxPool,
                                        Aggregator::Gcn, Aggregator::Attention}) {
      SCOPED_TRACE(static_cast<int>(aggregator));
      Method method = narrow(sage(), 0.1F);
      std::get<AggregationEncoder>(method.encoder).aggregator = aggregator;
      expect_the_gradients_of_one_process(method, data);
    }
  }
  Method fixed_point = narrow(gnn(), 0.2F);
  fixed_point.encoder = FixedPointEncoder{4, 0.5F, 0.1F};
  expect_the_gradients_of_one_process(fixed_point, communities({.nodes = 43}));
}

TEST_F(Encoders, RowsSplitOnADirectedGraphWithWeightsLoopsAndIdleNodes) {
  Dataset data = communities({.nodes = 40});
  EdgeList edges{.nodes = 40, .directed = true};
  for (NodeId node = 0; node < 33; ++node) {
    edges.sources.insert(edges.sources.end(), {node, node, node * 7 % 33});
    edges.targets.insert(edges.targets.end(), {0, node % 4 == 0 ? node : 32 - node, node});
    edges.weights.insert(edges.weights.end(), {0.5F, static_cast<float>(node % 3), 2});
  }
  data.graph = Graph(edges);
  for (const Method& method : {gcn(), gat()}) {
    expect_the_gradients_of_one_process(narrow(method, 0.5F), data);
  }
}

TEST_F(Encoders, AGraphWithTooFewRowsToSplitTrainsWhole) {
  expect_the_gradients_of_one_process(narrow(gcn(), 0.2F), communities({.nodes = 8}));
}

TEST_F(Encoders, ARankHoldsLessThanOneProcess) {
  const Dataset data = wide_communities();
  Method method = gcn();
  method.encoder = AggregationEncoder{{16, 16}, Aggregator::Gcn, Combine::None};
  method.epochs = 1;
  Context alone = rank_context(kOptions);
  Context shared = rank_context(kOptions);
  Trainer(alone, method, data).fit();
  shared_trainer(shared, method, data).fit();
  EXPECT_LT(shared.memory().peak_bytes, (0.3 + 1.0 / job->ranks()) * alone.memory().peak_bytes);
}

TEST_F(Encoders, SampledBatchesHaveTheGradientsOfOneProcess) {
  Dataset data = communities({.nodes = 30});
  data.split.train.resize(7);
  for (const Method& preset : {sage(), gat()}) {
    Method method = narrow(preset, 0.2F);
    method.sampling = {{3, 2}, 5};
    expect_the_gradients_of_one_process(method, data);
  }
}

TEST_F(Encoders, ShareTheWalksOfSampledBatchesAndAgree) {
  Method method = unsupervised_sage();
  method.encoder = AggregationEncoder{.widths = {8}};
  method.similarity = WalkSimilarity{2, 1, 1};
  method.sampling = {{2}, 24};
  method.epochs = 1;
  Context context = rank_context(kOptions);
  Trainer trainer = shared_trainer(context, method, communities({.nodes = 24}));
  trainer.fit();
  EXPECT_EQ(job->figures().pairs_trained, 2 * 24 / job->ranks());
  expect_the_same_on_all(trainer.embeddings());
}

TEST_F(Encoders, OnWalksOrEdgesHaveTheGradientsOfOneProcess) {
  Method method = narrow(unsupervised_sage(), 1e-3F);
  for (const Similarity& similarity : {Similarity(WalkSimilarity{3, 1, 2}), {EdgeSimilarity{}}}) {
    method.similarity = similarity;
    expect_the_gradients_of_one_process(method, communities({.nodes = 31}));
  }
}

TEST_F(Encoders, AllStreamIfOneMustWithTheSameResult) {
  const Dataset data = wide_communities();
  Method method = streamable(gcn());
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.1F};
  const auto train = [&](std::size_t limit) {
    ContextOptions options = kOptions;
    options.memory_limit = limit;
    Context context = rank_context(options);
    const std::int64_t before = job->figures().pairs_trained;
    Trainer trainer = shared_trainer(context, method, data);
    const double loss = trainer.fit().loss;
    return std::tuple(loss, job->figures().pairs_trained - before, trainer.embeddings());
  };
  const auto [expected_loss, expected_pairs, expected] = train(0);
  const auto [loss, pairs, embeddings] = train(job->rank() == 1 ? quarter_of_features(data) : 0);
  EXPECT_NEAR(loss, expected_loss, 1e-4);
  EXPECT_EQ(pairs, expected_pairs);
  EXPECT_TRUE(near(embeddings, expected, 1e-4));
}

}  // namespace
}  // namespace hopvec::test

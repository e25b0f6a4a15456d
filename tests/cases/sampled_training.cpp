// Whole trainings on sampled batches, small enough to run under emulation.
#include "hopvec/trainer.hpp"
#include "host/model/sampled_network.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using TrainsOnBatches = BackendTest;

AggregationEncoder& stack(Method& method) {
  return std::get<AggregationEncoder>(method.encoder);
}

Method sampled(Method method, const NeighborSampling& sampling, int epochs) {
  stack(method).widths.assign(stack(method).widths.size(), 8);
  method.optimizer.learning_rate = 0.05F;
  method.epochs = epochs;
  method.sampling = sampling;
  return method;
}

/// Degrees from 0 to 3, and edges with directions and weights.
Dataset sparse_graph() {
  Dataset data = communities({.nodes = 18});
  EdgeList edges{.nodes = 18, .directed = true};
  for (NodeId node = 0; node < edges.nodes; ++node) {
    for (int i = 1; i <= node % 4; ++i) {
      edges.sources.push_back((node + 5 * i) % edges.nodes);
      edges.targets.push_back(node);
      edges.weights.push_back(0.5F * static_cast<float>(i));
    }
  }
  data.graph = Graph(edges);
  return data;
}

TEST_F(TrainsOnBatches, OneBatchOfEveryNeighbourFollowsFullBatchTraining) {
  Method deep = sage(Aggregator::Sum);
  stack(deep) = {.widths = {8, 8},
                 .aggregator = Aggregator::Sum,
                 .combine = Combine::Sum,
                 .normalize = true,
                 .dense_layers = 1};
  Method multi_label = sage();
  multi_label.loss = Loss::Logistic;
  const Dataset data = sparse_graph();
  for (Method method : {multi_label, sage(Aggregator::Max), gcn(), deep}) {
    stack(method).dropout = 0;
    method = sampled(method, {}, 3);
    method.optimizer.rule = UpdateRule::Sgd;
    Trainer whole(reference, method, data);
    method.sampling.fanout.assign(stack(method).widths.size() + 1, 4);
    Trainer batched(tested, method, data);
    const TrainingReport expected = whole.fit();
    const TrainingReport actual = batched.fit();
    EXPECT_NEAR(actual.loss, expected.loss, 1e-4);
    EXPECT_EQ(actual.best_epoch, expected.best_epoch);
    EXPECT_EQ(actual.test_accuracy, expected.test_accuracy);
    EXPECT_TRUE(near(batched.embeddings(), whole.embeddings(), 1e-4));
  }
}

TEST_F(TrainsOnBatches, SageClassifiesAndInfersAsItsModelDoes) {
  const Dataset data = communities();
  Trainer trainer(tested, sampled(sage(), {{3, 2}, 8}, 8), data);
  EXPECT_GE(trainer.fit().test_accuracy.value(), 0.9);
  EXPECT_TRUE(near(trainer.embeddings(),
                   trainer.model().embed(reference, data.graph, data.features), 1e-5));
}

TEST_F(TrainsOnBatches, UnsupervisedSageFindsCommunities) {
  Dataset data = communities();
  data.features = random_matrix(60, 24, 1);  // So that only the walks tell of them.
  Method method = unsupervised_sage();
  method.encoder = AggregationEncoder{.normalize = true};
  Trainer trainer(tested, sampled(method, {{3, 2}, 100}, 10), data);
  const double before = neighbor_agreement(trainer.embeddings(), data.labels);
  trainer.fit();
  const double after = neighbor_agreement(trainer.embeddings(), data.labels);
  EXPECT_GE(after, 0.9);
  EXPECT_LT(before, 0.8);
}

TEST_F(TrainsOnBatches, WalksThatEndAtOnceTrainNothing) {
  Dataset data = communities({.nodes = 18});
  data.graph = Graph(EdgeList{18});
  EXPECT_EQ(Trainer(tested, sampled(unsupervised_sage(), {{2, 2}, 50}, 1), data).fit().loss, 0);
}

TEST_F(TrainsOnBatches, ASeedGivesTheSameBitsAndASteadyStepAllocatesNothing) {
  const Dataset data = sparse_graph();
  for (const Method& method :
       {sampled(sage(), {{2, 1}, 4}, 3), sampled(unsupervised_sage(), {{2, 1}, 45}, 3)}) {
    const auto embed = [&](int threads, std::uint64_t seed) {
      Context context = tested_context({.threads = threads, .deterministic = true});
      Trainer trainer(context, method, data, {seed});
      std::vector<std::size_t> allocations;
      trainer.fit([&](const Progress&) {
        allocations.push_back(context.memory().allocations);
        return true;
      });
      EXPECT_EQ(allocations.back(), allocations[allocations.size() / 3]);
      return trainer.embeddings().values;
    };
    const std::vector<float> first = embed(1, 7);
    EXPECT_EQ(embed(3, 7), first);
    EXPECT_NE(embed(1, 8), first);
  }
}

TEST_F(TrainsOnBatches, MergedBatchesOfAnySizeNeedNoMoreMemoryThanTheFirst) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU keeps repeats";
  Dataset data = communities({.nodes = 3000});
  data.features = random_matrix(3000, 64, 1);
  data.split.validation.clear();
  // Some of these reach about as many nodes as a product needs to take another path.
  for (int batch_size = 40; batch_size < 340; batch_size += 5) {
    Method method = sampled(sage(), {{10, 5}, batch_size}, 2);
    stack(method).widths = {64};
    Context context = tested_context();
    Trainer trainer(context, method, data);
    std::vector<std::size_t> bytes;
    trainer.fit([&](const Progress&) {
      bytes.push_back(context.memory().bytes);
      return true;
    });
    EXPECT_EQ(bytes.back(), bytes.front()) << batch_size;
  }
}

TEST_F(TrainsOnBatches, OnlyTheCpuComputesARepeatedNodeOnce) {
  const Dataset data = sparse_graph();
  const Method method = sampled(sage(), {{3, 3}, 6}, 1);
  Architecture architecture = architecture_for(method.encoder, data);
  architecture.classes = 3;
  Parameters parameters(tested, tensor_specs(architecture), 0);
  const auto network = make_sampled_network(
      {tested, architecture, parameters, data.graph, data.features}, {method.sampling.fanout, 6});
  zero(tested, network->batch());
  network->forward({});
  // Node 0 has no neighbour.
  EXPECT_EQ(network->reached(), tested.device().kind == DeviceKind::Cpu ? 6 : 24);
}

TEST_F(TrainsOnBatches, RefuseWhatCannotBeSampled) {
  const Dataset data = sparse_graph();
  const auto refuses = [&](Method method, const NeighborSampling& sampling, const char* words) {
    method.sampling = sampling;
    return fails_with(words, [&] { Trainer(tested, method, data); });
  };
  EXPECT_TRUE(refuses(sage(Aggregator::MaxPool), {{2, 2}}, "maxpool"));
  EXPECT_TRUE(refuses(sage(), {{2}}, "each of 2 layers, but has 1"));
  EXPECT_TRUE(refuses(sage(), {{2, -1}}, "from 1 to 1000, not -1"));
  EXPECT_TRUE(refuses(sage(), {{2, 2}, 0}, "batch size must be at least 1"));
  Method deep = sage();
  stack(deep).widths = {4, 4, 4};
  EXPECT_TRUE(refuses(deep, {{1000, 1000, 1000, 1000}}, "more than 2^31 - 1 nodes"));
  for (const Method& method : {deepwalk(), gnn(), gin(), sdne()}) {
    EXPECT_TRUE(refuses(method, {{2, 2}}, "train only an aggregation encoder"));
  }
}

}  // namespace
}  // namespace hopvec::test

// Whole trainings on sampled batches, small enough to run under emulation.
#include <algorithm>
#include <tuple>

#include "hopvec/trainer.hpp"
#include "host/training/batches/batches.hpp"
#include "kernels/common/shuffle.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"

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
  Method residual = gat();
  stack(residual).combine = Combine::Concat;
  stack(residual).heads = 2;
  const Dataset data = sparse_graph();
  for (Method method : {multi_label, sage(Aggregator::Max), gcn(), deep, residual}) {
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

Method on_edges(Method method) {
  method.similarity = EdgeSimilarity{};
  return method;
}

/// Each batch is a run of the graph's edges. The first is longer, and the second is empty.
Method on_listed_edges(Method method, const Graph& graph, std::int64_t batches) {
  const auto fill = [edges = entries_of(graph.outgoing()), batches](int, std::int64_t batch,
                                                                    PairList& pairs) {
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      const std::int64_t run = static_cast<std::int64_t>(edge) % batches;
      if ((run == 1 ? 0 : run) != batch) continue;
      pairs.sources.push_back(edges.sources[edge]);
      pairs.targets.push_back(edges.targets[edge]);
    }
  };
  method.similarity = CustomSimilarity{batches, fill};
  return method;
}

TEST_F(TrainsOnBatches, PairsWithEveryNeighbourFollowTheWholeGraph) {
  const Dataset data = sparse_graph();
  Method base = sampled(unsupervised_sage(), {}, 2);
  stack(base).dropout = 0;
  base.optimizer.rule = UpdateRule::Sgd;
  base.batch_pairs = 16;
  for (Method method : {on_edges(base), on_listed_edges(base, data.graph, 4)}) {
    Trainer whole(reference, method, data);
    method.sampling = {{3, 3}, 16};
    Trainer batched(tested, method, data);
    EXPECT_NEAR(batched.fit().loss, whole.fit().loss, 1e-4);
    EXPECT_TRUE(near(batched.embeddings(), whole.embeddings(), 1e-4));
  }
}

TEST_F(TrainsOnBatches, EdgesAndACustomSimilarityFindCommunities) {
  Dataset data = communities();
  data.features = random_matrix(60, 24, 1);  // So that only the pairs tell of them.
  Method base = unsupervised_sage();
  base.encoder = AggregationEncoder{.normalize = true};
  base = sampled(base, {{2, 2}, 160}, 3);
  for (const Method& method : {on_edges(base), on_listed_edges(base, data.graph, 8)}) {
    Trainer trainer(tested, method, data);
    EXPECT_LT(neighbor_agreement(trainer.embeddings(), data.labels), 0.8);
    trainer.fit();
    EXPECT_GE(neighbor_agreement(trainer.embeddings(), data.labels), 0.9);
  }
}

TEST_F(TrainsOnBatches, EachEpochDealsEveryEdgeOnceInAnOrderOfItsOwn) {
  // Its 1003 edges fill neither their last run nor their last batch.
  EdgeList ring{.nodes = 1003, .directed = true};
  for (NodeId node = 0; node < ring.nodes; ++node) {
    ring.sources.push_back(node);
    ring.targets.push_back((node + 7) % ring.nodes);
    ring.weights.push_back(static_cast<float>(1 + node % 5));
  }
  const Dataset data{Graph(ring)};
  Method method = factorization();
  method.batch_pairs = 800;
  const PairList edges = entries_of(data.graph.outgoing());
  using Edges = std::vector<std::tuple<NodeId, NodeId, float>>;
  const auto add = [](const PairList& pairs, Edges& all) {
    for (std::size_t i = 0; i < pairs.sources.size(); ++i) {
      if (pairs.sources[i] == kNoNode && pairs.targets[i] == kNoNode) continue;
      all.emplace_back(pairs.sources[i], pairs.targets[i], pairs.values[i]);
    }
  };
  const auto dealt = [&](int epoch, const Decisions& decisions) {
    TrainingSetup setup = lone_setup(tested, method, data);
    *setup.decisions = decisions;
    const auto seeds = make_pair_seeds(setup, tested);
    Edges all;
    std::int64_t counted = 0;
    for (std::int64_t step = 0; step < seeds->per_epoch; ++step) {
      counted += seeds->draw(epoch * seeds->per_epoch + step);
      const Pairs pairs = seeds->batch(0, seeds->nodes.view(), seeds->values.view()).pairs;
      add({to_host(tested, pairs.sources), to_host(tested, pairs.targets),
           to_host(tested, pairs.values)},
          all);
    }
    EXPECT_EQ(counted, ring.nodes);
    return all;
  };
  Edges expected;
  add(edges, expected);
  EXPECT_TRUE(std::ranges::is_permutation(dealt(0, {}), expected));
  EXPECT_TRUE(std::ranges::is_permutation(dealt(1, {}), expected));
  EXPECT_NE(dealt(1, {}), dealt(0, {}));
  // A run whose checkpoint is older than that rule keeps its one order.
  kernels::shuffle_in_place(std::span(expected), kernels::philox_key(0, kernels::Purpose::Shuffle));
  EXPECT_EQ(dealt(1, Decisions(Decisions::Values{})), expected);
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
       {sampled(sage(), {{2, 1}, 4}, 3), sampled(unsupervised_sage(), {{2, 1}, 45}, 3),
        sampled(on_edges(unsupervised_sage()), {{2, 1}, 14}, 3), sampled(gat(), {{2, 1}, 4}, 3)}) {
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
  Dataset data = sparse_graph();
  data.split.train.assign(6, 0);
  const Method method = sampled(sage(), {{3, 3}, 6}, 1);
  Architecture architecture = architecture_for(method.encoder, data);
  architecture.classes = 3;
  Parameters parameters(tested, tensor_specs(architecture), 0);
  const auto batches = make_batches(lone_setup(tested, method, data),
                                    {tested, architecture, parameters, data.graph, data.features});
  batches->draw(0);
  batches->queue(0, {});
  // Node 0 has no neighbour.
  EXPECT_EQ(batches->networks.front()->reached(), tested.device().kind == DeviceKind::Cpu ? 6 : 24);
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
  const Method custom =
      sampled(on_listed_edges(unsupervised_sage(), data.graph, 1), {{2, 2}, 8}, 1);
  EXPECT_TRUE(fails_with("pairs, but sampling.batch_size is 8",
                         [&] { Trainer(tested, custom, data).fit(); }));
  Method deep = sage();
  stack(deep).widths = {4, 4, 4};
  EXPECT_TRUE(refuses(deep, {{1000, 1000, 1000, 1000}}, "more than 2^31 - 1 nodes"));
  for (const Method& method : {deepwalk(), gnn(), gin(), sdne()}) {
    EXPECT_TRUE(refuses(method, {{2, 2}}, "train only an aggregation encoder"));
  }
}

}  // namespace
}  // namespace hopvec::test

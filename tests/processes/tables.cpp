// Skip-gram in replicas and in a ring.
#include <cmath>

#include "host/training/skipgram/partition_plan.hpp"
#include "tests/processes/ranks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {
namespace {

using Tables = Ranks;

Graph star(NodeId nodes) {
  EdgeList edges{nodes, std::vector<NodeId>(nodes - 1)};
  for (NodeId leaf = 1; leaf < nodes; ++leaf) edges.targets.push_back(leaf);
  return Graph(edges);
}

TEST_F(Tables, ReplicasTrainAsOnTheCpuAndEndTheSame) {
  const Dataset data = communities({.nodes = 31});
  const Method method = small_deepwalk(8, {6, 8, 2});
  for (const ContextOptions& options : {kOptions, kDeterministic}) {
    const auto train = [&](Context context) {
      Trainer trainer = shared_trainer(context, method, data);
      trainer.fit();
      EXPECT_LE(context.memory().peak_bytes,
                whole_table_bytes(shared_setup(context, method, data)));
      return trainer.embeddings();
    };
    const HostMatrix<> embeddings = train(rank_context(options));
    EXPECT_TRUE(near(embeddings, train(Context(options)), 1e-3));
    expect_the_same_on_all(embeddings);
  }
}

TEST_F(Tables, AHubThatEveryRankChangesStaysStable) {
  Context context(kOptions);
  Trainer trainer = shared_trainer(context, small_deepwalk(8, {40, 10, 5}), {star(600)});
  trainer.fit();
  EXPECT_TRUE(
      std::ranges::all_of(trainer.embeddings().values, [](float x) { return std::abs(x) < 10; }));
}

// A star's lists are as uneven as can be.
TEST_F(Tables, TheRingTrainsAsOnTheCpuAndHasThePairsOfOneProcess) {
  const Method method = small_deepwalk(8, {6, 4, 2});
  for (const Dataset& data : {communities({.nodes = 31}), Dataset{star(31)}}) {
    for (const auto& [parts, homes] : {std::pair(2, Homes{true, true}),
                                       {2, {true, false}},
                                       {2, {false, true}},
                                       {3, {false, false}}}) {
      const auto train = [&, parts = parts, homes = homes](Context context) {
        const TrainingSetup setup = shared_setup(context, method, data);
        PartitionPlan plan = plan_with(setup, parts, homes);
        plan.pool = 31;
        const auto training = make_partitioned_training(setup, plan);
        const std::int64_t before = job->figures().pairs_trained;
        for (std::int64_t step = 0; step < training->steps_per_epoch(); ++step)
          training->step(step);
        training->end_epoch(1);
        // Pairs count by their weights, and each rank rounds its own sum.
        EXPECT_NEAR(static_cast<double>(job->total(job->figures().pairs_trained - before)),
                    31 * 4 * (2 * 5 + 4), job->ranks() / 2.0);
        return training->embeddings();
      };
      const HostMatrix<> embeddings = train(rank_context(kOptions));
      EXPECT_TRUE(near(embeddings, train(Context(kOptions)), 1e-3));
      expect_the_same_on_all(embeddings);
    }
  }
}

TEST_F(Tables, RanksTakeThePlanOfTheOneWithTheLeastMemory) {
  const Dataset data = communities({.nodes = 600});
  const Method method = small_deepwalk(64, {});
  Context context = rank_context({.threads = 1, .memory_limit = job->rank() == 1 ? 100'000U : 0U});
  EXPECT_GT(plan_partitions(shared_setup(context, method, data)).value_or(PartitionPlan{}).parts,
            2);
}

TEST_F(Tables, OnlyTheFirstRankReadsShardsInBlocks) {
  Context context({.threads = 1, .memory_limit = 200'000});
  Trainer trainer = shared_trainer(context, small_deepwalk(64, {4, 1, 1}), communities({600}));
  std::vector<float> read;
  trainer.read_embeddings([&](MatrixView<const float> block) {
    read.insert(read.end(), block.data, block.row(block.rows));
  });
  const HostMatrix<> whole = trainer.embeddings();
  EXPECT_EQ(read, job->rank() == 0 ? whole.values : std::vector<float>());
}

}  // namespace
}  // namespace hopvec::test

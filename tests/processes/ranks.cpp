// Every rank of a job runs these cases in step, so none may return early on one rank alone.
#include "tests/processes/ranks.hpp"

#include <gtest/gtest.h>

#include <utility>

#include "hopvec/trainer.hpp"
#include "host/training/final_table.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/streaming.hpp"

namespace hopvec::test {
namespace {

const ContextOptions kOptions{.threads = 1, .precision = Precision::StrictFp32};

Job job;  // That of main().

Trainer shared_trainer(Context& context, const Method& method, const Dataset& data,
                       const TrainerOptions& options = {}) {
  return TrainerAccess::start(context, method, data, options, job);
}

TrainingSetup shared_setup(Context& context, const Method& method, const Dataset& data) {
  return {.context = context, .method = method, .data = data, .job = job};
}

/// Under plain SGD, equal parameters after equal steps mean equal gradients, scale included.
void expect_the_gradients_of_one_process(Method method, const Dataset& data, float rate) {
  auto& widths = std::get<AggregationEncoder>(method.encoder).widths;
  widths.assign(widths.size(), 8);
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = rate};
  method.epochs = 2;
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

TEST(Ranks, AClassifierHasTheGradientsOfOneProcess) {
  Dataset data = communities({.nodes = 30});
  data.split.train.resize(7);
  expect_the_gradients_of_one_process(sage(), data, 0.2F);
  data.split.train.resize(1);  // Some ranks then have no node.
  expect_the_gradients_of_one_process(gcn(), data, 0.2F);
}

TEST(Ranks, SampledBatchesHaveTheGradientsOfOneProcess) {
  Dataset data = communities({.nodes = 30});
  data.split.train.resize(7);
  Method method = sage();
  method.encoder = AggregationEncoder{.widths = {8}};  // Dropout depends on the place in a batch.
  method.sampling = {{3, 2}, 5};
  expect_the_gradients_of_one_process(method, data, 0.2F);
}

TEST(Ranks, ShareTheWalksOfSampledBatchesAndAgree) {
  Method method = unsupervised_sage();
  method.encoder = AggregationEncoder{.widths = {8}};
  method.similarity = WalkSimilarity{2, 1, 1};
  method.sampling = {{2}, 24};
  method.epochs = 1;
  Context context = rank_context(kOptions);
  const std::int64_t before = job.figures().pairs_trained;
  Trainer trainer = shared_trainer(context, method, communities({.nodes = 24}));
  trainer.fit();
  EXPECT_EQ(job.figures().pairs_trained - before, 2 * 24 / job.ranks());
  const float own = trainer.embeddings()(0, 0);
  for (const float other : job.gather(own)) EXPECT_EQ(other, own);
}

TEST(Ranks, AnEncoderOnWalksHasTheGradientsOfOneProcess) {
  Method method = unsupervised_sage();
  method.similarity = WalkSimilarity{3, 1, 2};
  expect_the_gradients_of_one_process(method, communities({.nodes = 31}), 1e-3F);
}

TEST(Ranks, AnEncoderOnEdgesHasTheGradientsOfOneProcess) {
  Method method = unsupervised_sage();
  method.similarity = EdgeSimilarity{};
  expect_the_gradients_of_one_process(method, communities({.nodes = 31}), 1e-3F);
}

TEST(Ranks, ShardsGoRoundAsTheyDoOnTheCpuAndEndOnTheFirstRank) {
  const Dataset data = communities({.nodes = 31});
  const Method method = small_deepwalk(8, {6, 1, 2});
  for (const int parts : {1, 2}) {
    const auto train = [&](Context context) {
      const TrainingSetup setup = shared_setup(context, method, data);
      const auto training = make_partitioned_training(setup, plan_with(setup, parts));
      for (std::int64_t step = 0; step < 3; ++step) training->step(step);
      TrainingReport report;
      training->complete(report);
      return training->embeddings();
    };
    const HostMatrix<> embeddings = train(rank_context(kOptions));
    EXPECT_TRUE(near(embeddings, train(Context(kOptions)), 1e-4));
    EXPECT_EQ(embeddings.rows, job.rank() == 0 ? 31 : 0);
  }
}

TEST(Ranks, TakeThePlanOfTheOneWithTheLeastMemory) {
  const Dataset data = communities({.nodes = 600});
  const Method method = small_deepwalk(64, {});
  Context context = rank_context({.memory_limit = job.rank() == 1 ? 100'000U : 0U});
  EXPECT_GT(plan_partitions(shared_setup(context, method, data)).value_or(PartitionPlan{}).parts,
            1);
}

TEST(Ranks, RefuseWhatTheyCannotShare) {
  Context context = rank_context(kOptions);
  const auto rank = static_cast<std::uint64_t>(job.rank());
  EXPECT_TRUE(
      fails_with("one process only", [&] { shared_trainer(context, line(), communities()); }));
  EXPECT_TRUE(fails_with("ranks 0 and 1 differ in their seed",
                         [&] { shared_trainer(context, sage(), communities(), {rank}); }));
  EXPECT_TRUE(fails_with("differ in their graph", [&] {
    shared_trainer(context, deepwalk(), communities({.nodes = 30 + job.rank()}));
  }));
  EXPECT_TRUE(fails_with("differ in their graph", [&] {
    shared_trainer(context, deepwalk(), {Graph({4, {0}, {1 + job.rank()}})});
  }));
  EXPECT_TRUE(fails_with("differ in their dimensions", [&] {
    shared_trainer(context, small_deepwalk(8 + job.rank(), {}), communities());
  }));
  EXPECT_TRUE(fails_with("differ in their method", [&] {
    shared_trainer(context, rank == 0 ? sage() : deepwalk(), communities());
  }));
}

TEST(Ranks, OneMayRehearseAndStreamWhileTheOthersDoNot) {
  const Dataset data = wide_communities();
  Method method = streamable(gcn());
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.1F};
  const auto train = [&](std::size_t limit) {
    ContextOptions options = kOptions;
    options.memory_limit = limit;
    Context context = rank_context(options);
    const std::int64_t before = job.figures().pairs_trained;
    const double loss = shared_trainer(context, method, data).fit().loss;
    return std::pair(loss, job.figures().pairs_trained - before);
  };
  const auto [expected_loss, expected_pairs] = train(0);
  const auto [loss, pairs] = train(job.rank() == 1 ? quarter_of_features(data) : 0);
  EXPECT_NEAR(loss, expected_loss, 1e-4);
  EXPECT_EQ(pairs, expected_pairs);
}

}  // namespace
}  // namespace hopvec::test

int main(int argc, char** argv) {
  using hopvec::test::job;
  ::testing::InitGoogleTest(&argc, argv);
  job.join();
  if (job.ranks() == 1) {
    std::fputs("start this with mpirun -n 2 or more\n", stderr);
    return 1;
  }
  hopvec::test::link_devices(job);
  const int status = RUN_ALL_TESTS();
  job.finish();
  return status;
}

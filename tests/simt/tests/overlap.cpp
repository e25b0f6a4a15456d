// An emulated stream runs only when it is waited for. So a copy on another stream overtakes all
// that is queued, and if it touches what that work uses, the result differs from the reference's.
#include "host/training/skipgram/partition_plan.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/streaming.hpp"

namespace hopvec::test {
namespace {

using Overlap = BackendTest;

constexpr int kDimensions = 32;

/// Of the second pool.
simt::Counts traffic_of_a_pool(Context& context, const Method& method, int parts, Homes homes,
                               HostMatrix<>* result = nullptr) {
  const Dataset data = communities({.nodes = 120});
  const TrainingSetup setup = lone_setup(context, method, data);
  const auto training = make_partitioned_training(setup, plan_with(setup, parts, homes));
  for (std::int64_t step = 0; step < 2 * parts * parts; ++step) {
    if (step == parts * parts) simt::counts() = {};
    training->step(step);
  }
  simt::Counts counts = simt::counts();
  if (result != nullptr) *result = training->embeddings();
  return counts;
}

TEST_F(Overlap, PartitionsOfEmbeddingsMoveWhileBucketsTrain) {
  const Method method = small_deepwalk(kDimensions, {10, 8, 2});
  for (const int parts : {2, 4}) {
    HostMatrix<> expected;
    HostMatrix<> actual;
    traffic_of_a_pool(reference, method, parts, {.walks_on_device = true}, &expected);
    const simt::Counts counts =
        traffic_of_a_pool(tested, method, parts, {.walks_on_device = true}, &actual);
    EXPECT_TRUE(near(actual, expected, 1e-4));
    // Each bucket hides a fetch and a write-back.
    EXPECT_EQ(counts.bytes_moved_beside_work,
              sizeof(float) * kDimensions * (120 / parts) * 2 * parts * parts);
  }
}

TEST_F(Overlap, ListsThatTheHostMakesArriveWhileEarlierOnesTrain) {
  const Method method = small_deepwalk(kDimensions, {40, 8, 2});
  const simt::Counts counts = traffic_of_a_pool(tested, method, 1, {.tables_on_device = true});
  EXPECT_GT(counts.bytes_moved_beside_work, 0.8 * static_cast<double>(counts.to_device.bytes));
}

TEST_F(Overlap, WithTheGraphOnTheDeviceTheHostDoesNothingForAStepOfAWalk) {
  const auto traffic = [&](int walk_length) {
    return traffic_of_a_pool(tested, small_deepwalk(kDimensions, {walk_length, 2, 2}), 2,
                             {true, true});
  };
  const simt::Counts short_walks = traffic(4);
  const simt::Counts long_walks = traffic(16);
  for (const simt::Counts& counts : {short_walks, long_walks}) {
    EXPECT_EQ(counts.to_device.bytes, 0);
    EXPECT_EQ(counts.to_host.bytes, 3 * sizeof(std::uint64_t));  // Where the two lists lie.
    EXPECT_EQ(counts.allocations, 0);
    EXPECT_EQ(counts.waits, 1);
  }
  EXPECT_EQ(long_walks.launches, short_walks.launches);
}

TEST_F(Overlap, TheGraphGoesToTheDeviceIfItFitsThere) {
  const Dataset data = communities({.nodes = 3000});
  const Method method = small_deepwalk(128, {});
  const auto plan_within = [&](std::size_t limit) {
    Context context = tested_context({.memory_limit = limit});
    const TrainingSetup setup = lone_setup(context, method, data);
    const PartitionPlan plan = plan_partitions(setup).value();
    make_partitioned_training(setup, plan);
    EXPECT_LE(context.memory().peak_bytes, device_bytes(setup, plan));
    return plan;
  };
  EXPECT_TRUE(plan_within(3'000'000).homes.walks_on_device);
  EXPECT_FALSE(plan_within(300'000).homes.walks_on_device);
}

TEST_F(Overlap, HotRowsOfFeaturesAreAddedOnTheDeviceWithTheSameResult) {
  const Dataset data = wide_communities();
  for (Method method : {streamable(sage()), streamable(gcn())}) {
    method.optimizer = {UpdateRule::Sgd, 0.1F};
    const auto train = [&](double spare_bytes) {
      const auto training = make_descent(streamed_setup(tested, method, data));
      const std::size_t before = tested.memory().bytes;
      training->use_spare_memory(spare_bytes);
      const auto taken = static_cast<double>(tested.memory().bytes - before);
      EXPECT_TRUE(taken <= spare_bytes && taken >= 0.9 * spare_bytes) << taken;
      for (std::int64_t step = 0; step < 4; ++step) training->step(step);
      return training->end_epoch(1);
    };
    EXPECT_NEAR(train(80'000), train(0), 1e-5);
  }
}

TEST_F(Overlap, TheNextBatchOfFeaturesArrivesWhileOneTrains) {
  Dataset data = wide_communities();
  data.split.train.resize(3 * 8);
  Method method = streamable(sage());
  method.optimizer.weight_decay = 0;  // Only Trainer settles the preset's.
  const auto training = make_descent(streamed_setup(tested, method, data));
  training->step(0);  // It sends its own batch as well.
  simt::counts().bytes_moved_beside_work = 0;
  for (std::int64_t step = 1; step <= 3; ++step) training->step(step);
  // The first layer's rows of two matrices and their nodes, then each node's place, label and two
  // slots, each a column and a weight.
  constexpr int kWords = 8 * (3 * (2 * 24 + 1) + 2 + 2 * 2);
  EXPECT_EQ(simt::counts().bytes_moved_beside_work, sizeof(float) * 3 * kWords);
}

}  // namespace
}  // namespace hopvec::test

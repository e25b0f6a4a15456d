// Skip-gram under a memory limit.
#include "tests/support/partitions.hpp"
#include "hopvec/trainer.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Partitions = BackendTest;

/// Takes one step, and returns the most that the context has held.
std::size_t peak_of_a_step(const ContextOptions& options, const Method& method,
                           const Dataset& data) {
  Context context = tested_context(options);
  Trainer(context, method, data).fit([](const Progress&) { return false; });
  return context.memory().peak_bytes;
}

constexpr Homes kAllHomes[] = {{false, false}, {false, true}, {true, false}, {true, true}};

TEST_F(Partitions, FollowTheReferenceWhereverTablesAndWalksLie) {
  const Dataset data = communities({.nodes = 31});
  for (const Homes homes : kAllHomes) {
    const Method method = small_deepwalk(7, {20, 4, homes.tables_on_device ? 1 : 3});
    const auto train = [&](Context& context) {
      const TrainingSetup setup = lone_setup(context, method, data);
      PartitionPlan plan = plan_with(setup, 3, homes);
      plan.chunk = 8;
      const auto training = make_partitioned_training(setup, plan);
      for (std::int64_t step = 0; step < 3 * 3 + 4; ++step) training->step(step);
      return std::pair(training->end_epoch(1), training->embeddings());
    };
    const auto [loss, embeddings] = train(tested);
    const auto [expected_loss, expected] = train(reference);
    EXPECT_NEAR(loss, expected_loss, 1e-4);
    EXPECT_TRUE(near(embeddings, expected, 1e-4));
  }
}

TEST_F(Partitions, StayWithinAQuarterOfOneTable) {
  const Dataset data = communities({.nodes = 4000});
  const Method method = small_deepwalk(16, {2, 1, 1});
  constexpr std::size_t kLimit = 4000 * 16 * sizeof(float) / 4;
  const std::size_t peak = peak_of_a_step({.memory_limit = kLimit}, method, data);
  EXPECT_LE(peak, kLimit);
  EXPECT_GT(peak, kLimit * 3 / 4);
}

TEST_F(Partitions, ThePlanBoundsTheMemoryOfBothTrainings) {
  const Dataset plain = communities({.nodes = 70});
  const Dataset weighted{Graph({4, {0, 1, 2, 0}, {1, 2, 3, 2}, {1, 2, 3, 40}})};
  for (const auto& [data, bias, deterministic] :
       {std::tuple{plain, WalkBias{}, false}, std::tuple{plain, WalkBias{2, 0.5}, true},
        std::tuple{weighted, WalkBias{2, 0.5}, false}}) {
    const Method method = small_deepwalk(20, {4, 1, 2, bias});
    const ContextOptions options{.deterministic = deterministic};
    Context whole = tested_context(options);
    EXPECT_LE(peak_of_a_step(options, method, data),
              whole_table_bytes(lone_setup(whole, method, data)));
    for (const Homes homes : kAllHomes) {
      Context context = tested_context(options);
      const TrainingSetup setup = lone_setup(context, method, data);
      const PartitionPlan plan = plan_with(setup, 2, homes);
      const auto training = make_partitioned_training(setup, plan);
      const std::size_t allocations = context.memory().allocations;
      training->step(0);
      EXPECT_LE(context.memory().peak_bytes, device_bytes(setup, plan));
      EXPECT_EQ(context.memory().allocations, allocations);
    }
  }
}

TEST_F(Partitions, AJobThatCannotFitIsRefusedBeforeAnythingIsAllocated) {
  Context small = tested_context({.memory_limit = 1000});
  EXPECT_TRUE(fails_with("in 60 partitions, but the memory limit leaves 1000 bytes",
                         [&] { Trainer(small, deepwalk(), communities()); }));
  EXPECT_EQ(small.memory().allocations, 0U);

  Context large = tested_context({.memory_limit = std::size_t{1} << 38});
  EXPECT_TRUE(fails_with("TiB of host memory, but", [&] {
    plan_partitions(lone_setup(large, small_deepwalk(1 << 16, {}), {Graph(EdgeList{1 << 22})}));
  }));
}

}  // namespace
}  // namespace hopvec::test

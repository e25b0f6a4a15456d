#include "host/runtime/free_memory.hpp"
#include "tests/processes/ranks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {
namespace {

using Failures = Ranks;

TEST_F(Failures, RanksRefuseWhatTheyCannotShare) {
  Context context = rank_context(kOptions);
  const int rank = job->rank();
  const auto refused = [&](const char* words, const Method& method, const Dataset& data,
                           const TrainerOptions& options = {}) {
    renew_job();
    return fails_with(words, [&] { shared_trainer(context, method, data, options); });
  };
  EXPECT_TRUE(refused("one process only", line(), communities()));
  EXPECT_TRUE(refused("ranks 0 and 1 differ in their seed", sage(), communities(),
                      {static_cast<std::uint64_t>(rank)}));
  EXPECT_TRUE(refused("differ in their graph", deepwalk(), communities({.nodes = 30 + rank})));
  EXPECT_TRUE(refused("differ in their graph", deepwalk(), {Graph({4, {0}, {1 + rank}})}));
  EXPECT_TRUE(refused("differ in their dimensions", small_deepwalk(8 + rank, {}), communities()));
  EXPECT_TRUE(refused("differ in their method", rank == 0 ? sage() : deepwalk(), communities()));
}

TEST_F(Failures, AnErrorInOneRankIsThrownInAllWithItsCause) {
  Context context = rank_context(kOptions);
  Trainer trainer = shared_trainer(context, small_deepwalk(4, {3, 4, 1}), communities());
  const auto callback = [&](const Progress& at) {
    if (job->rank() == 1 && at.steps_done == 2) throw Error("the reason");
    return true;
  };
  EXPECT_TRUE(fails_with(job->rank() == 1 ? "the reason" : "failed: the reason",
                         [&] { trainer.fit(callback); }));
  EXPECT_TRUE(fails_with("rank 1 on", [&] { std::ignore = trainer.embeddings(); }));
}

TEST_F(Failures, TheRanksOfAMachineCountEachOthersMemory) {
  const double most_of_it = 0.7 * static_cast<double>(free_memory({}));
  job->require_host_memory("alone", job->rank() == 0 ? most_of_it : 0);
  EXPECT_TRUE(
      fails_with("ranks of a machine", [&] { job->require_host_memory("all", most_of_it); }));
}

}  // namespace
}  // namespace hopvec::test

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

TEST_F(Overlap, PartitionsOfContextsMoveWhileBucketsTrain) {
  constexpr int kDimensions = 32;
  const Dataset data = communities({.nodes = 120});
  const Method method = small_deepwalk(kDimensions, {10, 8, 2});
  for (const int parts : {2, 4}) {
    const auto train = [&](Context& context) {
      const TrainingSetup setup = lone_setup(context, method, data);
      const auto training = make_partitioned_training(setup, plan_with(setup, parts));
      simt::counts().bytes_moved_beside_work = 0;
      training->step(0);
      return training->embeddings();
    };
    const HostMatrix<> expected = train(reference);
    EXPECT_TRUE(near(train(tested), expected, 1e-4));
    // Each bucket hides a fetch and, but for the first, a write-back.
    EXPECT_EQ(simt::counts().bytes_moved_beside_work,
              sizeof(float) * kDimensions * (120 / parts) * (2 * parts * parts - 1));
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

#include "kernels/cpu/interruption.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "hopvec/trainer.hpp"
#include "host/runtime/pieces.hpp"
#include "tests/support/datasets.hpp"

namespace hopvec::test {
namespace {

struct Stop {};

TEST(Interruption, LaterPiecesAreSkipped) {
  std::atomic<int> done = 0;
  const kernels::Interruptible scope([] { throw Stop(); });
  EXPECT_TRUE(kernels::Interruption().pending());
  EXPECT_THROW(for_each_piece(1000, 1, [&](std::int64_t, std::int64_t) { ++done; }), Stop);
  EXPECT_EQ(done, 0);
}

// The checks are counted, since what matters is that they come inside the set-up and the steps.
TEST(Interruption, StopsAtAnyCheckAndLeavesTheContextSound) {
  const Dataset data = communities({.nodes = 100});
  for (const bool deterministic : {false, true}) {
    for (Method method : {deepwalk(), dngr(), hope(), unsupervised_sage()}) {
      method.epochs = 1;
      if (auto* walks = std::get_if<WalkSimilarity>(&method.similarity)) *walks = {10, 2, 2};
      if (auto* lookup = std::get_if<LookupEncoder>(&method.encoder)) lookup->dimensions = 8;
      Context context({.threads = 1, .deterministic = deterministic});
      int checks = 0;
      const auto train = [&](int stop_at) {
        checks = 0;
        const kernels::Interruptible scope([&] {
          if (++checks == stop_at) throw Stop();
        });
        Trainer trainer(context, method, data);
        trainer.fit();
        return trainer.embeddings().values;
      };
      const std::vector<float> whole = train(0);
      const int all = checks;
      EXPECT_GT(all, 20);
      for (const int stop_at : {1, all / 4, all / 2, all - 5}) {
        EXPECT_THROW(train(stop_at), Stop);
        EXPECT_EQ(checks, stop_at);
      }
      EXPECT_EQ(train(0), whole);
    }
  }
}

// The result is an earlier epoch's, whose parameters stand in for the latest while it is read.
TEST(Interruption, OfAClassifiersResultLeavesItsTrainingAsItWas) {
  constexpr int kPause = 30;
  const Dataset data = communities({.nodes = 100});
  Context context({.threads = 1, .deterministic = true});
  Method method = gcn();
  method.epochs = kPause + 2;
  method.optimizer.learning_rate = 1;
  Trainer trainer(context, method, data);
  const auto until_pause = [](const Progress& progress) { return progress.steps_done < kPause; };
  ASSERT_LT(trainer.fit(until_pause).best_epoch, kPause);
  {
    const kernels::Interruptible scope([] { throw Stop(); });
    EXPECT_THROW(static_cast<void>(trainer.embeddings()), Stop);
  }
  EXPECT_EQ(trainer.fit().loss, Trainer(context, method, data).fit().loss);
}

TEST(Fork, BothProcessesGoOnWithThreads) {
  const Dataset data = communities({.nodes = 600});
  Context context({.threads = 3, .deterministic = true});
  Method method = gcn();
  method.epochs = 2;
  const auto loss = [&] { return Trainer(context, method, data).fit().loss; };
  const double expected = loss();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // A hang then fails the test.
    std::_Exit(loss() == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(loss(), expected);
}

}  // namespace
}  // namespace hopvec::test

#include "tests/processes/ranks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {
namespace {

struct Kind {
  Method method;
  std::size_t limit = 0;
  NodeId nodes = 40;
};

std::vector<Kind> kinds() {
  Method whole = gcn();
  whole.epochs = 4;
  Method sampled = whole;
  sampled.sampling = {{2, 2}, 4};
  Method on_pairs = unsupervised_sage();
  on_pairs.encoder = AggregationEncoder{{4}};
  on_pairs.similarity = WalkSimilarity{3, 1, 1};
  on_pairs.batch_pairs = 40;
  on_pairs.epochs = 1;
  const Method walks = small_deepwalk(128, {4, 1, 1});
  return {{whole}, {sampled}, {on_pairs}, {small_deepwalk(4, {3, 5, 1})}, {walks, 50'000, 64}};
}

class Checkpoints : public Ranks {
 protected:
  static Context context_for(const Kind& kind, ContextOptions options) {
    options.memory_limit = kind.limit;
    return rank_context(options);
  }
  TrainerOptions afresh() {
    const std::filesystem::path path = shared_path();
    if (job->rank() == 0) std::filesystem::remove(path);
    return {.checkpoint = {.path = path, .resume = true}};
  }
};

// Only one rank asks to stop, at steps that fall all over a round and a pool.
TEST_F(Checkpoints, ADeterministicJobResumesWithTheSameBits) {
  for (const Kind& kind : kinds()) {
    const Dataset data = communities({kind.nodes});
    const TrainerOptions options = afresh();
    const auto train = [&](const TrainerOptions& how, std::int64_t fifths) {
      Context context = context_for(kind, kDeterministic);
      Trainer trainer = shared_trainer(context, kind.method, data, how);
      const auto goes_on = [&](const Progress& at) {
        return job->rank() != 1 || 5 * at.steps_done <= fifths * at.steps;
      };
      const double loss = trainer.fit(goes_on).loss;
      return std::pair(loss, trainer.embeddings().values);
    };
    const auto [expected_loss, expected] = train({}, 5);
    for (const int fifths : {1, 2, 3}) EXPECT_NE(train(options, fifths).second, expected);
    const auto [loss, embeddings] = train(options, 5);
    EXPECT_EQ(embeddings, expected);
    EXPECT_NEAR(loss, expected_loss, 1e-9);
  }
}

TEST_F(Checkpoints, OneProcessResumesWhatSeveralSavedAndTheyWhatItSaved) {
  for (const Kind& kind : kinds()) {
    const Dataset data = communities({kind.nodes});
    const TrainerOptions options = afresh();
    const auto until = [](int fifths) {
      return [=](const Progress& at) { return 5 * at.steps_done <= fifths * at.steps; };
    };
    Context context = context_for(kind, kOptions);
    HostMatrix<> saved;
    {
      Trainer several = shared_trainer(context, kind.method, data, options);
      several.fit(until(2));
      saved = several.embeddings();
    }
    if (job->rank() == 0) {
      Context alone(kOptions);
      Trainer one(alone, kind.method, data, options);
      EXPECT_TRUE(near(one.embeddings(), saved, 1e-4));
      one.fit(until(3));
      saved = one.embeddings();
    }
    job->broadcast(std::span(saved.values));
    context = context_for(kind, kOptions);
    Trainer several = shared_trainer(context, kind.method, data, options);
    EXPECT_GT(2 * several.progress().steps_done, several.progress().steps);
    EXPECT_TRUE(near(several.embeddings(), saved, 1e-4));
    EXPECT_EQ(several.fit().epochs, kind.method.epochs);
  }
}

}  // namespace
}  // namespace hopvec::test

#include "tests/support/links.hpp"

#include "tests/processes/ranks.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Links = Ranks;

TEST_F(Links, RanksTrainAsOnTheCpuAndEndTheSame) {
  for (auto [method, data] : link_problems()) {
    method.epochs = 1;
    const auto train = [&, method = method, data = data](Context context) {
      Trainer trainer = shared_trainer(context, method, data);
      trainer.fit();
      return trainer.embeddings();
    };
    const HostMatrix<> embeddings = train(rank_context(kOptions));
    EXPECT_TRUE(near(embeddings, train(Context(kOptions)), 5e-3));
    expect_the_same_on_all(embeddings);
  }
}

// Each step's 18 triples are shared out evenly, and all the nodes are their candidates.
TEST_F(Links, ATableHasTheGradientsOfOneProcessAndStopsWithIt) {
  Method method = link_problems()[1].method;
  method.negatives = 100;
  method.epochs = 4;
  method.ranking.held_out = 0.5F;
  const Dataset data = ring_of_triples(72);
  Context context(kOptions);
  Trainer several = shared_trainer(context, method, data, {.checkpoint = {.path = shared_path()}});
  Trainer one(context, method, data);
  EXPECT_EQ(several.fit().best_epoch, one.fit().best_epoch);
  EXPECT_TRUE(near(several.embeddings(), one.embeddings(), 1e-4));
}

}  // namespace
}  // namespace hopvec::test

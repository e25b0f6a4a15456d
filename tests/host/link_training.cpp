#include <gtest/gtest.h>

#include <set>

#include "hopvec/ops/candidates.hpp"
#include "host/graph/entries.hpp"
#include "host/training/links/course.hpp"
#include "host/training/links/training_links.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/links.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

TEST(TrainingLinks, ANetworkNeverReadsWhatItRanksNorWhatIsHeldOut) {
  Context context;
  Job job;
  const Dataset data = communities({900});
  const Method method = link_predictor();
  const TrainingLinks links({.context = context, .method = method, .data = data, .job = job});
  ASSERT_GE(links.held_out(), 50);
  for (const bool with_held_out : {false, true}) {
    std::multiset<Link> ranked;
    for (std::int64_t step = 0; step < links.shape().per_epoch; step += links.shape().per_pass) {
      const TrainingLinks::Part part = links.part_at(step, with_held_out);
      const std::vector<Link> targets = links.stretch(part).links;
      ranked.insert(targets.begin(), targets.end());
      std::set<Link> both(targets.begin(), targets.end());
      for_each_entry(links.graph(part).incoming(), [&](NodeId to, NodeId from, float) {
        EXPECT_TRUE(both.insert({from, 0, to}).second);
      });
      EXPECT_EQ(std::ssize(both),
                data.graph.incoming().entries - (with_held_out ? 0 : 2 * links.held_out()));
    }
    const std::vector<Link> all = links.stretch({with_held_out}).links;
    EXPECT_EQ(ranked, std::multiset(all.begin(), all.end()));
  }
}

TEST(Course, ClimbsToTheBestTemperatureAndEndsFromItsParameters) {
  for (const double best : {0.125, 0.125 * 1.3 * 1.3, 0.125 / 1.3}) {
    Course course(lightgcn(), 5000);
    int epoch = 0;
    Course::Verdict verdict;
    while (!course.is_ending()) {
      const float temperature = course.rates(++epoch).second;
      verdict = course.end_epoch(epoch, 1 - std::abs(temperature - best));
    }
    EXPECT_TRUE(verdict.returns);
    const auto [rate, temperature] = course.rates(epoch + 2);
    EXPECT_FLOAT_EQ(temperature, best);
    EXPECT_LT(rate, course.rates(epoch + 1).first);
    EXPECT_LT(epoch, 15);
  }
}

TEST(LinkTrainer, StopsEarlyAndResumesAnywhereWithTheSameBits) {
  std::vector<LinkProblem> problems = link_problems();
  for (const int kind : {0, 3, 5}) {
    auto& [method, data] = problems.emplace_back(problems[kind]);
    data = kind == 0 ? ring_of_triples(100) : communities({60});
    method.ranking.held_out = 0.45F;
    method.epochs = 200;
  }
  for (const auto& [method, data] : problems) {
    Context context({.deterministic = true});
    Trainer whole(context, method, data);
    const TrainingReport expected = whole.fit();
    EXPECT_LT(expected.epochs, 200);
    const ScratchFolder folder;
    const TrainerOptions options{.checkpoint = {.path = folder / "c", .resume = true}};
    for (bool has_ended = false; !has_ended;) {
      Trainer part(context, method, data, options);
      int steps = 0;
      part.fit(
          [&, stride = method.epochs > 2 ? 29 : 3](const Progress&) { return ++steps < stride; });
      has_ended = part.progress().steps_done == part.progress().steps;
    }
    Trainer finished(context, method, data, options);
    const TrainingReport actual = finished.fit();
    EXPECT_EQ(finished.embeddings().values, whole.embeddings().values);
    EXPECT_EQ(std::tie(actual.epochs, actual.loss, actual.best_epoch, actual.temperature),
              std::tie(expected.epochs, expected.loss, expected.best_epoch, expected.temperature));
  }
}

TEST(LinkTrainer, RefusesWhatCannotBeRanked) {
  Context context;
  const auto refused = [&](std::string_view words, const Method& method, const Dataset& data) {
    return fails_with(words, [&] { Trainer(context, method, data); });
  };
  Dataset data = ring_of_triples(5);
  Method odd = complex();
  odd.encoder = LookupEncoder{.dimensions = 3, .context_table = false};
  EXPECT_TRUE(refused("even number", odd, data));
  EXPECT_TRUE(refused("no edges", lightgcn(), data));
  data.triples.tails[0] = 5;
  EXPECT_TRUE(refused("(0, 0, 5) is out of range", complex(), data));
  data = communities();
  EXPECT_TRUE(refused("no triples", transe(), data));
  data.left_nodes = 30;
  EXPECT_TRUE(refused("30 left nodes", lightgcn(), data));
  Method on_walks = lightgcn();
  on_walks.similarity = WalkSimilarity{};
  on_walks.loss = Loss::NegativeSampling;
  EXPECT_TRUE(refused("go only with EdgeSimilarity", on_walks, data));
}

TEST(LinkTrainer, AModelWithRelationsOpensWhole) {
  const Model model = Model::load(HOPVEC_FIXTURES "/model-v2-complex.safetensors");
  EXPECT_EQ(model.relation_decoder(), Decoder::ComplEx);
  EXPECT_EQ(model.names().relations, (std::vector<std::string>{"after", "before"}));
  Context context;
  const HostMatrix<> nodes = model.embed(context, Graph(EdgeList{3}));
  LinkScorer scorer(context, {3}, Decoder::ComplEx, nodes.view(), model.relations());
  EXPECT_TRUE(near(scorer.scores(std::vector<Link>{{0, 0, 1}, {0, 1, 1}}),
                   std::vector{3.0786834F, -1.144055F}, 1e-5));
}

// More logits than the CPU keeps between its two passes.
TEST(ManyCandidates, TakeABoundedWorkSpace) {
  constexpr int kQueries = 64;
  constexpr int kCandidates = 400'000;
  const HostMatrix<> queries = random_matrix(kQueries, 2, 1);
  const HostMatrix<> candidates = random_matrix(kCandidates, 2, 2);
  const std::vector<NodeId> targets(kQueries, kCandidates - 1);
  const auto gradients = [&](Context context) {
    std::pair both(queries, candidates);
    candidate_softmax(context, {queries.view(), candidates.view(), {targets.data(), kQueries}},
                      {both.first.view(), both.second.view()}, {});
    EXPECT_LT(context.memory().peak_bytes, 40 << 20);
    return both;
  };
  const auto [of_queries, of_candidates] = gradients(Context());
  const auto expected = gradients(reference_context());
  EXPECT_TRUE(near(of_queries, expected.first, 1e-5));
  EXPECT_TRUE(near(of_candidates, expected.second, 1e-6));
}

}  // namespace
}  // namespace hopvec::test

// Every method under a memory limit. Tables in partitions have tests of their own.
#include <map>
#include <optional>
#include <string>

#include "hopvec/trainer.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/methods.hpp"
#include "tests/support/streaming.hpp"

namespace hopvec::test {
namespace {

Context limited_to(std::size_t bytes) {
  return tested_context({.threads = 1,
                         .deterministic = true,
                         .precision = Precision::StrictFp32,
                         .memory_limit = bytes});
}

Method small(Method method) {
  narrow(method.encoder);
  method.epochs = std::min(method.epochs, 2);
  if (auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&method.similarity)) {
    subgraphs->batch_size = 2;
  }
  return method;
}

const std::map<std::string, Method>& presets() {
  static const std::map<std::string, Method> all{
      {"sage", sage()},
      {"maxpool", sage(Aggregator::MaxPool)},
      {"gcn", gcn()},
      {"unsupervised_sage", unsupervised_sage()},
      {"gat", gat()},
      {"gnn", gnn()},
      {"gin", gin()},
      {"sdne", sdne()},
      {"dngr", dngr()},
      {"line", line()},
      {"factorization", factorization()},
      {"hope", hope()},
      {"eigenmaps", eigenmaps()},
      {"grarep", grarep()},
      {"netmf", netmf()},
      {"roles", roles()},
      {"graphwave", graphwave()},
      {"deepwalk", deepwalk()},
      {"node2vec", node2vec({2, 0.5})},
      {"sampled_attention", streamable(gat())},
      {"sampled_labels", streamable(sage())},
      {"sampled_walks", streamable(unsupervised_sage())}};
  return all;
}

class UnderALimit : public BackendTest,
                    public ::testing::WithParamInterface<std::pair<const std::string, Method>> {
 protected:
  UnderALimit() {
    if (auto* walks = std::get_if<WalkSimilarity>(&method_.similarity)) {
      *walks = {3, 1, 1, walks->bias};
    }
  }

  [[nodiscard]] bool planned() const { return is_skipgram(method_); }

  /// Trains to the end, unless the constructor refuses. Any later failure fails the test.
  std::optional<OutOfMemory> refusal(Context context) const {
    std::optional<Trainer> trainer;
    try {
      trainer.emplace(context, method_, data_);
    } catch (const OutOfMemory& error) {
      return error;
    }
    trainer->fit();
    EXPECT_EQ(trainer->embeddings().rows, data_.graph.nodes());
    return std::nullopt;
  }

 private:
  Method method_ = small(GetParam().second);
  Dataset data_ = GetParam().first == "gin" ? stars_and_paths(8) : communities({.nodes = 18});
};

TEST_P(UnderALimit, AJobIsRefusedAtOnceWithItsFiguresOrElseFinishes) {
  // Under a limit, a job is rehearsed and made afresh, so it plans while it holds its work space.
  Context ample = limited_to(1 << 28);
  ASSERT_FALSE(refusal(ample));
  // Following the figures soon leads to a limit that is enough, and to none above the need.
  std::size_t limit = 100;
  int refusals = 0;
  while (const auto error = refusal(limited_to(limit))) {
    const std::string message = error->what();
    const auto needed = static_cast<double>(error->bytes_needed());
    EXPECT_NE(message.find(shown_bytes(needed)), std::string::npos) << message;
    EXPECT_NE(message.find("limit leaves " + shown_bytes(limit)), std::string::npos) << message;
    ASSERT_GT(error->bytes_needed(), limit);
    ASSERT_LE(++refusals, 4) << message;
    limit = error->bytes_needed();
  }
  EXPECT_GE(refusals, 1);
  // Skip-gram's plan is an upper bound.
  EXPECT_TRUE(planned() || limit <= ample.memory().peak_bytes) << limit;
  refusal(limited_to(ample.memory().peak_bytes - 1));
}

INSTANTIATE_TEST_SUITE_P(Presets, UnderALimit, ::testing::ValuesIn(presets()),
                         [](const auto& preset) { return preset.param.first; });

using Refusals = BackendTest;

TEST_F(Refusals, SayWhatWouldFit) {
  Context context = limited_to(100);
  const auto advises = [&](const Method& method, std::string_view words) {
    return fails_with(words, [&] { Trainer(context, method, communities()); });
  };
  EXPECT_TRUE(advises(gcn(), "leaves 100 bytes; sampled batches (--fanout) can"));
  EXPECT_TRUE(advises(streamable(gcn()), "a smaller --batch-size"));
  EXPECT_TRUE(advises(line(), "only deepwalk and node2vec can train in partitions"));
  EXPECT_EQ(context.memory().bytes, 0U);
}

TEST_F(Refusals, CountTablesThatNoMachineHolds) {
  Method method = factorization();
  method.encoder = LookupEncoder{1 << 16, false};
  Context context = limited_to(1 << 30);
  // A table, its gradient and two moments.
  EXPECT_TRUE(fails_with("at least 1.00 TiB", [&] {
    Trainer(context, method, {Graph({1 << 20, {0}, {1}})});
  }));
}

TEST_F(Refusals, ARehearsalLeavesNoTrace) {
  const Dataset data = communities({.nodes = 18});
  int calls = 0;
  Method custom = small(factorization());
  custom.similarity = CustomSimilarity{.fill = [&](int, std::int64_t, PairList& pairs) {
    pairs = {{0}, {++calls}};
  }};
  for (const Method& method : {small(gcn()), small(line()), custom}) {
    const auto embed = [&](Context context) {
      calls = 0;
      Trainer trainer(context, method, data);
      trainer.fit();
      return trainer.embeddings().values;
    };
    EXPECT_EQ(embed(limited_to(1 << 24)), embed(limited_to(0)));
  }
}

using Streaming = BackendTest;

TEST_F(Streaming, SageInAQuarterOfItsFeaturesHasTheSameAccuracy) {
  const Dataset data = wide_communities();
  Method method = streamable(sage());
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.3F};
  Context context = limited_to(quarter_of_features(data));
  const TrainingReport expected = Trainer(reference, method, data).fit();
  const TrainingReport actual = Trainer(context, method, data).fit();
  EXPECT_GT(expected.test_accuracy, 0.6);
  EXPECT_EQ(actual.test_accuracy, expected.test_accuracy);
  EXPECT_EQ(actual.validation_accuracy, expected.validation_accuracy);
  EXPECT_NEAR(actual.loss, expected.loss, 1e-4);
}

TEST_F(Streaming, FollowsResidentTraining) {
  Method several_labels = streamable(gcn());
  several_labels.loss = Loss::Logistic;
  Method deep = streamable(sage());
  deep.encoder = AggregationEncoder{
      .widths = {4, 4}, .aggregator = Aggregator::Max, .combine = Combine::Sum, .dense_layers = 1};
  deep.sampling.fanout = {2, 5, 2};
  Method on_walks = streamable(unsupervised_sage());
  on_walks.similarity = WalkSimilarity{3, 1, 1};
  Method on_edges = on_walks;
  on_edges.similarity = EdgeSimilarity{};
  Method custom = on_walks;
  custom.similarity =
      CustomSimilarity{2, [](int epoch, std::int64_t batch, PairList& pairs) {
                         EXPECT_LT(epoch, 2) << "a batch past the last was prepared";
                         pairs = {{epoch, 7}, {static_cast<NodeId>(batch + 3), 9}, {1, 2}};
                       }};
  const Dataset data = communities({.nodes = 31, .sparse_features = true});
  for (Method method :
       {streamable(sage()), several_labels, deep, on_walks, on_edges, custom, streamable(gat())}) {
    method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.05F};
    const auto resident = make_descent(lone_setup(reference, method, data));
    const auto streamed = make_descent(streamed_setup(tested, method, data));
    const HostMatrix<> first = resident->embeddings();
    for (std::int64_t step = 0; step < 4; ++step) {
      resident->step(step);
      streamed->step(step);
    }
    EXPECT_NEAR(streamed->end_epoch(1), resident->end_epoch(1), 1e-4);
    EXPECT_TRUE(near(streamed->embeddings(), resident->embeddings(), 1e-4));
    EXPECT_FALSE(near(first, resident->embeddings(), 1e-3));
  }
}

TEST_F(Streaming, FollowsResidentTrainingInBf16) {
  Method method = streamable(sage());
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.05F};
  const Dataset data = communities({.nodes = 31});
  Context half = tested_context({.precision = Precision::Bf16});
  const auto resident = make_descent(lone_setup(reference, method, data));
  const auto streamed = make_descent(streamed_setup(half, method, data));
  EXPECT_TRUE(near(streamed->embeddings(), resident->embeddings(), 2e-2));
  resident->step(0);
  streamed->step(0);
  EXPECT_NEAR(streamed->end_epoch(1), resident->end_epoch(1), 1e-2);
}

TEST_F(Streaming, AModelInfersInBlocksThatFit) {
  const Dataset data = wide_communities();
  for (const Method& method : {sage(), gat()}) {
    const Model model = Trainer(reference, streamable(method), data).model();
    Context context = limited_to(quarter_of_features(data));
    EXPECT_TRUE(near(model.embed(context, data.graph, data.features),
                     model.embed(reference, data.graph, data.features), 1e-4));
    EXPECT_EQ(model.predict(context, data.graph, data.features).indices,
              model.predict(reference, data.graph, data.features).indices);
  }
}

}  // namespace
}  // namespace hopvec::test

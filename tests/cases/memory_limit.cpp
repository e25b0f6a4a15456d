// Every method but skip-gram, whose tests are those of partitions, under a memory limit.
#include <map>
#include <optional>
#include <string>

#include "hopvec/trainer.hpp"
#include "host/runtime/free_memory.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/scratch_folder.hpp"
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
  std::visit(
      [](auto& encoder) {
        if constexpr (requires { encoder.widths; }) {
          encoder.widths.assign(encoder.widths.size(), 8);
        } else {
          encoder.dimensions = 16;
        }
      },
      method.encoder);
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
  Context unlimited = limited_to(0);
  ASSERT_FALSE(refusal(unlimited));
  // Following the figures soon leads to a limit that is enough, and not to one far above the need.
  std::size_t limit = 100;
  int refusals = 0;
  while (const auto error = refusal(limited_to(limit))) {
    const std::string message = error->what();
    const auto needed = static_cast<double>(error->bytes_needed());
    EXPECT_NE(message.find("at least " + shown_bytes(needed)), std::string::npos) << message;
    EXPECT_NE(message.find("limit leaves " + shown_bytes(limit)), std::string::npos) << message;
    ASSERT_GT(error->bytes_needed(), limit);
    ASSERT_LE(++refusals, 4) << message;
    limit = error->bytes_needed();
  }
  EXPECT_GE(refusals, 1);
  EXPECT_LE(limit, 2 * unlimited.memory().peak_bytes);
  std::printf("DBG %d limit %zu peak %zu\n", refusals, limit, unlimited.memory().peak_bytes);
  refusal(limited_to(unlimited.memory().peak_bytes - 1));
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

void expect_the_resident_result(Method method, const Dataset& data, float rate) {
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = rate};
  Context reference = reference_context();
  Trainer resident(reference, method, data);
  const HostMatrix<> first = resident.embeddings();
  const TrainingReport expected = resident.fit();
  EXPECT_FALSE(near(resident.embeddings(), first, 1e-2));

  Context context = limited_to(quarter_of_features(data));
  Trainer streamed(context, method, data);
  const TrainingReport actual = streamed.fit();
  EXPECT_NEAR(actual.loss, expected.loss, 1e-4);
  EXPECT_EQ(actual.best_epoch, expected.best_epoch);
  EXPECT_EQ(actual.validation_accuracy, expected.validation_accuracy);
  EXPECT_EQ(actual.test_accuracy, expected.test_accuracy);
  EXPECT_TRUE(near(streamed.embeddings(), resident.embeddings(), 1e-4));
}

TEST_F(Streaming, SageInAQuarterOfItsFeaturesHasTheSameAccuracy) {
  expect_the_resident_result(streamable(sage()), wide_communities(), 0.1F);
}

TEST_F(Streaming, GcnOnSeveralLabelsToANode) {
  Method method = streamable(gcn());
  method.loss = Loss::Logistic;
  expect_the_resident_result(method, wide_communities(), 0.1F);
}

TEST_F(Streaming, MaximaThroughThreeHopsAndDenseLayers) {
  Method method = streamable(sage(Aggregator::Max));
  auto& stack = std::get<AggregationEncoder>(method.encoder);
  stack.widths = {4, 4};
  stack.combine = Combine::Sum;
  stack.dense_layers = 1;
  method.sampling.fanout = {1, 1, 3};
  expect_the_resident_result(method, wide_communities(), 0.1F);
}

TEST_F(Streaming, BatchesOfWalks) {
  Method method = streamable(unsupervised_sage());
  method.similarity = WalkSimilarity{2, 1, 1};
  const Dataset data = wide_communities();
  const auto three_steps = [&](Context context) {
    Trainer trainer(context, method, data);
    trainer.fit([](const Progress& progress) { return progress.steps_done < 3; });
    return trainer.embeddings();
  };
  method.optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.01F};
  EXPECT_TRUE(
      near(three_steps(limited_to(quarter_of_features(data))), three_steps(reference), 1e-4));
}

TEST_F(Streaming, ResumesWithTheSameBits) {
  const Dataset data = wide_communities();
  const Method method = streamable(gcn());
  const ScratchFolder folder;
  const auto train = [&](const TrainerOptions& options, const ProgressCallback& progress) {
    Context context = limited_to(quarter_of_features(data));
    Trainer trainer(context, method, data, options);
    trainer.fit(progress);
    return trainer.model().embed(reference, data.graph, data.features).values;
  };
  const TrainerOptions saved{.checkpoint = {.path = folder / "c", .resume = true}};
  const std::vector<float> stopped = train(saved, [](const Progress&) { return false; });
  const std::vector<float> whole = train({}, {});
  EXPECT_NE(stopped, whole);
  EXPECT_EQ(train(saved, {}), whole);
}

TEST_F(Streaming, AModelInfersInBlocksThatFit) {
  const Dataset data = wide_communities();
  const Model model = Trainer(reference, streamable(sage()), data).model();
  Context context = limited_to(quarter_of_features(data));
  EXPECT_TRUE(near(model.embed(context, data.graph, data.features),
                   model.embed(reference, data.graph, data.features), 1e-4));
  EXPECT_EQ(model.predict(context, data.graph, data.features).indices,
            model.predict(reference, data.graph, data.features).indices);
}

}  // namespace
}  // namespace hopvec::test

#include <gtest/gtest.h>

#include <cmath>

#include "hopvec/trainer.hpp"
#include "host/store/checkpoint.hpp"
#include "host/store/safetensors.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/streaming.hpp"

namespace hopvec::test {
namespace {

const std::filesystem::path kFixtures = HOPVEC_FIXTURES;

bool stop(const Progress& /*progress*/) {
  return false;
}

// The fixtures are of these runs, after one step.
class CheckpointFile : public ::testing::Test {
 protected:
  Trainer resumed(const Method& method) { return {context, method, data, options}; }
  ::testing::AssertionResult refused(std::string_view words, const Method& method) {
    return fails_with(words, [&] { resumed(method); });
  }
  std::string copy_fixture(const std::string& kind) {
    std::string bytes = read_file(kFixtures / ("checkpoint-v1-" + kind + ".safetensors"));
    folder.write("c", bytes);
    return bytes;
  }

  ScratchFolder folder;
  Context context{{.threads = 1, .deterministic = true}};
  TrainerOptions options{.checkpoint = {.path = folder / "c", .resume = true}};
  Dataset data{Graph({4, {0, 1, 2, 0}, {1, 2, 3, 2}}),
               HostMatrix<>{4, 2, {1, 0, 0.5F, -1, 2, 1, -1, 3}},
               {4, 2, {0, 1, 2, 3, 4}, {0, 0, 1, 1}},
               {{0, 3}, {1}, {2}}};
  Method walks{.encoder = LookupEncoder{2},
               .similarity = WalkSimilarity{5, 2, 2},
               .optimizer = {UpdateRule::Sgd, 0.025F},
               .epochs = 2};
  Method halves{.encoder = LookupEncoder{.dimensions = 2, .halves = true},
                .similarity = EdgeSimilarity{},
                .batch_pairs = 4};
  Method labels{.encoder = AggregationEncoder{{2}},
                .similarity = LabelSimilarity{},
                .decoder = Decoder::Classifier,
                .loss = Loss::Softmax,
                .epochs = 2};
};

TEST_F(CheckpointFile, Version1Resumes) {
  for (const auto& [kind, method] :
       {std::pair{"walks", walks}, {"halves", halves}, {"labels", labels}}) {
    copy_fixture(kind);
    Trainer trainer = resumed(method);
    EXPECT_EQ(trainer.progress().steps_done, 1) << kind;
    const TrainingReport report = trainer.fit();
    EXPECT_EQ(report.epochs, method.epochs) << kind;
    EXPECT_GT(report.loss, 0) << kind;
  }
}

// The expected values were read from the file with NumPy.
TEST_F(CheckpointFile, Version1GivesItsTables) {
  copy_fixture("halves");
  EXPECT_TRUE(near(resumed(halves).embeddings(),
                   {4,
                    2,
                    {-0.077082F, -0.683860F, 0.202983F, 0.523673F, -0.750724F, -0.562073F,
                     0.674713F, 0.637903F}},
                   1e-5));
}

TEST_F(CheckpointFile, DamageIsRefusedByName) {
  const std::string bytes = copy_fixture("walks");
  for (std::size_t place = 9; place < bytes.size(); place += 5) {
    folder.write("c", bytes.substr(0, place));
    EXPECT_TRUE(refused("/c: it is truncated", walks)) << place;
    std::string damaged = bytes;
    damaged[place] ^= 1;
    folder.write("c", damaged);
    EXPECT_TRUE(refused("cannot resume from", walks)) << place;
  }
}

TEST_F(CheckpointFile, OtherFilesAreRefusedByName) {
  folder.write("c", "");
  EXPECT_TRUE(refused("not a safetensors file", walks));
  folder.write("c", read_file(kFixtures / "model-v1-lookup.safetensors"));
  EXPECT_TRUE(refused("not a hopvec checkpoint", walks));
  write_safetensors(folder / "c", {{"format", "hopvec checkpoint"}, {"format_version", "9"}}, {});
  EXPECT_TRUE(refused("format version is 9", walks));
}

TEST_F(CheckpointFile, AFreshRunReplacesOnlyAFinishedOne) {
  const std::string unfinished = copy_fixture("walks");
  resumed(walks).fit();
  const std::string finished = folder.read("c");
  options.checkpoint.resume = false;
  for (const auto& [bytes, words] :
       {std::pair{unfinished, "unfinished run, at step 1 of 2"},
        {finished.substr(0, finished.size() - 1), "truncated"},
        {read_file(kFixtures / "model-v1-lookup.safetensors"), "not a hopvec checkpoint"},
        {"a b\n", "not a safetensors file"},
        {"", "not a safetensors file"}}) {
    folder.write("c", bytes);
    EXPECT_TRUE(refused(words, walks));
    EXPECT_EQ(folder.read("c"), bytes);
  }
  folder.write("c", finished);
  EXPECT_EQ(resumed(labels).progress().steps_done, 0);
  resumed(labels).fit(stop);
  EXPECT_TRUE(refused("unfinished run, at step 1 of 2", walks));
}

TEST_F(CheckpointFile, AFileThatAppearsDuringTheRunIsNotReplaced) {
  Trainer trainer = resumed(walks);
  folder.write("c", "notes");
  EXPECT_TRUE(fails_with("over the existing file", [&] { trainer.fit(); }));
  EXPECT_EQ(folder.read("c"), "notes");
}

TEST_F(CheckpointFile, DecisionsComeBackWithTheSameBits) {
  const Decisions::Values decided{{"third", 1.0 / 3}, {"tiny", -5e-300}, {"zero", 0}};
  Decisions made;
  for (const auto& [name, value] : decided) made.decide(name, value, 7);
  Job job;
  Checkpoint(context, job, options.checkpoint, {}, made, 1, {}).save(0, {});

  Decisions held = Checkpoint::decisions(options.checkpoint, job);
  for (const auto& [name, value] : decided) EXPECT_EQ(held.decide(name, 8, 7), value);
  EXPECT_EQ(held.decide("newer", 8, 7), 7);
  copy_fixture("walks");
  EXPECT_EQ(Checkpoint::decisions(options.checkpoint, job).decide("third", 8, 7), 7);
  options.checkpoint.resume = false;
  EXPECT_EQ(Checkpoint::decisions(options.checkpoint, job).decide("third", 8, 7), 8);
}

TEST_F(CheckpointFile, AnotherRunIsRefusedWithEachDifference) {
  copy_fixture("labels");
  std::get<AggregationEncoder>(labels.encoder).aggregator = Aggregator::Max;
  labels.optimizer.learning_rate = 0.5F;
  labels.sampling.fanout = {3, 2};
  options.seed = 1;
  context = Context();
  data.graph = Graph({4, {0, 1, 2, 0}, {1, 2, 3, 3}});
  std::get<HostMatrix<>>(data.features)(3, 1) = 4;
  data.labels.indices[1] = 1;
  std::swap(data.split.validation, data.split.test);
  for (const char* words :
       {"aggregator: was mean; is now max", "learning_rate: was 0.01; is now 0.5",
        "fanout: was none; is now 3,2", "seed: was 0; is now 1",
        "deterministic: was true; is now false", "graph: was 4 nodes and 4 edges, CRC",
        "features: was 4 x 2", "labels: was", "split: was"}) {
    EXPECT_TRUE(refused(words, labels));
  }
}

TEST_F(CheckpointFile, WhatCannotBeSavedIsRefusedBeforeTraining) {
  EXPECT_TRUE(refused("has no checkpoints", hope()));
  options.checkpoint.seconds = NAN;
  EXPECT_TRUE(refused("at least 0", walks));
  options.checkpoint = {.path = folder / "missing/c"};
  EXPECT_TRUE(refused("cannot write", walks));
  options.checkpoint = {.path = "/dev/null"};
  EXPECT_TRUE(refused("must be a file", walks));
  options.checkpoint = {.resume = true};
  EXPECT_TRUE(refused("needs a checkpoint's path", walks));
}

TEST_F(CheckpointFile, ItIsSavedAtTheIntervalAndAtTheEnd) {
  for (const double seconds : {1e9, 0.0}) {
    std::filesystem::remove(folder / "c");
    options.checkpoint.seconds = seconds;
    resumed(walks).fit([&](const Progress& progress) {
      EXPECT_EQ(resumed(walks).progress().steps_done, seconds == 0 ? progress.steps_done : 0);
      return true;
    });
    EXPECT_EQ(resumed(walks).progress().steps_done, 2);
  }
}

TEST_F(CheckpointFile, DeterministicPartitionsResumeOnlyAsTheSamePartitions) {
  data = communities({.nodes = 1000});
  walks.encoder = LookupEncoder{32};
  // A context keeps its work space, which would leave the next trainer less of the limit.
  const auto renewed = [&]() -> Context& {
    return context = Context({.threads = 1, .deterministic = true, .memory_limit = 200'000});
  };
  const auto result = [](Trainer trainer) {
    const double loss = trainer.fit().loss;
    return std::pair(loss, trainer.embeddings().values);
  };
  const auto expected = result({renewed(), walks, data});
  renewed();
  resumed(walks).fit([](const Progress& now) { return now.steps_done < now.steps - 2; });
  renewed();
  EXPECT_EQ(result(resumed(walks)), expected);
  context = Context({.threads = 1, .deterministic = true});
  EXPECT_TRUE(refused("partitions: was", walks));
}

TEST_F(CheckpointFile, OtherPartitionsResumeUnderAnyLimitWithTheSameVectors) {
  data = communities({.nodes = 1000});
  walks.encoder = LookupEncoder{32};
  HostMatrix<> saved;
  double share_done = 0;
  for (const std::size_t limit : {200'000, 60'000, 0}) {
    context = Context({.threads = 1, .memory_limit = limit});
    Trainer trainer = resumed(walks);
    const auto steps = static_cast<double>(trainer.progress().steps);
    EXPECT_EQ(trainer.progress().steps_done, static_cast<std::int64_t>(share_done * steps + 1e-9));
    if (saved.rows > 0) {
      EXPECT_TRUE(near(trainer.embeddings(), saved, 1e-6));
    }
    int taken = 0;
    trainer.fit([&](const Progress&) { return ++taken < 7; });
    share_done = static_cast<double>(trainer.progress().steps_done) / steps;
    saved = trainer.embeddings();
  }
}

TEST_F(CheckpointFile, StreamedBatchesResumeInsideAnEpoch) {
  data = wide_communities();
  const Method method = streamable(gcn());
  context =
      Context({.threads = 1, .deterministic = true, .memory_limit = quarter_of_features(data)});
  const auto result = [](Trainer trainer) {
    const double loss = trainer.fit().loss;
    return std::pair(loss, trainer.embeddings().values);
  };
  const auto expected = result({context, method, data});
  resumed(method).fit([](const Progress& now) { return now.steps_done < now.steps - 2; });
  EXPECT_EQ(result(resumed(method)), expected);
  context = Context({.threads = 1, .deterministic = true});
  EXPECT_TRUE(
      refused("streamed: was true; is now none, which follows from the memory limit", method));
}

TEST_F(CheckpointFile, LargeTablesResumeInsideAnEpoch) {
  data = communities({.nodes = 3000});
  walks.encoder = LookupEncoder{100};
  walks.similarity = WalkSimilarity{180, 1, 1};
  walks.negatives = 1;
  walks.epochs = 1;
  static_assert(3000 * 100 * sizeof(float) > kPieceBytes);
  Trainer whole(context, walks, data);
  ASSERT_EQ(whole.progress().steps, 2);
  resumed(walks).fit(stop);
  Trainer rest = resumed(walks);
  EXPECT_EQ(rest.fit().loss, whole.fit().loss);
  EXPECT_EQ(rest.embeddings().values, whole.embeddings().values);
}

}  // namespace
}  // namespace hopvec::test

// The real program under mpirun.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using Mpirun = Program;

std::string on(int ranks, const std::string& command) {
  return fmt::format("'{}' -n {} {}", HOPVEC_MPIRUN, ranks, command);
}

/// One figure of each rank.
std::vector<double> figures(const Outcome& outcome, const char* key) {
  const nlohmann::json result = nlohmann::json::parse(outcome.out);
  std::vector<double> values;
  for (const auto& rank : result.at("ranks")) values.push_back(rank.at(key));
  return values;
}

TEST_F(Mpirun, RanksShareTheTablesAndThePairsAndScoreAsWell) {
  succeed("hopvec generate --nodes 600 --output e --labels labels.tsv");
  const std::string embed =
      "hopvec embed --input e --output z --dimensions 32 --walk-length 20 --window-size 4 "
      "--deterministic --json";
  const std::string score = "hopvec evaluate --embeddings z --labels labels.tsv --json";
  succeed(embed);
  const double alone = succeed(score)["micro_f1"];
  EXPECT_GT(alone, 0.9);
  constexpr double kTables = 2 * 600 * 32 * sizeof(float);
  constexpr double kPairs = 600 * 10 * 2 * (19 + 18 * 0.75 + 17 * 0.5 + 16 * 0.25);
  for (const int ranks : {2, 3}) {
    for (const bool sharded : {false, true}) {
      const Outcome outcome = succeed(on(ranks, embed + (sharded ? " --memory-limit 120K" : "")));
      EXPECT_NEAR(succeed(score)["micro_f1"], alone, 0.01);
      EXPECT_EQ(outcome["partitions"], sharded ? 2 * ranks : 1);
      for (const double bytes : figures(outcome, "peak_table_bytes")) {
        EXPECT_TRUE(sharded ? bytes == 1.25 * kTables / ranks : bytes > 2 * kTables) << bytes;
      }
      for (const double pairs : figures(outcome, "pairs_trained")) {
        EXPECT_NEAR(pairs * ranks / kPairs, 1, 0.1);
      }
    }
  }
  EXPECT_GT(succeed(on(2, embed + " --memory-limit 60K"))["partitions"], 4);
  EXPECT_NEAR(succeed(score)["micro_f1"], alone, 0.01);
}

// The graph comes through a pipe, which only one rank can read.
TEST_F(Mpirun, OneRankReadsAndTheShardsAreWrittenAsAModelToo) {
  folder.write("e", "a b 1\nb c 3\nc a 2\nd a 0.5\ne d 1\n");
  folder.write("start.csv", "node,x0,x1\na,5,-5\n");
  succeed("mkfifo pipe");
  const std::string embed =
      "hopvec embed --weighted --directed --q 2 --dimensions 2 --window-size 1 --num-walks 1 "
      "--learning-rate 1e-9 --init start.csv --output z.csv --save-model m --input pipe --json";
  for (const char* limit : {"1G", "16K"}) {
    succeed("cat e >pipe & " + on(3, embed + " --memory-limit " + limit));
    const std::string vectors = folder.read("z.csv");
    EXPECT_NEAR(std::stod(vectors.substr(vectors.find("\na,") + 3)), 3.75, 1e-5);
    succeed("hopvec embed --model m --input e --weighted --output again.csv");
    EXPECT_EQ(folder.read("again.csv"), folder.read("z.csv"));
  }
}

TEST_F(Mpirun, SampledBatchesStreamFromFeaturesThatTheRanksShare) {
  succeed("hopvec generate --nodes 8000 --output e --labels labels.tsv --features x.npy");
  const std::string train =
      "hopvec train --method sage --input e --features x.npy --labels labels.tsv --dimensions 8 "
      "--epochs 1 --predictions - --fanout 3,3 --batch-size 32 --output z.npy --precision ";
  for (const char* precision : {"fp32", "bf16"}) {
    const std::string streamed = train + precision + " --memory-limit 200K";
    EXPECT_EQ(succeed(on(2, streamed)).out, succeed(streamed).out);
  }
}

TEST_F(Mpirun, TasksOfSlurmThatCannotReachEachOtherAreRefused) {
  generate();
  const std::string embed = " hopvec embed --input edges.tsv --output z --num-walks 1";
  EXPECT_TRUE(fails("SLURM_STEP_NUM_TASKS=4" + embed, 1, "srun --mpi=pmix"));
  succeed("SLURM_NTASKS=4" + embed);
  succeed("SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0" + embed);
  // Those of srun --mpi=pmix, from a launcher that also serves PMIx.
  const Outcome outcome =
      succeed(on(2, "env -u OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS=2" + embed + " --json"));
  EXPECT_EQ(figures(outcome, "rank").size(), 2);
}

TEST_F(Mpirun, ARankThatIsBoundToFewOfTheCoresSaysSo) {
  if (sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "there is one core";
  generate();
  const std::string embed = "hopvec embed --input edges.tsv --output z --num-walks 1";
  const std::string bound = "--bind-to hwthread " + embed;
  EXPECT_NE(succeed(on(1, bound)).err.find("--bind-to none"), std::string::npos);
  EXPECT_EQ(succeed(on(1, bound + " --workers 1")).err.find("--bind-to"), std::string::npos);
}

TEST_F(Mpirun, RanksShareTheTrainingNodesAndOneWrites) {
  generate();
  const std::string train =
      "hopvec train --method gcn --input edges.tsv --features x.npy --labels labels.tsv "
      "--epochs 10";
  const Outcome outcome = succeed(on(3, train + " --json"));
  EXPECT_NEAR(outcome["loss"], succeed(train + " --json")["loss"], 1e-4);
  EXPECT_EQ(figures(outcome, "pairs_trained"), std::vector(3, 400.0));
  EXPECT_EQ(succeed(on(2, train + " --predictions -")).out,
            succeed(train + " --predictions -").out);
}

TEST_F(Mpirun, StandardInputIsRefused) {
  generate();
  EXPECT_TRUE(fails(on(2, "hopvec embed --input - --output z <edges.tsv"), 2, "give a file"));
}

TEST_F(Mpirun, AnErrorOnOneRankEndsTheJob) {
  generate();
  EXPECT_TRUE(fails(on(2, "hopvec embed --input edges.tsv --output no/z"), 1, "rank 0: error"));
}

}  // namespace
}  // namespace hopvec::test

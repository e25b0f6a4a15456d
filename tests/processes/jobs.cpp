// The real program under mpirun.
#include <fmt/core.h>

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
    const Outcome outcome = succeed(on(ranks, embed));
    EXPECT_NEAR(succeed(score)["micro_f1"], alone, 0.01);
    EXPECT_EQ(figures(outcome, "peak_table_bytes"), std::vector(ranks, kTables / ranks));
    for (const double pairs : figures(outcome, "pairs_trained")) {
      EXPECT_NEAR(pairs * ranks / kPairs, 1, 0.1);
    }
    for (const double bytes : figures(outcome, "bytes_exchanged")) EXPECT_GT(bytes, kTables);
  }
  EXPECT_GT(succeed(on(2, embed + " --memory-limit 80K"))["partitions"], 2);
  EXPECT_NEAR(succeed(score)["micro_f1"], alone, 0.01);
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

// The last rank's shell kills it once it has read the graph, which it does after joining the job.
TEST_F(Mpirun, AKilledRankEndsTheJobWithAnError) {
  generate();
  folder.write("rank", R"(set -- hopvec embed --output z --epochs 1000000 --input
[ "$OMPI_COMM_WORLD_RANK" = 0 ] && exec "$@" edges.tsv
mkfifo pipe
(cat edges.tsv >pipe; sleep 0.2; kill -KILL $$) &
exec "$@" pipe
)");
  const Outcome outcome = run(on(2, "sh rank"));
  EXPECT_EQ(outcome.status, 128 + 9) << outcome.err;
  EXPECT_FALSE(std::filesystem::exists(folder / "z"));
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

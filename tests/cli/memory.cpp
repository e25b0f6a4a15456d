#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using MemoryLimit = Program;

TEST_F(MemoryLimit, AQuarterOfTheTableScoresAsWell) {
  succeed("hopvec generate --nodes 2000 --output e --labels labels.tsv");
  const std::string embed =
      "hopvec embed --input e --output z --dimensions 64 --walk-length 20 --window-size 4 "
      "--deterministic --json";
  const std::string score = "hopvec evaluate --embeddings z --labels labels.tsv --json";
  EXPECT_EQ(succeed(embed)["partitions"], 1);
  const double whole = succeed(score)["micro_f1"];
  const Outcome limited = succeed(embed + " --memory-limit 125K");
  EXPECT_GT(limited["partitions"], 12);  // Three of them are on the device.
  EXPECT_LE(limited["planned_device_bytes"], 2000 * 64);
  EXPECT_GT(whole, 0.9);
  EXPECT_NEAR(succeed(score)["micro_f1"], whole, 0.01);
}

TEST_F(MemoryLimit, SampledBatchesTrainAndPredictWhereFullBatchesAreRefused) {
  succeed("hopvec generate --nodes 8000 --output e --labels labels.tsv --features x.npy");
  const std::string train =
      "hopvec train --method sage --input e --features x.npy --labels labels.tsv --dimensions 8 "
      "--epochs 1 --predictions -";
  const std::string sampled = train + " --fanout 3,3 --batch-size 32";
  const std::string limit =
      " --memory-limit " + std::to_string(std::filesystem::file_size(folder / "x.npy") / 4);
  EXPECT_TRUE(fails(train + limit, 1, "--fanout"));
  EXPECT_EQ(succeed(sampled + limit).out, succeed(sampled).out);
}

TEST_F(MemoryLimit, AnySavedModelRunsUnderAnyLimit) {
  generate();
  for (const std::string method : {"gcn", "gat", "sage --aggregator maxpool", "gnn"}) {
    const std::string data = " --input edges.tsv --features x.npy ";
    succeed("hopvec train --labels labels.tsv --model m --epochs 3 --method " + method + data);
    const std::string apply = "hopvec embed --model m --predictions -" + data;
    const std::string expected = succeed(apply).out;
    for (const char* limit : {"1", "40K"}) {
      EXPECT_EQ(succeed(apply + "--memory-limit " + limit).out, expected) << method;
    }
  }
}

TEST_F(MemoryLimit, SubgraphsArePooledFromATableThatDoesNotFit) {
  succeed("hopvec generate --nodes 2000 --output e && printf 'a 1\\na 2\\nb 3\\n' >s");
  const Outcome pooled = succeed(
      "hopvec embed --input e --subgraphs s --output - --dimensions 64 --num-walks 1 "
      "--walk-length 5 --memory-limit 125K");
  EXPECT_TRUE(pooled.out.starts_with("2 64\n")) << pooled.out;
}

TEST_F(MemoryLimit, RefusesWhatCannotFitAndWhatIsNoSize) {
  generate();
  const std::string embed = "hopvec embed --input edges.tsv --output z --memory-limit ";
  EXPECT_TRUE(fails(embed + "1.5kib", 1, "but the memory limit leaves 1.50 KiB"));
  EXPECT_TRUE(fails(embed + "2K --method sage --features x.npy", 1,
                    "leaves 2.00 KiB; sampled batches (--fanout)"));
  for (const char* size : {"0", "-1G", "G", "1GK", "lots", "1e30", "nan"}) {
    EXPECT_TRUE(fails(embed + size, 2, "--memory-limit")) << size;
  }
}

}  // namespace
}  // namespace hopvec::test

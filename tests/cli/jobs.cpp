#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/io/graph.hpp"
#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using Jobs = Program;
using Lines = std::multiset<std::string>;

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

TEST_F(Jobs, InfoReadsCompressedStandardInput) {
  const Outcome info = succeed("printf 'a b\\nb a\\nc c\\n' | gzip | hopvec info --input - --json");
  EXPECT_EQ(info["nodes"], 3);
  EXPECT_EQ(info["edges"], 2);
  EXPECT_EQ(info["duplicates"], 1);
  EXPECT_EQ(info["isolated_nodes"], 1);
}

TEST_F(Jobs, DirectedWalksEndAtADeadEndAndNeverGoBack) {
  folder.write("e", "5 6\n6 7\n");
  EXPECT_EQ(lines_of(succeed("hopvec walk --input e --directed --num-walks 2 --output -").out),
            Lines({"5 6 7", "5 6 7", "6 7", "6 7", "7", "7"}));
  succeed("hopvec embed --input e --directed --output z");
  EXPECT_EQ(io::read_rows(folder / "z").names, io::Names({"5", "6", "7"}));
}

TEST_F(Jobs, OnlyGraphwaveWarnsOfQuadraticTimeAndRoleFlagsCount) {
  folder.write("e", "a b\nb c\nc d\n");
  const std::string embed = "hopvec embed --input e --output - --method ";
  const Outcome waves = succeed(embed + "graphwave");
  const Outcome roles = succeed(embed + "roles");
  EXPECT_NE(waves.err.find("quadratic"), std::string::npos);
  EXPECT_EQ(roles.err.find("quadratic"), std::string::npos);
  EXPECT_NE(succeed(embed + "graphwave --heat-scale 4").out, waves.out);
  EXPECT_NE(succeed(embed + "roles --hops 1").out, roles.out);
}

TEST_F(Jobs, WalksFollowWeightsOnlyWhenAsked) {
  folder.write("e", "0 1 1\n0 2 3\n1 2 0\n");
  const std::string walk =
      "hopvec walk --input e --directed --num-walks 4000 --walk-length 2 --output -";
  const Lines weighted = lines_of(succeed(walk + " --weighted").out);
  EXPECT_NEAR(weighted.count("0 2"), 3000, 120);
  EXPECT_EQ(weighted.count("1"), 4000);
  EXPECT_NEAR(lines_of(succeed(walk).out).count("0 2"), 2000, 140);
}

TEST_F(Jobs, ANodeWithNoEdgeGetsAFiniteVector) {
  folder.write("e", "1 2\n3\n");
  const Outcome outcome = succeed("hopvec embed --input e --format adjlist --output z");
  EXPECT_EQ(io::read_rows(folder / "z").names, io::Names({"1", "2", "3"}));
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err.find('\r'), std::string::npos) << "a progress bar off a terminal";
}

TEST_F(Jobs, Bf16TrainsAsWellAndIsPartOfARunsIdentity) {
  generate();
  const std::string train =
      "hopvec train --method sage --input edges.tsv --labels labels.tsv --features x.npy "
      "--epochs 30 --json --checkpoint run.safetensors ";
  const Outcome wide = succeed(train + "--no-tune");
  const Outcome half = succeed(train + "--precision bf16");
  EXPECT_NE(half["loss"], wide["loss"]);
  EXPECT_NEAR(half["loss"], wide["loss"], 0.02 * wide["loss"]);
  EXPECT_TRUE(fails(train + "--resume", 1, "precision: was bf16"));
  EXPECT_TRUE(fails(train + "--precision bf16 --strict-fp32", 2, "cannot go with"));
  EXPECT_TRUE(fails("hopvec embed --input edges.tsv --output z --precision bf16", 2, "no effect"));
  succeed("hopvec embed --input edges.tsv --num-walks 1 --output z --save-model table.safetensors");
  EXPECT_TRUE(
      fails("hopvec embed --model table.safetensors --input edges.tsv --output z --precision bf16",
            2, "no effect"));
  EXPECT_TRUE(
      fails("hopvec evaluate --embeddings z --labels labels.tsv --precision bf16", 2, "no effect"));
}

TEST_F(Jobs, AnEmbeddingIsScoredSearchedAndDrawn) {
  generate();
  succeed(
      "hopvec embed --input edges.tsv --dimensions 16 --walk-length 30 --deterministic --output "
      "z.npz");
  EXPECT_GT(succeed("hopvec evaluate --embeddings z.npz --labels labels.tsv --json")["micro_f1"],
            0.95);

  const Lines near = lines_of(succeed("hopvec neighbors --embeddings z.npz --node 7 --top 3").out);
  EXPECT_EQ(near.size(), 3);
  for (const std::string& line : near) EXPECT_FALSE(line.starts_with("7\t"));
  EXPECT_TRUE(fails("hopvec neighbors --embeddings z.npz --node x", 1, "no node \"x\""));

  succeed("hopvec plot --embeddings z.npz --labels labels.tsv --output z.svg");
  EXPECT_EQ(succeed("grep -c '<circle' z.svg").out, "200\n");
}

TEST_F(Jobs, ConvolutionsLearnFromWalksOrEdgesWholeOrSampled) {
  generate();
  for (const char* method :
       {"gcn", "gcn --fanout 3,3", "gat", "gat --fanout 3,3", "gae", "gae --fanout 3,3"}) {
    const auto loss_after = [&](int epochs) {
      return succeed(
          fmt::format("hopvec embed --input edges.tsv --features x.npy --dimensions 16 "
                      "--learning-rate 0.01 --output z.npz --json --epochs {} --method {}",
                      epochs, method))["loss"];
    };
    const double first = loss_after(1);
    EXPECT_LT(loss_after(15), 0.95 * first) << method;
    EXPECT_GT(succeed("hopvec evaluate --embeddings z.npz --labels labels.tsv --json")["micro_f1"],
              0.9)
        << method;
  }
}

TEST_F(Jobs, LabelsOfOtherNodesAreRefused) {
  generate();
  succeed("rm x.names.txt && printf '200\\t1\\n' >>labels.tsv");
  EXPECT_TRUE(fails("hopvec evaluate --embeddings x.npy --labels labels.tsv", 1, "holds no names"));
  folder.write("z", "1 2\na 1 2\n");
  EXPECT_TRUE(fails("hopvec plot --embeddings z --labels labels.tsv --output p.svg", 1,
                    "no vector for 201"));
}

TEST_F(Jobs, LinkPredictionScoresOnlyWhatTheGraphGivesAway) {
  const std::string evaluate =
      "hopvec evaluate --task link --input edges.tsv --dimensions 16 "
      "--walk-length 30 --test-fraction 0.3 --deterministic --json";
  generate();
  EXPECT_GT(succeed(evaluate)["auc"], 0.7);
  // With no communities to find, only a leak could beat chance.
  succeed("hopvec generate --nodes 200 --mixing 0.75 --output edges.tsv");
  const Outcome random = succeed(evaluate + " --save-split split.tsv");
  EXPECT_LT(random["auc"], 0.6);
  EXPECT_EQ(lines_of(folder.read("split.tsv")).size(),
            random["train_edges"] + random["test_edges"] + random["test_negatives"]);
}

TEST_F(Jobs, ASavedClassifierRepeatsItsPredictionsAndEmbeddings) {
  generate();
  succeed("sed -i 's/\\t/\\tclass /' labels.tsv");
  const Lines labels = lines_of(folder.read("labels.tsv"));
  for (const char* method :
       {"gcn", "gat --heads 2", "gat --fanout 3,3", "sage --aggregator maxpool --layers 3",
        "sage --fanout 5,3 --batch-size 32 --epochs 10"}) {
    const Outcome trained = succeed(
        fmt::format("hopvec train --method {} --input edges.tsv --features x.npy --labels "
                    "labels.tsv --dimensions 16 --model m --predictions p1 --output z1 --json",
                    method));
    EXPECT_GT(trained["test_accuracy"], 0.9);
    succeed(
        "hopvec embed --model m --input edges.tsv --features x.npy --predictions p2 --output z2");
    EXPECT_EQ(folder.read("p1"), folder.read("p2"));
    EXPECT_EQ(folder.read("z1"), folder.read("z2"));
    const Lines predicted = lines_of(folder.read("p1"));
    EXPECT_GT(std::ranges::count_if(predicted, [&](auto& line) { return labels.contains(line); }),
              180);
  }
}

TEST_F(Jobs, OnlyAModelThatReadsFeaturesEmbedsNewNodes) {
  generate();
  folder.write("new", "a b\n");
  succeed("hopvec embed --input edges.tsv --num-walks 1 --dimensions 4 --save-model table");
  EXPECT_TRUE(fails("hopvec embed --model table --input new --output z", 1, "other nodes"));

  folder.write("x", "a,1,0\nb,0,1\nc,1,1\n");
  folder.write("y", "p,1,0\nq,0,1\n");
  folder.write("newer", "p q\n");
  succeed(
      "hopvec embed --method sage --input new --features x --epochs 2 --save-model m --output z");
  succeed("hopvec embed --model m --input newer --features y --output z");
  EXPECT_EQ(io::read_rows(folder / "z").names, io::Names({"p", "q"}));
}

TEST_F(Jobs, ReadsPublishedFiles) {
  const char* data = std::getenv("HOPVEC_DATA");
  if (data == nullptr) GTEST_SKIP() << "HOPVEC_DATA is not set";
  for (const auto& [file, nodes, edges] : {std::tuple("ca-grqc/CA-GrQc.txt", 5242, 14496),
                                           {"suitesparse/karate.mtx", 34, 78},
                                           {"suitesparse/jagmesh7.mtx", 1138, 4294},
                                           {"blogcatalog/edges.tsv.gz", 10312, 333983},
                                           {"wikipedia/edges.tsv.gz", 4777, 92517}}) {
    const Graph graph = io::read_graph(std::filesystem::path(data) / file).data.graph;
    EXPECT_EQ(graph.nodes(), nodes) << file;
    EXPECT_EQ(graph.edges(), edges) << file;
  }
}

}  // namespace
}  // namespace hopvec::test

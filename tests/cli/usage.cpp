#include <algorithm>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

class Usage : public Program {
 protected:
  Usage() { folder.write("e", "a b\nb c\n"); }

  [[nodiscard]] ::testing::AssertionResult embed_refuses(const std::string& flags,
                                                         std::string_view words) const {
    return fails("hopvec embed --input e --output z " + flags, kBadUsage, words);
  }
};

TEST_F(Usage, EachHelpFitsTwoScreensAndHasAnExample) {
  for (const std::string command : {"", "embed", "train", "evaluate", "neighbors", "plot", "walk",
                                    "info", "generate", "methods", "check"}) {
    const std::string help = succeed("hopvec " + command + " --help").out;
    EXPECT_NE(help.find("\n  hopvec " + command), std::string::npos) << help;
    EXPECT_LE(std::ranges::count(help, '\n'), 100) << help;
  }
  EXPECT_TRUE(fails("hopvec", kBadUsage, "Commands:"));
}

TEST_F(Usage, SuggestsTheNearestName) {
  EXPECT_TRUE(fails("hopvec embd", kBadUsage, "did you mean \"embed\"?"));
  EXPECT_TRUE(embed_refuses("--method node2vex", "did you mean \"node2vec\"?"));
  EXPECT_TRUE(embed_refuses("--dimension 8", "did you mean \"--dimensions\"?"));
  EXPECT_TRUE(embed_refuses("--walk_length=8", "did you mean \"--walk-length\"?"));
  EXPECT_TRUE(embed_refuses("--method gnn", "use hopvec train"));
}

TEST_F(Usage, AFlagThatWouldBeIgnoredIsAnError) {
  EXPECT_TRUE(fails("hopvec train --method gcn --q 2 --input e --features x --labels l", kBadUsage,
                    "--q has no effect on train --method gcn"));
  EXPECT_TRUE(embed_refuses("--method deepwalk --p 2", "--p has no effect"));
  EXPECT_TRUE(embed_refuses("--features x", "--features has no effect"));
  EXPECT_TRUE(embed_refuses("--model m --epochs 2", "--epochs has no effect with --model"));
  EXPECT_TRUE(embed_refuses("--extend", "node2vec+"));
  EXPECT_TRUE(embed_refuses("--directed --undirected", "opposite"));
  EXPECT_TRUE(embed_refuses("--seed 1 --seed 2", "--seed"));
  EXPECT_TRUE(fails("hopvec generate --kind rmat --mixing 0.2 --output z", kBadUsage, "--mixing"));
  EXPECT_TRUE(
      fails("hopvec evaluate --task link --input e --embeddings z", kBadUsage, "test edges"));
  EXPECT_TRUE(fails("hopvec evaluate --embeddings z --labels l --q 2", kBadUsage, "--q"));
}

TEST_F(Usage, BadValuesNameTheirFlag) {
  for (const std::string flags : {"--dimensions 0", "--dimensions 1.5", "--p 0", "--q nan",
                                  "--workers -1", "--epochs 99999999999", "--delimiter ab"}) {
    EXPECT_TRUE(embed_refuses(flags, flags.substr(0, flags.find(' ')) + " is"));
  }
  EXPECT_TRUE(embed_refuses("--method sage", "needs --features"));
  EXPECT_TRUE(fails("hopvec embed --input e", kBadUsage, "needs --output"));
  EXPECT_TRUE(fails("hopvec embed --input --output z", kBadUsage, "--input needs a value"));
  EXPECT_TRUE(fails("hopvec info", kBadUsage, "needs --input"));
  EXPECT_TRUE(fails("hopvec embed --input e --output z --device cuda", kFailure, "error"));
}

TEST_F(Usage, AFanOutHasANumberForEachLayer) {
  const std::string sage = "--method sage --features x ";
  EXPECT_TRUE(embed_refuses(sage + "--fanout 5,5,5", "it has 3, and --layers is 2"));
  for (const char* fanout : {"5,", "5,0", "5,1001", "5x5"}) {
    EXPECT_TRUE(embed_refuses(sage + "--fanout " + fanout, "a number of --fanout is"));
  }
  EXPECT_TRUE(embed_refuses(sage + "--batch-size 8", "no effect without --fanout"));
}

TEST_F(Usage, OutputThatCannotBeWrittenFailsBeforeTraining) {
  const std::string endless = "timeout 60 hopvec embed --epochs 2000000000 ";
  EXPECT_TRUE(fails(endless + "--input e --output missing/z", kFailure, "missing/z"));
  EXPECT_TRUE(
      fails(endless + "--input e --output z --save-model missing/m", kFailure, "missing/m"));
  EXPECT_TRUE(fails(endless + "--input e --output ./e", kBadUsage, "overwrite"));
  EXPECT_TRUE(fails(endless + "--input e --output - --json", kBadUsage, "standard output"));
  folder.write("cities.csv", "New York,Oslo\n");
  EXPECT_TRUE(fails(endless + "--input cities.csv --output z", kFailure, ".csv or .npz"));
}

TEST_F(Usage, WhatIsReadWithAnInputIsNotOverwritten) {
  generate();
  const std::string embed = "hopvec embed --input edges.tsv --dimensions 4 --num-walks 1 ";
  succeed(embed + "--output z.npy");
  for (const char* flags : {"--output z.npy.gz", "--output z --output-format npy",
                            "--output other --checkpoint z.names.txt"}) {
    EXPECT_TRUE(fails(embed + "--init z.npy " + flags, kBadUsage, "overwrite")) << flags;
  }
  succeed(embed + "--init z.npy --output z.monday --output-format npy");
  EXPECT_TRUE(std::filesystem::exists(folder / "z.monday.names.txt"));

  succeed(
      "mkdir set && printf '1, 2\\n' >set/S_A.txt && printf '1\\n1\\n' >set/S_graph_indicator.txt");
  EXPECT_TRUE(fails("hopvec embed --input set --output set/S_A.txt", kBadUsage, "overwrite"));
  succeed("hopvec embed --input set --output set/S_vectors.txt");
}

TEST_F(Usage, BadInputLeavesAnEarlierOutputAlone) {
  folder.write("z", "earlier");
  folder.write("bad", "1 2 1\n2 3 -1\n");
  EXPECT_TRUE(fails("hopvec embed --input bad --weighted --output z", kFailure, "bad, line 2"));
  EXPECT_TRUE(fails("hopvec walk --input none --output z", kFailure, "cannot read none"));
  EXPECT_TRUE(fails("hopvec info --input .", kFailure, "is a folder"));
  EXPECT_EQ(folder.read("z"), "earlier");
}

TEST_F(Usage, TakesTheCommandLinesOfNode2vecAndPecanpy) {
  folder.write("w", "1\t2\t0.5\n2\t3\t2\n");
  const std::string shared =
      "hopvec embed --input w --dimensions 4 --walk-length 5 --num-walks 2 "
      "--window-size 2 --p 0.5 --q 2 --weighted --deterministic ";
  succeed(shared + "--output a --iter 2 --workers 8 --undirected --seed 7");
  succeed(shared +
          "--output b --epochs 2 --workers 0 --mode PreComp --task pecanpy --verbose "
          "--random_state 7 --delimiter '\\t' --gamma 0");
  succeed(shared + "--output c --iter 2 --seed 8");
  EXPECT_EQ(folder.read("a"), folder.read("b"));
  EXPECT_NE(folder.read("a"), folder.read("c"));
}

}  // namespace
}  // namespace hopvec::test

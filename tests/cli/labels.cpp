#include <fmt/core.h>

#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

class LabelJobs : public Program {
 protected:
  LabelJobs() { generate(); }

  /// Writes the file y, from an awk expression of a node ($1) and its community ($2).
  void relabel(const std::string& label) const {
    succeed(fmt::format(R"(awk '{{print $1 "\t" ({})}}' labels.tsv >y)", label));
  }

  const std::string train =
      "hopvec train --method sage --input edges.tsv --features x.npy --labels y --dimensions 16 "
      "--epochs 60 --workers 1 --json";
  const std::string evaluate = "hopvec evaluate --embeddings x.npy --labels y --repeats 1 --json";
  const std::string plot = "hopvec plot --embeddings x.npy --labels y --layout pca --output p.svg";
};

TEST_F(LabelJobs, MinusOneBesideOtherClassesNeedsItsFlag) {
  for (const char* mark : {"-1", "\"-1.0\""}) {
    relabel(fmt::format("$1 % 3 == 0 ? {} : $2", mark));
    for (const std::string& command : {train, evaluate, plot}) {
      EXPECT_TRUE(fails(command, 1, "give --unlabelled -1,"));
    }
    const Outcome trained = succeed(train + " --unlabelled -1");
    EXPECT_EQ(trained["classes"], 4);
    EXPECT_GT(trained["test_accuracy"], 0.9);
  }
  EXPECT_EQ(succeed(train + " --no-unlabelled")["classes"], 5);
  const Outcome scored = succeed(evaluate + " --unlabelled -1");
  EXPECT_EQ(scored["train_nodes"] + scored["test_nodes"], 133);
  succeed(plot + " --unlabelled -1");
  EXPECT_TRUE(fails(train + " --unlabelled -1 --no-unlabelled", 2, "opposite"));
}

TEST_F(LabelJobs, SignsAndScalesAreClasses) {
  relabel("$2 < 2 ? -1 : 1");
  EXPECT_GT(succeed(train)["test_accuracy"], 0.9);
  EXPECT_TRUE(fails(train + " --unlabelled -1", 1, "every label is \"1\""));
  relabel("$2 - 2");
  EXPECT_EQ(succeed(train)["classes"], 4);
}

TEST_F(LabelJobs, MeasurementsAreRefused) {
  for (const char* price : {"$1 * 7 % 180", "$1 % 60 + 0.99"}) {
    relabel(price);
    EXPECT_TRUE(fails(train, 1, "no classes"));
    EXPECT_TRUE(fails(evaluate, 1, "no classes"));
  }
  relabel("$2 + 0.5");
  EXPECT_EQ(succeed(train)["classes"], 4);
}

TEST_F(LabelJobs, MeasurementsAreARegressionOnRequest) {
  relabel("100 * $2 + $1 / 50");
  EXPECT_TRUE(fails(train, 1, "use --task regression"));
  const std::string regress = train + " --task regression";
  const Outcome trained = succeed(regress + " --model m --predictions p1.csv");
  EXPECT_GT(trained["test_r2"], 0.8);
  EXPECT_LT(trained["test_rmse"], 50);
  EXPECT_GT(succeed(evaluate + " --task regression")["r2"], 0.1);
  const std::string apply = "hopvec embed --input edges.tsv --features x.npy --model m ";
  succeed(apply + "--predictions p2.csv");
  EXPECT_EQ(folder.read("p1.csv"), folder.read("p2.csv"));
  EXPECT_TRUE(fails(apply + "--probabilities p3", 2, "no --probabilities"));
  EXPECT_TRUE(fails(regress + " --probabilities p3", 2, "no --probabilities"));
  relabel(R"($1 == 7 ? "high" : $1)");
  EXPECT_TRUE(fails(regress, 1, "line 8: \"high\" is no number"));
}

TEST_F(LabelJobs, ReportsEachClassAndWritesItsProbability) {
  relabel(R"($2 == 0 ? "few" : "many")");
  const Outcome trained = succeed(train + " --model m --probabilities p1.csv");
  EXPECT_GT(trained["test_macro_f1"], 0.9);
  EXPECT_NEAR(trained["majority_accuracy"], 0.75, 0.15);
  for (const char* words : {R"("class": "few")", R"("precision")", R"("recall")"}) {
    EXPECT_NE(trained.out.find(words), std::string::npos) << words;
  }
  const std::string apply = "hopvec embed --input edges.tsv --features x.npy --probabilities ";
  succeed(apply + "p2.csv --model m --workers 1");
  EXPECT_EQ(folder.read("p1.csv"), folder.read("p2.csv"));
  EXPECT_TRUE(folder.read("p1.csv").starts_with("node,few,many\n0,"));
  const HostMatrix<> chances = io::to_dense(io::read_rows(folder / "p1.csv").values);
  ASSERT_EQ(chances.rows, 200);
  for (int node = 0; node < 200; ++node) EXPECT_NEAR(chances(node, 0) + chances(node, 1), 1, 1e-6);
  EXPECT_TRUE(fails(apply + "p3 --method sage", 2, "--probabilities needs a --model"));
  EXPECT_TRUE(fails(train + " --probabilities y", 2, "overwrite"));
}

}  // namespace
}  // namespace hopvec::test

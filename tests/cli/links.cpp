#include <fmt/core.h>

#include <iterator>
#include <sstream>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

class Links : public Program {
 protected:
  /// User u likes the items of its group, u % 4, but for one that is in the test. Both sides count
  /// from 0.
  Links() {
    std::string train;
    std::string test;
    std::string triples;
    for (int user = 0; user < 40; ++user) {
      for (int item = user % 4; item < 24; item += 4) {
        (item / 4 == user / 4 % 6 ? test : train) += fmt::format("{}\t{}\n", user, item);
      }
      triples += fmt::format("n{0}\tnext\tn{1}\nn{1}\tlast\tn{0}\nn{0}\tnear\tn{1}\n", user,
                             (user + 1) % 40);
    }
    folder.write("train.tsv", train);
    folder.write("test.tsv", test);
    folder.write("triples.tsv", triples.substr(triples.find('\n') + 1));
  }

  const std::string lightgcn =
      " --method lightgcn --bipartite --dimensions 8 --epochs 30 --input train.tsv";
  const std::string complex = " --method complex --dimensions 32 --epochs 40";
};

TEST_F(Links, RecommendListsWhatIsNewUnderTheFilesNames) {
  succeed("hopvec embed --save-model m" + lightgcn);
  EXPECT_EQ(succeed("hopvec recommend --model m --input train.tsv --top 1 | cut -f 1,2 | sort").out,
            succeed("sort test.tsv").out);
  EXPECT_EQ(succeed("hopvec recommend --model m --input train.tsv --top 99 | wc -l").out, "760\n");

  folder.write("new.csv", "user,item\n\"=Smith, A\",1\n\"=Smith, A\",5\n");
  succeed("hopvec recommend --model m --input new.csv --top 4 --output top.csv");
  EXPECT_EQ(succeed("cut -d , -f 1-3 top.csv | LC_ALL=C sort").out,
            "\"'=Smith, A\",13\n\"'=Smith, A\",17\n\"'=Smith, A\",21\n\"'=Smith, "
            "A\",9\nsource,target,score\n");
  folder.write("odd.tsv", "0\t1\n\n7\t99\n");
  for (const std::string command : {"recommend", "score"}) {
    EXPECT_TRUE(fails("hopvec " + command + " --model m --input odd.tsv --output o", 1,
                      "odd.tsv, line 3: the model has no right node \"99\""));
  }
  EXPECT_TRUE(fails("hopvec recommend --model m --input train.tsv --relation r", 2, "no effect"));
}

TEST_F(Links, ScoreRepeatsEachRowWithWhatRecommendGives) {
  succeed("hopvec embed --save-model m" + lightgcn);
  std::istringstream best(succeed("hopvec recommend --model m --input train.tsv --top 1").out);
  std::string item;
  double expected = 0;
  best >> item >> item >> expected;
  folder.write("pairs.tsv", fmt::format("3\t2\tno\n0\t{}\tyes\n3\t2\tno\n", item));
  std::istringstream scored(succeed("hopvec score --model m --input pairs.tsv").out);
  std::vector<std::string> cells{std::istream_iterator<std::string>(scored), {}};
  ASSERT_EQ(cells.size(), 12);
  EXPECT_EQ(cells[6], "yes");
  EXPECT_NEAR(std::stod(cells[7]), expected, 1e-5);
  EXPECT_LT(std::stod(cells[3]), expected - 0.3);
  EXPECT_EQ(cells[3], cells[11]);
  folder.write("turned.csv", "movieId,userId\n2,3\n");
  EXPECT_EQ(succeed("hopvec score --model m --input turned.csv").out, "2\t3\t" + cells[3] + '\n');
}

TEST_F(Links, EvaluateScoresListsBesidePopularityAndCountsOddTestEdges) {
  folder.write("more.tsv", folder.read("test.tsv") + "0\t4\nstranger\t0\n");
  const Outcome outcome =
      succeed("hopvec evaluate --task recommend --k 1 --test more.tsv --json" + lightgcn);
  for (const char* key :
       {"recall_at_k", "ndcg_at_k", "mrr_at_k", "test_edges_in_training", "test_edges_unseen"}) {
    EXPECT_EQ(outcome[key], 1) << key;
  }
  EXPECT_LT(outcome["popularity_recall_at_k"], 0.2);
  EXPECT_EQ(outcome["test_users"], 40);
  EXPECT_EQ(succeed("hopvec evaluate --task recommend --json" + lightgcn)["test_edges"], 20);
}

TEST_F(Links, TheLatestEdgesAreHeldOutByNumberOrDate) {
  const std::string evaluate =
      "hopvec evaluate --task recommend --method lightgcn --epochs 1 --bipartite "
      "--time-column when --test-fraction 0.2 --json --input ";
  // The first row's time is the latest, but it repeats an earlier edge.
  folder.write(
      "t.csv",
      "user,item,when\na,x,2024-05-01\na,x,2024-01-01\nb,y,2024-01-02 10:00\nb,x,2024-01-03\n"
      "a,y,2024-03-01T01:00:00+02:00\nb,z,2024-02-29T23:00:00Z\n");
  const Outcome outcome = succeed(evaluate + "t.csv");
  EXPECT_EQ(outcome["train_edges"], 3);
  EXPECT_EQ(outcome["test_edges"], 2);
  folder.write("u.csv", "when,user,item\n9.5,a,x\n03/04/2024,b,y\n");
  EXPECT_TRUE(fails(evaluate + "u.csv", 1, "line 3: the time is \"03/04/2024\""));
}

TEST_F(Links, TriplesAreLearntCompletedAndRanked) {
  const Outcome trained =
      succeed("hopvec embed --input triples.tsv --save-model m --json" + complex);
  EXPECT_EQ(trained["edges"], 119);
  EXPECT_EQ(trained["relations"], 3);
  EXPECT_EQ(succeed("hopvec recommend --model m --input triples.tsv --relation next --top 1 | head "
                    "-1 | cut -f 1,2")
                .out,
            "n0\tn1\n");
  folder.write("asked.csv", "tail,relation,head\nn1,next,n0\nn1,last,n0\n");
  succeed("hopvec score --model m --input asked.csv --output s.csv");
  const std::string scores = folder.read("s.csv");
  ASSERT_TRUE(scores.starts_with("tail,relation,head,score\nn1,next,n0,"));
  EXPECT_GT(std::stod(scores.substr(scores.find("n0,") + 3)),
            std::stod(scores.substr(scores.rfind(',') + 1)) + 1);

  folder.write("held.tsv", "n0\tnext\tn1\nn1\tnext\tn2\n");
  const std::string evaluate =
      "hopvec evaluate --input triples.tsv --relation-column 2 --json" + complex;
  const Outcome ranked = succeed(evaluate + " --test held.tsv");
  EXPECT_EQ(ranked["mrr"], 1);
  EXPECT_EQ(ranked["test_edges_in_training"], 1);
  folder.write("odd.tsv", "n0\tnext\tn1\nn0\tnest\tn1\n");
  const std::string unknown = "odd.tsv, line 2: the model was not trained on the relation \"nest\"";
  EXPECT_TRUE(fails(evaluate + " --test odd.tsv", 1, unknown));
  EXPECT_TRUE(fails("hopvec score --model m --input odd.tsv", 1, unknown));
  EXPECT_TRUE(fails("hopvec recommend --model m --input triples.tsv", 2, "needs --relation"));
  EXPECT_TRUE(fails("hopvec embed --input train.tsv --output z" + complex, 1,
                    "a head, a relation and a tail"));
}

TEST_F(Links, AnyMethodRecommendsOnOneSideAndNetworksPredictLinks) {
  generate();
  const std::string graph = " --input edges.tsv --dimensions 16 --epochs 3";
  for (const std::string features : {"", " --features x.npy"}) {
    const std::string method = features.empty() ? "deepwalk" : "gcn --objective links";
    succeed("hopvec embed --save-model m --method " + method + graph + features);
    succeed("hopvec recommend --model m --input edges.tsv --top 2 --output top.tsv" + features);
    // None is a loop or is known, in either direction.
    const Outcome both =
        succeed("cut -f 1,2 top.tsv | cat - edges.tsv | hopvec info --input - --json");
    const Outcome fresh = succeed("cut -f 1,2 top.tsv | hopvec info --input - --json");
    EXPECT_EQ(both["edges"],
              fresh["edges"] + succeed("hopvec info --input edges.tsv --json")["edges"]);
    EXPECT_EQ(fresh["self_loops"], 0);
    const std::string embedded = features.empty() ? "" : features + " --graph edges.tsv";
    EXPECT_EQ(succeed("hopvec score --model m --input top.tsv" + embedded + " | wc -l").out,
              "400\n");
    for (const std::string network : {"sage", "gcn", "gat --fanout 3,3"}) {
      EXPECT_GT(succeed("hopvec evaluate --task link --json --method " + network + graph +
                        features)["auc"],
                0.65)
          << network;
    }
  }
}

}  // namespace
}  // namespace hopvec::test

#include <fmt/core.h>

#include <csignal>

#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

class Checkpoints : public Program {
 protected:
  Checkpoints() { generate(); }

  /// Starts `command`, signals it once the shell's test `ready` holds, and gives its status.
  [[nodiscard]] int signalled(const std::string& command, int signal,
                              const std::string& ready) const {
    folder.write("log", "");
    return run(fmt::format("{} 2>log & until {} || grep -q error log; do sleep 0.01; done; "
                           "kill -{} $!; wait $!",
                           command, ready, signal))
        .status;
  }

  const std::string embed =
      "hopvec embed --input edges.tsv --dimensions 8 --walk-length 10 --num-walks 1 ";
};

// Its run had the label among its features, and times that a float cannot tell apart.
TEST_F(Checkpoints, OfVersion1ReadTheirFeaturesAsTheyDid) {
  folder.write("e.csv", "a,b\nb,c\nc,d\nd,a\n");
  folder.write("t.csv",
               "node,time,y\na,1700000001,0\nb,1700000002,1\nc,1700000300,0\nd,1700000400,1\n");
  folder.write("l.csv", "node,y\na,0\nb,1\nc,0\nd,1\n");
  folder.write("s.csv", "a,train\nb,train\nc,val\nd,test\n");
  folder.write("c", read_file(HOPVEC_FIXTURES "/checkpoint-v1-label-column.safetensors"));
  const Outcome resumed = succeed(
      "hopvec train --method gcn --input e.csv --no-header --features t.csv --labels l.csv "
      "--split s.csv --dimensions 2 --epochs 2 --checkpoint c --resume --output - "
      "--output-format csv --device cpu");
  EXPECT_NE(resumed.out.find("\na,0,426445"), std::string::npos) << resumed.out;
}

TEST_F(Checkpoints, ARunThatIsKilledAgainAndAgainWritesTheSameBytes) {
  for (const std::string& job :
       {embed, std::string("hopvec train --method gcn --input edges.tsv --features x.npy "
                           "--labels labels.tsv ")}) {
    const std::string command = job + "--epochs 300 --deterministic --json ";
    const Outcome whole = succeed(command + "--output whole --workers 1");
    const std::string resume = command + "--output z --checkpoint c --resume --workers 2 ";
    succeed("rm -f c");
    for (int round = 0; round < 3; ++round) {
      succeed("rm -f z; cp c before || touch before");
      std::ignore = signalled(resume + "--checkpoint-every 0", SIGKILL,
                              "test -e z || { test -e c && ! cmp -s c before; }");
    }
    const Outcome last = succeed(resume);
    EXPECT_GE(last["resumed_steps"], 3);
    EXPECT_EQ(last["loss"], whole["loss"]);
    EXPECT_EQ(folder.read("z"), folder.read("whole"));
  }
}

TEST_F(Checkpoints, ASignalSavesAndWritesNoOutput) {
  const std::string endless = embed + "--epochs 2000000000 --output z --checkpoint c --resume";
  EXPECT_EQ(signalled(endless, SIGTERM, "grep -q afresh log"), 128 + SIGTERM);
  const std::string first = folder.read("c");
  EXPECT_EQ(signalled(endless, SIGINT, "grep -q resuming log"), 128 + SIGINT);
  EXPECT_NE(folder.read("log").find("--resume continues from c"), std::string::npos);
  EXPECT_NE(folder.read("c"), first);
  EXPECT_FALSE(std::filesystem::exists(folder / "z"));
}

TEST_F(Checkpoints, ASecondCtrlCEndsALongStep) {
  folder.write("log", "");
  const Outcome outcome =
      run("hopvec embed --input edges.tsv --output z --checkpoint c --resume --workers 1 "
          "--dimensions 512 --walk-length 5000 --window-size 2000 2>log & run=$!; "
          "until grep -q 'afresh\\|error' log; do sleep 0.01; done; "
          "(while kill -INT $run; do sleep 0.1; done) 2>/dev/null & wait $run");
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_NE(folder.read("log").find("another Ctrl-C"), std::string::npos);
  EXPECT_FALSE(std::filesystem::exists(folder / "c"));
}

TEST_F(Checkpoints, OnlyAFinishedRunIsReplaced) {
  const std::string endless = embed + "--epochs 2000000000 --output z --checkpoint ";
  std::ignore = signalled(endless + "c --resume", SIGTERM, "grep -q afresh log");
  for (const auto& [file, words] : {std::pair{"c", "continue that with --resume"},
                                    {"labels.tsv", "existing file labels.tsv"}}) {
    const std::string before = folder.read(file);
    EXPECT_TRUE(fails(endless + file, kFailure, words));
    EXPECT_EQ(folder.read(file), before);
  }
}

TEST_F(Checkpoints, ASaveWithoutRoomLeavesThePreviousOneWhole) {
  const std::string command = embed + "--output z --checkpoint c ";
  succeed(command);
  const std::string previous = folder.read("c");
  EXPECT_TRUE(
      fails("trap '' XFSZ; ulimit -f 8; " + command + "--seed 1", kFailure, "cannot write c"));
  EXPECT_EQ(folder.read("c"), previous);
}

TEST_F(Checkpoints, MistakesAreRefusedByName) {
  const std::string command = embed + "--output z ";
  succeed(command + "--checkpoint c");
  EXPECT_TRUE(fails(command + "--checkpoint c --resume --q 2", kFailure, "q: was 1; is now 2"));
  EXPECT_TRUE(fails(command + "--resume", kBadUsage, "without --checkpoint"));
  EXPECT_TRUE(fails(command + "--checkpoint-every 5", kBadUsage, "without --checkpoint"));
  EXPECT_TRUE(fails(command + "--checkpoint edges.tsv", kBadUsage, "overwrite"));
  EXPECT_TRUE(fails(command + "--checkpoint z", kBadUsage, "overwrite"));
  const std::string bare = "hopvec embed --input edges.tsv --output y ";
  EXPECT_TRUE(fails(bare + "--checkpoint c --method hope", kBadUsage, "--checkpoint has no"));
  EXPECT_TRUE(fails(bare + "--checkpoint c --model m", kBadUsage, "--checkpoint has no"));
  EXPECT_TRUE(fails(bare + "--init z --method sdne", kBadUsage, "--init has no effect"));
  EXPECT_TRUE(fails(bare + "--init z", kFailure, "8 dimensions, but the method has 128"));
}

using Refreshing = Program;

TEST_F(Refreshing, EarlierVectorsAreMatchedByName) {
  folder.write("e", "a b\nb c\n");
  folder.write("old", "3 2\nc 0 1\ngone 5 5\na 1 0\n");
  const std::string embed = "hopvec embed --input e --output z --dimensions 2 --json --init ";
  EXPECT_EQ(succeed(embed + "old --learning-rate 1e-9")["initialized_nodes"], 2);
  const HostMatrix<> z = io::to_dense(io::read_rows(folder / "z").values);
  EXPECT_NEAR(z(0, 1) / z(0, 0), 0, 1e-4);
  EXPECT_NEAR(z(1, 1) / z(1, 0), 1, 1e-4);
  EXPECT_NEAR(z(2, 0) / z(2, 1), 0, 1e-4);
  folder.write("other", "1 2\nx 0 1\n");
  EXPECT_TRUE(fails(embed + "other", kFailure, "none of the graph's nodes"));
}

}  // namespace
}  // namespace hopvec::test

// --device cuda:all, on an emulated machine with two GPUs.
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using AllGpus = Program;

// The stand-in for NCCL calls MPI, so no other thread may.
const std::string kProgram = "HOPVEC_RANK_TIMEOUT=0 HOPVEC_EMULATED_LOG=1 hopvec_emulated ";
const std::string kTrain =
    "train --method gcn --input edges.tsv --features x.npy --labels labels.tsv --dimensions 4 "
    "--strict-fp32 --json ";

TEST_F(AllGpus, EachGetsARankThatOpensNoOther) {
  generate();
  const Outcome outcome = succeed(kProgram + kTrain + "--epochs 2 --device cuda:all");
  EXPECT_NEAR(outcome["loss"], succeed("hopvec " + kTrain + "--epochs 2")["loss"], 1e-4);
  EXPECT_NE(outcome.out.find("\"rank\": 1"), std::string::npos);
  for (const char* mask : {"devices: 1\n", "devices: 2\n"}) {
    EXPECT_NE(outcome.err.find(mask), std::string::npos) << outcome.err;
  }
}

TEST_F(AllGpus, AnErrorKeepsItsStatusAndItsCause) {
  generate();
  EXPECT_TRUE(fails(kProgram + "embed --input missing --output z --device cuda:all", 1, "missing"));
  EXPECT_TRUE(fails(kProgram + "embed --input edges.tsv --device cuda:all", 2, "needs --output"));
  EXPECT_TRUE(fails(kProgram + "walk --input edges.tsv --output z --device cuda:all", 1,
                    "cuda:all is for the commands embed and train"));
}

TEST_F(AllGpus, ASignalToTheCommandMakesTheRanksSave) {
  generate();
  const std::string train = kTrain + "--epochs 100000 --checkpoint c --checkpoint-every 0 ";
  const Outcome stopped =
      run(kProgram + train + "--device cuda:all & until [ -e c ]; do sleep 0.1; done; " +
          "kill $! $(pgrep -P $!); sleep 2; wait $!");  // A scheduler signals the launcher too.
  EXPECT_EQ(stopped.status, 128 + 15);
  EXPECT_NE(stopped.err.find("--resume continues from c"), std::string::npos) << stopped.err;
}

}  // namespace
}  // namespace hopvec::test

// The real command on the CUDA back end, emulated.
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using EmulatedJobs = Program;

TEST_F(EmulatedJobs, AnEmbeddingFindsTheCommunities) {
  generate();
  const Outcome embedded = succeed(
      "hopvec_emulated embed --device cuda --input edges.tsv --output z.npz --q 0.5 --dimensions "
      "16 "
      "--walk-length 20 --window-size 4");
  EXPECT_NE(embedded.err.find("running on cuda:0: Emulated GPU"), std::string::npos);
  EXPECT_GT(succeed("hopvec evaluate --embeddings z.npz --labels labels.tsv --json")["micro_f1"],
            0.9);
}

}  // namespace
}  // namespace hopvec::test

// The real command on the CUDA back end, emulated.
#include <algorithm>
#include <sstream>

#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

class EmulatedJobs : public Program {
 protected:
  EmulatedJobs() { generate(); }

  [[nodiscard]] HostMatrix<> vectors(const char* file) const {
    return io::to_dense(io::read_rows(folder / file).values);
  }
};

const std::string kProfiled = "NVTX_INJECTION64_PATH='" HOPVEC_RANGE_LOG "' ";

/// The ranges that the profiler saw, in order, of those whose innermost name is one of `names`.
std::string ranges_of(const Outcome& outcome, std::initializer_list<std::string> names) {
  constexpr std::string_view kPrefix = "range ";
  std::string ranges;
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(kPrefix)) continue;
    const std::string path = line.substr(kPrefix.size());
    if (std::ranges::count(names, path.substr(path.rfind('/') + 1)) > 0) ranges += path + ' ';
  }
  return ranges;
}

void expect_phases(const Outcome& outcome) {
  EXPECT_EQ(ranges_of(outcome, {"read", "plan", "train", "write"}), "read train train/plan write ");
  for (const char* key : {"device_start_seconds", "plan_seconds", "write_seconds"}) {
    EXPECT_GT(outcome[key], 0) << key;
  }
  EXPECT_LT(outcome["device_start_seconds"], outcome["read_seconds"]);
  EXPECT_LT(outcome["plan_seconds"], outcome["train_seconds"]);
}

TEST_F(EmulatedJobs, AnEmbeddingFindsTheCommunitiesAndNamesItsPhases) {
  const Outcome embedded =
      succeed(kProfiled +
              "hopvec_emulated embed --device cuda --input edges.tsv --output "
              "z.npz --q 0.5 --dimensions 16 --walk-length 20 --window-size 4 --json");
  EXPECT_NE(embedded.err.find("running on cuda:0: Emulated GPU"), std::string::npos);
  EXPECT_GT(succeed("hopvec evaluate --embeddings z.npz --labels labels.tsv --json")["micro_f1"],
            0.9);
  expect_phases(embedded);
  EXPECT_EQ(ranges_of(embedded, {"training step", "scaled_sum"}),
            "train/training step write/scaled_sum ");
}

TEST_F(EmulatedJobs, ASavedTableIsTheOneThatWasWritten) {
  succeed(
      "hopvec_emulated embed --input edges.tsv --output z.npy --save-model m --dimensions 12 "
      "--walk-length 5 --num-walks 1");
  succeed("hopvec embed --model m --input edges.tsv --output again.npy");
  EXPECT_EQ(folder.read("z.npy"), folder.read("again.npy"));
}

TEST_F(EmulatedJobs, AClassifierMatchesTheCpusAndNamesItsPhases) {
  const std::string train =
      " train --method gcn --input edges.tsv --features x.npy --labels labels.tsv --dimensions 8 "
      "--epochs 3 --strict-fp32 --json --output ";
  const Outcome trained = succeed(kProfiled + "hopvec_emulated" + train + "gpu.npy");
  EXPECT_NE(trained.out.find("cuda:0"), std::string::npos);
  expect_phases(trained);
  expect_phases(succeed(kProfiled + "hopvec" + train + "cpu.npy"));
  EXPECT_TRUE(near(vectors("gpu.npy"), vectors("cpu.npy"), 1e-4));
}

TEST_F(EmulatedJobs, TheSecondDeviceWalksAsTheCpuDoes) {
  const std::string walk = " walk --input edges.tsv --q 0.5 --num-walks 1 --output -";
  const Outcome walked = succeed("hopvec_emulated" + walk + " --device cuda:1");
  EXPECT_NE(walked.err.find("running on cuda:1"), std::string::npos);
  EXPECT_EQ(walked.out, succeed("hopvec" + walk).out);
}

TEST_F(EmulatedJobs, OnlyTheChosenDeviceIsOpenedAndAutoTakesTheFirstThatWorks) {
  const std::string embed =
      "HOPVEC_EMULATED_LOG=1 hopvec_emulated embed --input edges.tsv --output z.npy --dimensions 4 "
      "--walk-length 3 --num-walks 1";
  for (const std::string& command :
       {embed + " --device cuda:1", "HOPVEC_EMULATED_CLAIMED_DEVICE=0 " + embed}) {
    const Outcome outcome = succeed(command);
    EXPECT_NE(outcome.err.find("running on cuda:1"), std::string::npos) << outcome.err;
    EXPECT_NE(outcome.err.find("mask of opened devices: 2\n"), std::string::npos) << outcome.err;
  }
  EXPECT_NE(succeed("HOPVEC_EMULATED_DEVICES=1 " + embed + " --device cuda:all").err.find("cuda:0"),
            std::string::npos);
}

// Nothing is ever written to the pipe, so a command that waited for its input would never end.
TEST_F(EmulatedJobs, ADeviceThatCannotBeUsedFailsWhileTheInputIsRead) {
  succeed("mkfifo pipe");
  for (const std::string command :
       {"embed --input pipe --output z", "walk --input pipe --output z",
        "train --method gcn --input pipe --features x.npy --labels labels.tsv --model m",
        "evaluate --task link --input pipe", "evaluate --embeddings pipe --labels labels.tsv",
        "plot --embeddings pipe --output z.svg", "neighbors --embeddings pipe --node 1"}) {
    EXPECT_TRUE(fails("timeout 60 hopvec_emulated " + command + " --device cuda:7", 1,
                      "error: there is no device cuda:7; the last is cuda:1"))
        << command;
  }
}

}  // namespace
}  // namespace hopvec::test

#include <nlohmann/json.hpp>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

using CheckCommand = Program;

TEST_F(CheckCommand, PassesWithoutAGpuAndSaysWhatItCompared) {
  const auto report = nlohmann::json::parse(succeed("hopvec check --json").out);
  EXPECT_EQ("hopvec " + report.at("version").get<std::string>() + "\n",
            succeed("hopvec --version").out);
  EXPECT_EQ(report.at("device"), "cpu");
  EXPECT_NE(report.at("no_gpu"), "");
  EXPECT_EQ(report.at("compared_with"), "reference");
  EXPECT_EQ(report.at("passed"), true);
  EXPECT_EQ(report.at("results").back().at("family"), "training");
  for (const auto& result : report.at("results")) {
    EXPECT_LE(result.at("error").get<double>(), result.at("limit").get<double>()) << result;
  }
  EXPECT_EQ(report.at("rates").size(), 5);
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST_F(CheckCommand, ExitsWithOneAndReportsEverythingIfALibraryIsWrong) {
  const Outcome outcome = run("LD_PRELOAD='" HOPVEC_IDLE_SGEMM "' hopvec check --device cpu");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("checks failed"), std::string::npos) << outcome.err;
  for (const char* line : {"\nFAILED dense         products", "\nok     optimizer", "\nrate  "}) {
    EXPECT_NE(outcome.out.find(line), std::string::npos) << outcome.out;
  }
}

TEST_F(CheckCommand, DoesNotTakeTheCpuForAGpuThatWasNamed) {
  EXPECT_TRUE(fails("hopvec check --device cuda", 1, "error"));
}

}  // namespace
}  // namespace hopvec::test

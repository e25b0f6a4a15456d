#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

class FailedWrites : public Program {
 protected:
  using Files = std::map<std::string, std::string>;

  // The names are far larger than the vectors, so a limit on sizes can stop them alone.
  FailedWrites() {
    for (const char letter : {'a', 'b'}) {
      const std::string name(20'000, letter);
      folder.write(std::string(1, letter), fmt::format("{0}1 {0}2\n{0}2 {0}3\n", name));
    }
  }

  [[nodiscard]] Files files() const {
    Files found;
    for (const auto& entry : std::filesystem::directory_iterator(folder / "")) {
      if (entry.is_regular_file()) found[entry.path().filename()] = read_file(entry.path());
    }
    return found;
  }

  /// Whether the command fails with these words, claims to have written nothing, and has not.
  [[nodiscard]] ::testing::AssertionResult changes_nothing(const std::string& command,
                                                           std::string_view words) const {
    const Files before = files();
    const Outcome outcome = run(command);
    const auto says = [&](std::string_view text) {
      return outcome.err.find(text) != std::string::npos;
    };
    if (outcome.status == kFailure && says(words) && !says("wrote") && !says("saved") &&
        files() == before) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "status " << outcome.status << '\n' << outcome.err;
  }

  const std::string embed = "hopvec embed --dimensions 2 --num-walks 1 --deterministic ";
  const std::string first = embed + "--input a --output ";
  const std::string second = embed + "--input b --seed 1 --output ";
  const std::string limited = "trap '' XFSZ; ulimit -f 16; ";
  const std::string faulty = "LD_PRELOAD=" HOPVEC_FAILING_RENAME " ";
};

TEST_F(FailedWrites, APairStaysAsItWasIfTheNamesDoNotFit) {
  for (const auto& [vectors, names] :
       {std::pair{"z.npy", "z.names.txt"}, {"z.tsv", "z.metadata.tsv"}}) {
    EXPECT_TRUE(changes_nothing(limited + second + vectors, names));
    succeed(first + vectors);
    EXPECT_TRUE(changes_nothing(limited + second + vectors, names));
    const Files before = files();
    EXPECT_NE(run("ulimit -c 0; ulimit -f 16; " + second + vectors).status, 0);
    EXPECT_TRUE(files() == before);
    succeed(fmt::format("ln -sf /dev/full {}", names));
    EXPECT_TRUE(changes_nothing(second + vectors, "No space left"));
    succeed(fmt::format("rm {0}; mkdir {0}", names));
    EXPECT_TRUE(changes_nothing(second + vectors, "Is a directory"));
  }
}

TEST_F(FailedWrites, AnArchiveIsTheSameInAPipeAndStaysAsItWasIfItDoesNotFit) {
  succeed(first + "z.npz");
  succeed("TZ=JST-9 " + first + "- --output-format npz | cmp - z.npz");
  EXPECT_TRUE(changes_nothing(limited + second + "z.npz", "cannot write z.npz"));
}

TEST_F(FailedWrites, AFailedRenameIsUndone) {
  const auto failing = [&](int rename) {
    return fmt::format("{}FAIL_RENAME={} {}z.npy", faulty, rename, second);
  };
  for (int rename = 1; rename <= 2; ++rename) {
    EXPECT_TRUE(changes_nothing(failing(rename), "cannot write z.")) << rename;
  }
  succeed(first + "z.npy");
  for (int rename = 1; rename <= 4; ++rename) {
    EXPECT_TRUE(changes_nothing(failing(rename), "cannot write z.")) << rename;
  }
  succeed(failing(5));
  EXPECT_EQ(files().size(), 4);
}

TEST_F(FailedWrites, WhatCannotBeUndoneLeavesNoVectorsAndLosesNothing) {
  for (const char* fault : {"FAIL_RENAMES_FROM", "DIE_AT_RENAME"}) {
    for (int rename = 2; rename <= 4; ++rename) {
      succeed("rm -f .hopvec-*; " + first + "z.npy");
      const Files before = files();
      const Outcome outcome = run(fmt::format("{}{}={} {}z.npy", faulty, fault, rename, second));
      const Files after = files();
      EXPECT_FALSE(after.contains("z.npy")) << fault << rename;
      for (const auto& old : before) {
        EXPECT_TRUE(std::ranges::count(after, old.second, &Files::value_type::second) > 0);
      }
      EXPECT_EQ(outcome.err.find("the earlier z.npy is in") != std::string::npos,
                outcome.status == kFailure);
    }
  }
}

TEST_F(FailedWrites, ACommandReplacesAllItsOutputsOrNone) {
  generate();
  const std::string data = " --input edges.tsv --features x.npy --output z.npy";
  const std::string train = "hopvec train --method gcn --epochs 2 --labels labels.tsv --model m";
  succeed(train + data + " --predictions p --seed 1");
  for (const std::string& command : {
           train + data + " --predictions /dev/full",
           "hopvec embed --model m --predictions /dev/full" + data + ".gz",
           embed + "--input edges.tsv --save-model m --output /dev/full",
           std::string("hopvec generate --labels labels.tsv --features x.npy --output /dev/full"),
       }) {
    EXPECT_TRUE(changes_nothing(command, "No space left")) << command;
  }
  EXPECT_TRUE(
      fails("hopvec generate --output x.names.txt --features x.npy", kBadUsage, "overwrite"));
}

TEST_F(FailedWrites, AReaderThatLeavesEarlyCostsNoOtherOutput) {
  succeed(
      "hopvec embed --input a --dimensions 8000 --num-walks 1 --walk-length 2 --save-model m "
      "--output - | head -c 1");
  EXPECT_TRUE(files().contains("m"));
}

}  // namespace
}  // namespace hopvec::test

#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// A number of the JSON object that was printed.
  [[nodiscard]] double operator[](const char* key) const;
};

/// Runs the real program, in a folder of its own.
class Program : public ::testing::Test {
 protected:
  /// `command` is for the shell, with hopvec on the path.
  [[nodiscard]] Outcome run(const std::string& command) const;
  /// Also fails the test unless the command succeeds.
  Outcome succeed(const std::string& command) const;
  /// Whether it exits with `status`, says `words`, prints nothing and leaves no new file.
  [[nodiscard]] ::testing::AssertionResult fails(const std::string& command, int status,
                                                 std::string_view words) const;
  /// Makes edges.tsv, labels.tsv and x.npy: 200 nodes in 4 communities.
  void generate() const;

  ScratchFolder folder;

 private:
  ScratchFolder streams_;
};

}  // namespace hopvec::test

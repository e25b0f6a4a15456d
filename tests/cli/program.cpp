#include "tests/cli/program.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

namespace hopvec::test {

double Outcome::operator[](const char* key) const {
  return nlohmann::json::parse(out).at(key);
}

Outcome Program::run(const std::string& command) const {
  const std::string line = fmt::format(
      "cd '{}' && export PATH='{}':\"$PATH\" CUDA_VISIBLE_DEVICES= && ({}) </dev/null >'{}' 2>'{}'",
      (folder / "").string(), HOPVEC_PROGRAM_FOLDER, command, (streams_ / "out").string(),
      (streams_ / "err").string());
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), streams_.read("out"), streams_.read("err")};
}

Outcome Program::succeed(const std::string& command) const {
  Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
  return outcome;
}

::testing::AssertionResult Program::fails(const std::string& command, int status,
                                          std::string_view words) const {
  const auto files = [&] {
    return std::distance(std::filesystem::directory_iterator(folder / ""), {});
  };
  const auto before = files();
  const Outcome outcome = run(command);
  if (outcome.status == status && outcome.err.find(words) != std::string::npos &&
      outcome.out.empty() && files() == before) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "status " << outcome.status << ", " << files() - before << " new files\n"
         << outcome.out << outcome.err;
}

void Program::generate() const {
  succeed("hopvec generate --nodes 200 --output edges.tsv --labels labels.tsv --features x.npy");
}

}  // namespace hopvec::test

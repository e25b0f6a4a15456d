#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/cli/flags.hpp"
#include "host/cli/report.hpp"

namespace hopvec::cli {

struct Usage {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<FlagGroup> groups;
};

class Command {
 public:
  virtual ~Command() = default;

  /// The flags write to this command, which must outlive them.
  virtual Usage usage() = 0;
  /// Whether the processes that a launcher started run it together.
  [[nodiscard]] virtual bool shares_work() const { return false; }
  virtual void run(Report& report) = 0;
  /// After run(): why the program fails once it has printed the report, or nothing.
  [[nodiscard]] virtual std::string failure() const { return {}; }
};

std::unique_ptr<Command> embed_command();
std::unique_ptr<Command> train_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> neighbors_command();
std::unique_ptr<Command> plot_command();
std::unique_ptr<Command> walk_command();
std::unique_ptr<Command> info_command();
std::unique_ptr<Command> generate_command();
std::unique_ptr<Command> methods_command();
std::unique_ptr<Command> check_command();

}  // namespace hopvec::cli

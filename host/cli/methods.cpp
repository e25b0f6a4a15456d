#include <fmt/core.h>

#include "host/cli/command.hpp"
#include "host/cli/method_flags.hpp"

namespace hopvec::cli {
namespace {

/// The words, indented and in lines that fit a terminal.
std::string wrapped(const std::vector<std::string>& words) {
  constexpr std::size_t kColumns = 80;
  std::string text;
  for (const std::string& word : words) {
    const bool fits = !text.empty() && text.size() - text.rfind('\n') + word.size() < kColumns;
    text += (fits ? "  " : "\n    ") + word;
  }
  return text;
}

class Methods : public Command {
 public:
  Usage usage() override {
    return {"methods", "List the methods, with the flags and defaults of each",
            "Example:\n  hopvec methods --json"};
  }

  void run(Report& report) override {
    std::vector<Report::Record> records;
    for (const MethodEntry& entry : method_table()) {
      const std::vector<std::string> defaults = settings_of(entry, entry.preset);
      if (report.json()) {
        records.push_back({{"command", entry.command},
                           {"method", entry.name},
                           {"summary", entry.summary},
                           {"features", entry.flags.contains("--features")},
                           {"defaults", joined(defaults, " ")}});
      } else {
        records.push_back({{"", fmt::format("hopvec {} --method {}: {}{}", entry.command,
                                            entry.name, entry.summary, wrapped(defaults))}});
      }
    }
    report.add_records("methods", std::move(records));
  }
};

}  // namespace

std::unique_ptr<Command> methods_command() {
  return std::make_unique<Methods>();
}

}  // namespace hopvec::cli

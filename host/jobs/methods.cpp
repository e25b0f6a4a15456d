#include <fmt/core.h>

#include "host/jobs/method_flags.hpp"

namespace hopvec::jobs {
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

}  // namespace

void methods_command(const Parse& parse) {
  Report& report = parse("Example:\n  hopvec methods --json", {});
  std::vector<Report::Record>& records = report.add_list("methods");
  for (const MethodEntry& entry : method_table()) {
    const std::vector<std::string> defaults = settings_of(entry, entry.preset);
    records.push_back({{"command", entry.command},
                       {"method", entry.name},
                       {"summary", entry.summary},
                       {"features", entry.flags.contains("--features")},
                       {"defaults", joined(defaults, " ")}});
    report.add_line(fmt::format("hopvec {} --method {}: {}{}", entry.command, entry.name,
                                entry.summary, wrapped(defaults)));
  }
}

}  // namespace hopvec::jobs

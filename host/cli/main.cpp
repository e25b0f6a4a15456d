#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <new>

#include "host/cli/command.hpp"
#include "host/distributed/job.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(30); }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string text = CLI::Formatter::make_help(app, std::move(name), mode);
    for (std::size_t gap = 0; (gap = text.find("\n\n\n")) != std::string::npos;) text.erase(gap, 1);
    return text;
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_min() == 0 ? "" : " " + option->get_type_name();
  }
};

struct Entry {
  std::unique_ptr<Command> command;
  CLI::App* app = nullptr;
  std::vector<std::pair<Flag, CLI::Option*>> flags = {};
};

void add_flag(Entry& entry, Flag flag, const std::string& group) {
  const std::string help = flag.help + (flag.required ? " (required)" : "");
  CLI::Option* option = flag.value_name.empty()
                            ? entry.app->add_flag(flag.names, help)->disable_flag_override()
                            : entry.app->add_option(flag.names, help)->type_name(flag.value_name);
  option->group(flag.help.empty() ? "" : group);
  entry.flags.emplace_back(std::move(flag), option);
}

Entry add_command(CLI::App& app, std::unique_ptr<Command> command, bool& json) {
  const Usage usage = command->usage();
  Entry entry{std::move(command), app.add_subcommand(usage.name, usage.summary)};
  entry.app->group("Commands")->footer(usage.examples);
  add_flag(entry, switch_flag("--json", "Print the result as JSON", json), "Options");
  for (const FlagGroup& group : usage.groups) {
    for (const Flag& flag : group.flags) add_flag(entry, flag, group.title);
  }
  return entry;
}

void refuse_extras(const CLI::App& app) {
  if (app.remaining().empty()) return;
  const std::string extra = app.remaining().front();
  std::vector<std::string> names;
  if (extra.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    const std::string flag = extra.substr(0, extra.find('='));
    throw UsageError(fmt::format("{} has no flag {}{}", app.get_name(), io::shown(flag),
                                 suggestion(flag, names)));
  }
  if (app.get_parent() != nullptr) {
    throw UsageError(fmt::format("{} needs a flag before it, such as --input", io::shown(extra)));
  }
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  throw UsageError(
      fmt::format("there is no command {}{}", io::shown(extra), suggestion(extra, names)));
}

void apply_flags(const Entry& entry) {
  for (const auto& [flag, option] : entry.flags) {
    const std::string name = "--" + option->get_lnames().front();
    if (option->count() == 0) continue;
    const Value value{name, option->results().back()};
    if (value.text.starts_with("--")) throw UsageError(name + " needs a value");
    flag.set(value);
  }
  refuse_extras(*entry.app);
  for (const auto& [flag, option] : entry.flags) {
    if (flag.required && option->count() == 0) {
      throw UsageError(fmt::format("{} needs {} {}", entry.app->get_name(), option->get_name(),
                                   flag.value_name));
    }
  }
}

int run(int argc, char** argv, Job& job) {
  CLI::App app("Representation learning on graphs", "hopvec");
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", "hopvec " HOPVEC_VERSION, "Print the version");
  bool json = false;
  std::vector<Entry> entries;
  for (const auto make :
       {embed_command, train_command, evaluate_command, neighbors_command, plot_command,
        walk_command, info_command, generate_command, methods_command, check_command}) {
    entries.push_back(add_command(app, make(), json));
  }
  app.footer(
      "Example:\n  hopvec embed --input edges.csv --output graph.emb\n\n"
      "hopvec COMMAND --help describes a command.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_extras(app);
  for (const Entry& entry : entries) {
    if (!entry.app->parsed()) continue;
    apply_flags(entry);
    Report report(json, job);
    if (entry.command->shares_work()) job.join();
    speak_as(job.rank(), job.ranks());
    entry.command->run(report);
    if (job.rank() == 0) report.print();
    if (const std::string why = entry.command->failure(); !why.empty()) throw Error(why);
    job.finish();
    return 0;
  }
  std::fputs(app.help().c_str(), stderr);
  return kBadUsage;
}

}  // namespace
}  // namespace hopvec::cli

int main(int argc, char** argv) {
  using namespace hopvec::cli;
  // Never destroyed: after a failure, closing NCCL could wait for ever on the other processes.
  static hopvec::Job& job = *new hopvec::Job;
  try {
    return run(argc, argv, job);
  } catch (const UsageError& error) {
    say_error(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    say_error("out of memory");
  } catch (const std::exception& error) {
    say_error(error.what());
  }
  return kFailure;
}

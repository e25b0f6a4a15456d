#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <new>

#include "host/cli/terminal.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

struct Command {
  std::string name;
  std::string summary;
  void (*run)(const Parse&);
};

const std::vector<Command> kCommands{
    {"embed", "Learn a vector for each node, or apply a saved model", embed_command},
    {"train", "Learn the labels or numbers of nodes or graphs", train_command},
    {"evaluate", "Score an embedding on labels, or a method on held-out edges", evaluate_command},
    {"recommend", "List each node's likeliest new links", recommend_command},
    {"score", "Score given pairs or triples", score_command},
    {"neighbors", "List the nodes nearest to one, by cosine similarity", neighbors_command},
    {"plot", "Draw an embedding in two dimensions, as SVG", plot_command},
    {"walk", "Write random walks, one a line", walk_command},
    {"info", "Say what a graph file holds", info_command},
    {"generate", "Write a synthetic graph", generate_command},
    {"methods", "List the methods, with the flags and defaults of each", methods_command},
    {"check", "Test the kernels on this machine, and measure a few rates", check_command}};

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

void add_flags(CLI::App& command, const FlagGroup& group) {
  for (const Flag& flag : group.flags) {
    const std::string help = flag.help + (flag.required ? " (required)" : "");
    CLI::Option* option = flag.value_name.empty()
                              ? command.add_flag(flag.names, help)->disable_flag_override()
                              : command.add_option(flag.names, help)->type_name(flag.value_name);
    option->group(flag.help.empty() ? "" : group.title);
  }
}

void apply_flags(const CLI::App& command, const std::vector<FlagGroup>& groups) {
  std::string missing;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      const std::vector<std::string>& given = command.get_option(flag.name())->results();
      if (!given.empty()) {
        if (given.back().starts_with("--")) throw UsageError(flag.name() + " needs a value");
        flag.set({flag.name(), given.back()});
      } else if (flag.required && missing.empty()) {
        missing = flag.name() + ' ' + flag.value_name;
      }
    }
  }
  refuse_extras(command);
  if (!missing.empty()) throw UsageError(command.get_name() + " needs " + missing);
}

void print_cmake_folder() {
  namespace fs = std::filesystem;
  const fs::path folder =
      (fs::read_symlink("/proc/self/exe").parent_path() / HOPVEC_CMAKE_FOLDER).lexically_normal();
  if (!fs::is_directory(folder))
    throw Error("this hopvec is not installed, so it has no CMake package");
  std::puts(folder.c_str());
  throw CLI::Success();
}

int run(int argc, char** argv, Job& job) {
  CLI::App app("Representation learning on graphs", "hopvec");
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", "hopvec " HOPVEC_VERSION, "Print the version");
  app.add_flag_callback("--cmake-dir", print_cmake_folder,
                        "Print where find_package(hopvec) should look");
  for (const Command& one : kCommands) app.add_subcommand(one.name, one.summary)->group("Commands");
  app.footer(
      "Example:\n  hopvec embed --input edges.csv --output graph.emb\n\n"
      "hopvec COMMAND --help describes a command.");
  char** const named = std::ranges::find_first_of(argv + 1, argv + argc, kCommands.begin(),
                                                  kCommands.end(), {}, {}, &Command::name);
  std::optional<Report> report;
  const auto parse = [&](const std::string& examples, std::vector<FlagGroup> groups) -> Report& {
    CLI::App& command = *app.get_subcommand(*named)->footer(examples);
    bool json = false;
    groups.insert(groups.begin(),
                  {"Options", {switch_flag("--json", "Print the result as JSON", json)}});
    for (const FlagGroup& group : groups) add_flags(command, group);
    app.parse(argc, argv);
    refuse_extras(app);
    apply_flags(command, groups);
    return report.emplace(json, job);
  };
  try {
    if (named == argv + argc) {
      app.parse(argc, argv);
      refuse_extras(app);
      std::fputs(app.help().c_str(), stderr);
      return kBadUsage;
    }
    std::ranges::find(kCommands, *named, &Command::name)->run(parse);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (job.rank() == 0) print(*report);
  job.finish();
  return 0;
}

}  // namespace
}  // namespace hopvec::cli

int main(int argc, char** argv) {
  using namespace hopvec::cli;
  // Never destroyed: after a failure, closing NCCL could wait for ever on the other processes.
  static hopvec::Job& job = *new hopvec::Job;
  Terminal terminal(job, argv);
  try {
    return run(argc, argv, job);
  } catch (const UsageError& error) {
    return terminal.fail(error.what(), kBadUsage);
  } catch (const std::bad_alloc&) {
    return terminal.fail("out of memory", kFailure);
  } catch (const std::exception& error) {
    return terminal.fail(error.what(), kFailure);
  }
}

// A command is a function. It describes its flags, has them parsed, and then does its work. Only
// main.cpp compiles CLI11.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/cli/report.hpp"
#include "host/settings/flags.hpp"

namespace hopvec::cli {

using namespace settings;

/// Applies the command line to the flags, and gives the report that is printed once the command
/// returns. Throws UsageError on a mistake, and does not return after --help.
using Parse = std::function<Report&(const std::string& examples, std::vector<FlagGroup> groups)>;

void embed_command(const Parse& parse);
void train_command(const Parse& parse);
void evaluate_command(const Parse& parse);
void neighbors_command(const Parse& parse);
void plot_command(const Parse& parse);
void walk_command(const Parse& parse);
void info_command(const Parse& parse);
void generate_command(const Parse& parse);
void methods_command(const Parse& parse);
void check_command(const Parse& parse);

}  // namespace hopvec::cli

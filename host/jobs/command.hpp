// A command is a function. It describes its flags, has them set from the command line or from
// Python's keywords, and then does its work.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/jobs/report.hpp"
#include "host/settings/flags.hpp"

namespace hopvec::jobs {

using namespace settings;

/// Sets the flags, and gives the report that is printed once the command
/// returns. Throws UsageError on a mistake, and does not return after --help.
using Parse = std::function<Report&(const std::string& examples, std::vector<FlagGroup> groups)>;

void embed_command(const Parse& parse);
void train_command(const Parse& parse);
void evaluate_command(const Parse& parse);
void recommend_command(const Parse& parse);
void score_command(const Parse& parse);
void neighbors_command(const Parse& parse);
void plot_command(const Parse& parse);
void walk_command(const Parse& parse);
void info_command(const Parse& parse);
void methods_command(const Parse& parse);

}  // namespace hopvec::jobs

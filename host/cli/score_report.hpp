#pragma once

#include <string>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/cli/report.hpp"

namespace hopvec::cli {

/// Reports each score that a classifier's `result` has.
void add_scores(const TrainingReport& result, const std::vector<std::string>& classes,
                Report& report);

}  // namespace hopvec::cli

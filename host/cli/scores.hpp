// How well a classifier does, on one split or on folds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/cli/report.hpp"

namespace hopvec::cli {

/// Trains once for each fold of the subgraphs: that fold is the test, and the next chooses the
/// epoch. Reports the mean accuracies and the scores by class of all the tests together, and leaves
/// `data` with a split for one more training, on all folds but one that chooses the epoch.
void cross_validate(Context& context, const Method& method, Dataset& data,
                    const std::vector<std::string>& classes, int folds, std::uint64_t seed,
                    Report& report);

/// Reports each score that a classifier's `result` has.
void add_scores(const TrainingReport& result, const std::vector<std::string>& classes,
                Report& report);

}  // namespace hopvec::cli

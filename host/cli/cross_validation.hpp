#pragma once

#include <cstdint>

#include "hopvec/dataset.hpp"
#include "hopvec/method.hpp"
#include "host/cli/report.hpp"

namespace hopvec::cli {

/// Trains once for each fold of the subgraphs: that fold is the test, and the next chooses the
/// epoch. Reports the mean accuracies, and leaves `data` with a split for one more training, on all
/// folds but one that chooses the epoch.
void cross_validate(Context& context, const Method& method, Dataset& data, int folds,
                    std::uint64_t seed, Report& report);

}  // namespace hopvec::cli

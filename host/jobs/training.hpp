// Training, and what the program says about it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/jobs/method_flags.hpp"

namespace hopvec::jobs {

struct Trained {
  Trainer trainer;
  TrainingReport result;
};

/// The phase "train", behind a progress bar. It starts with the phase "plan", after which the
/// device is ready for the first step, and `planned` may free the data.
Trained train_method(Context& context, const MethodEntry& entry, const Method& method,
                     const Dataset& data, const TrainerOptions& options, Report& report,
                     const std::function<void()>& planned = {});

/// Says what the model makes of its features.
void report_scaling(const Model& model, Report& report);
/// Says how skip-gram's tables will be cut, if they will. Throws OutOfMemory if they cannot fit.
void report_partitions(Context& context, const Method& method, const Dataset& data, Report& report);

/// Trains once for each fold of the subgraphs: that fold is the test, and the next chooses the
/// epoch. Reports the mean accuracies and the scores by class of all the tests together, and leaves
/// `data` with a split for one more training, on all folds but one that chooses the epoch.
void cross_validate(Context& context, const Method& method, Dataset& data,
                    const std::vector<std::string>& classes, int folds, std::uint64_t seed,
                    Report& report);

/// Reports each score that `result` has.
void add_scores(const TrainingReport& result, const std::vector<std::string>& classes,
                Report& report);

}  // namespace hopvec::jobs

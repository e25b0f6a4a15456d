#pragma once

#include <memory>

#include "host/training/training.hpp"

namespace hopvec {

/// What make_training() gives, streamed if only that fits the context's memory limit. Throws
/// OutOfMemory, with what the job needs and what there is, if it cannot fit.
std::unique_ptr<Training> make_within_limit(const TrainingSetup& setup);

}  // namespace hopvec

#pragma once

#include "host/training/training.hpp"

namespace hopvec {

/// In a job of several processes, throws Error unless the method can share its work and every rank
/// has the same task.
void check_job(const TrainingSetup& setup);

}  // namespace hopvec

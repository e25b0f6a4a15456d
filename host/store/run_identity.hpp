#pragma once

#include "host/store/safetensors.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// All that decides a run's result, by name: each setting, and a size and checksum of each part of
/// the data. A checkpoint resumes only a run with the same.
Metadata run_identity(const TrainingSetup& setup);

}  // namespace hopvec

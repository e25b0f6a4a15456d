#pragma once

#include "hopvec/trainer.hpp"
#include "host/store/safetensors.hpp"

namespace hopvec {

/// All that decides a run's result, by name: each setting, and a size and checksum of each part of
/// the data. A checkpoint resumes only a run with the same.
Metadata run_identity(Context& context, Method method, const Dataset& data,
                      const TrainerOptions& options);

}  // namespace hopvec

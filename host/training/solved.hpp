#pragma once

#include <memory>

#include "host/training/training.hpp"

namespace hopvec {

/// A lookup table that a solver finds in one epoch, whose steps are the solver's: for roles, Katz,
/// PMI and Loss::Spectral. The method's parts have been checked to go together.
std::unique_ptr<Training> make_solved_training(const TrainingSetup& setup);

}  // namespace hopvec

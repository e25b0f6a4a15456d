// What may be combined. Whatever trains a method that has passed takes its parts as given, and
// checks only the data.
#pragma once

#include "host/training/training.hpp"

namespace hopvec {

/// Throws Error unless each setting is in its range, and the parts go together.
void check_method(const Method& method);

/// In a job of several processes, throws Error unless the method can share its work and every rank
/// has the same task.
void check_job(const TrainingSetup& setup);

/// A method that has passed is at most one of these two and skip-gram.
bool is_solved(const Method& method);
bool is_halved(const Method& method);

inline bool is_sampled(const Method& method) {
  return !method.sampling.fanout.empty();
}
/// Whether it is an aggregation encoder, on pairs or on the labels of nodes.
bool can_sample(const Method& method);

}  // namespace hopvec

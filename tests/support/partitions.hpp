#pragma once

#include "host/training/training.hpp"

namespace hopvec::test {

/// In a job of this process alone.
inline TrainingSetup lone_setup(Context& context, const Method& method, const Dataset& data,
                                const TrainerOptions& options = {}) {
  static Job lone;
  return {.context = context, .method = method, .data = data, .options = options, .job = lone};
}

inline Method small_deepwalk(int dimensions, const WalkSimilarity& walks) {
  Method method = deepwalk();
  method.encoder = LookupEncoder{dimensions};
  method.similarity = walks;
  method.optimizer.learning_rate = 0.05F;
  return method;
}

}  // namespace hopvec::test

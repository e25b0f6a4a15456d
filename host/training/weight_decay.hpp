#pragma once

#include <algorithm>

#include "hopvec/method.hpp"
#include "host/store/decisions.hpp"

namespace hopvec {

/// The method, with a number in place of kDecayByLabels. The loss is a mean, so a decay that falls
/// as 1 / labels is one prior on the weights, which more labels outweigh.
inline Method with_settled_decay(Method method, std::size_t training_labels, Decisions& decisions) {
  constexpr double kUsualDecay = 5e-4;  // Kipf and Welling's, for Cora's 140 labels.
  constexpr double kFewLabels = 140;
  float& decay = method.optimizer.weight_decay;
  if (decay != kDecayByLabels) return method;
  const double share = kFewLabels / std::max(kFewLabels, static_cast<double>(training_labels));
  decay = static_cast<float>(decisions.decide("weight_decay", share * kUsualDecay, kUsualDecay));
  return method;
}

}  // namespace hopvec

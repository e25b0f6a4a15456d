#pragma once

#include "hopvec/method.hpp"

namespace hopvec::test {

inline Method small_deepwalk(int dimensions, const WalkSimilarity& walks) {
  Method method = deepwalk();
  method.encoder = LookupEncoder{dimensions};
  method.similarity = walks;
  method.optimizer.learning_rate = 0.05F;
  return method;
}

}  // namespace hopvec::test

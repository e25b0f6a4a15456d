#pragma once

#include <cstdint>

#include "kernels/common/attention_hubs.hpp"

namespace hopvec::kernels::cpu {

/// One of `count` shares of a side's rows and chunks, with the pass's work space.
struct AttentionBlock {
  std::int64_t index = 0;
  std::int64_t count = 1;
  ChunkSums sums;
  TargetSummary* summaries = nullptr;
  /// Its own sums of the gradient of Gatv2's score weights, and below them of its edge weights.
  MatrixView<float> shared_gradients = {};
  int ahead = 0;  ///< How many entries ahead rows are prefetched.
};

}  // namespace hopvec::kernels::cpu

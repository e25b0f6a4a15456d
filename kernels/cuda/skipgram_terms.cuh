// What the two skip-gram kernels share: the walks' count and lengths, and the weight and pull of a
// term.
#pragma once

#include <algorithm>

#include "kernels/common/skipgram.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

using Counter = unsigned long long;

/// Queues count_paired_walks, which is added to `count`.
void count_paired_walks(const SkipGramArgs& args, Counter* count, cudaStream_t stream);

/// walk_length, by a whole warp.
__device__ __forceinline__ int warp_walk_length(const SkipGramArgs& args, std::int64_t walk) {
  for (int first = 0;; first += kWarpSize) {
    const int position = first + threadIdx.x % kWarpSize;
    const bool ended = position >= args.walks.cols ||
                       !in_range(args.walks.row(walk)[position], args.embeddings.rows);
    const unsigned ends = __ballot_sync(kAllLanes, ended);
    if (ends != 0) return first + __ffs(ends) - 1;
  }
}

/// weight * (label - sigmoid(score)). The term's loss is added to `loss`.
__device__ __forceinline__ float term_pull(bool is_context, float weight, float score,
                                           float& loss) {
  const float margin = is_context ? score : -score;
  const float tail = __expf(-fabsf(margin));
  loss += weight * (0.5F * (fabsf(margin) - margin) + __logf(1 + tail));
  return (is_context ? weight : -weight) * __fdividef(margin > 0 ? tail : 1, 1 + tail);
}

}  // namespace hopvec::kernels::cuda

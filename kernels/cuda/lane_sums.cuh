#pragma once

#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

/// Lane l of each aligned group of kLanes lanes gets the group's sum of parts[l * kSums / kLanes],
/// for about one shuffle a sum: at each step, the two halves of a group split the sums between
/// them. The whole warp must call it.
template <int kLanes, int kSums>
__device__ __forceinline__ float fold_across_lanes(const float (&parts)[kSums]) {
  static_assert(kSums <= kLanes);
  if constexpr (kSums == 1) {
    return warp_sum<kLanes>(parts[0]);
  } else {
    const bool upper = (threadIdx.x & kLanes / 2) != 0;
    float kept[kSums / 2];
#pragma unroll
    for (int i = 0; i < kSums / 2; ++i) {
      const float low = parts[i];
      const float high = parts[i + kSums / 2];
      kept[i] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, kLanes / 2);
    }
    return fold_across_lanes<kLanes / 2>(kept);
  }
}

}  // namespace hopvec::kernels::cuda

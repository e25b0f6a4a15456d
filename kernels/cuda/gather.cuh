// How one thread reduces its columns of one row. Nothing here synchronises or depends on the
// launch, and terms are always taken in the order of the entries.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/aggregate.hpp"
#include "kernels/cuda/aggregate.hpp"
#include "kernels/cuda/columns.cuh"

namespace hopvec::kernels::cuda {

enum class Fold {
  Sum,
  Max,
  SumOfWinners  ///< The backward pass of Max.
};

template <typename T>
struct Terms {
  const NodeId* indices;
  const float* weights;  ///< Optional.
  MatrixView<const T> x;
  const std::int32_t* positions = nullptr;  ///< For SumOfWinners: see MaxBackwardArgs.
  MatrixView<const std::int32_t> winners = {};
};

template <int kCount, bool kMax>
struct Accumulator {
  float value[kCount];
  std::int32_t position[kCount];  ///< Of maxima only.

  __device__ __forceinline__ explicit Accumulator(std::int32_t first_position) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      value[i] = kMax ? -INFINITY : 0.0F;
      position[i] = first_position;
    }
  }

  /// A term that is not `present` is 0.
  __device__ __forceinline__ void take(int i, float term, std::int32_t at, bool present) {
    if constexpr (kMax) {
      const bool wins = present && beats(term, value[i]);
      value[i] = wins ? term : value[i];
      position[i] = wins ? at : position[i];
    } else {
      value[i] += term;
    }
  }

  /// Turns the reduction of a whole row into its result.
  __device__ __forceinline__ void finish(std::int32_t length, bool mean) {
    const float share = mean && length > 0 ? 1.0F / static_cast<float>(length) : 1.0F;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      value[i] = length == 0 ? 0.0F : value[i] * share;
      position[i] = length == 0 ? kNoPosition : position[i];
    }
  }
};

/// Keeps kInFlight rows in flight, with the indices of the next ones. The plan's padding makes it
/// safe to read indices past the segment. `first_position` is where the segment starts in its row.
template <Fold kFold, int kInFlight, bool kMarked = false, class C>
__device__ __forceinline__ auto reduce_segment(const Terms<typename C::Element>& terms,
                                               const Segment& segment, std::int32_t first_position,
                                               const C& columns) {
  static_assert(2 * kInFlight <= kIndexPadding);
  Accumulator<C::kCount, kFold == Fold::Max> result(first_position);
  const NodeId* indices = terms.indices + segment.first;
  NodeId next[kInFlight];
#pragma unroll
  for (int k = 0; k < kInFlight; ++k) next[k] = __ldg(indices + k);

#pragma unroll 1
  for (int done = 0; done < segment.length; done += kInFlight) {
    const std::int64_t entry = segment.first + done;
    const int left = segment.length - done;
    uint4 rows[kInFlight] = {};
    uint4 winners[kInFlight] = {};
    std::uint32_t positions[kInFlight] = {};
    float weights[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (k < left) rows[k] = columns.template fetch<kMarked>(terms.x, next[k]);
      if (kFold == Fold::SumOfWinners && k < left) {
        winners[k] = columns.fetch(terms.winners, next[k]);
        positions[k] = __ldg(terms.positions + entry + k);
      }
      next[k] = __ldg(indices + done + kInFlight + k);
      weights[k] = 1;
    }
    if (terms.weights != nullptr) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (k < left) weights[k] = __ldg(terms.weights + entry + k);
      }
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
#pragma unroll
      for (int i = 0; i < C::kCount; ++i) {
        const bool lost = kFold == Fold::SumOfWinners && C::word(winners[k], i) != positions[k];
        result.take(i, weights[k] * (lost ? 0.0F : C::unpack(rows[k], i)),
                    first_position + done + k, k < left);
      }
    }
  }
  return result;
}

/// Merges the partials first, first + step and so on, before `end`.
template <bool kMax, class C>
__device__ __forceinline__ auto merge_partials(const Partials& partials, std::int64_t first,
                                               std::int64_t end, int step, const C& columns) {
  Accumulator<C::kCount, kMax> result(0);
#pragma unroll 4
  for (std::int64_t chunk = first; chunk < end; chunk += step) {
    float values[C::kCount];
    std::int32_t positions[C::kCount] = {};
    columns.load(partials.values.row(chunk), values);
    if constexpr (kMax) columns.load(partials.positions.row(chunk), positions);
#pragma unroll
    for (int i = 0; i < C::kCount; ++i) result.take(i, values[i], positions[i], true);
  }
  return result;
}

template <bool kMax, class C>
__device__ __forceinline__ auto merge_hub(const Partials& partials, const Hub& hub,
                                          const C& columns) {
  int step = 1;
  while (hub.chunks > std::int64_t{step} * kFanIn) step *= kFanIn;
  return merge_partials<kMax>(partials, hub.first_chunk, hub.first_chunk + hub.chunks, step,
                              columns);
}

}  // namespace hopvec::kernels::cuda

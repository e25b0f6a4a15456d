// What the fused layer shares with aggregation's launcher.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/common/aggregate.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/cuda/tuning.hpp"

namespace hopvec::kernels::cuda {

/// No thread merges more partial results than this. A hub with more is folded first: each pass
/// leaves the result of kFanIn partials in the first of them.
inline constexpr int kFanIn = 64;

/// The result of each chunk of a hub.
struct Partials {
  MatrixView<float> values;
  MatrixView<std::int32_t> positions;  ///< In the hub's row. Empty unless they are of maxima.
};

/// Reserves partials in a back end's scratch.
class PartialsLayout {
 public:
  PartialsLayout(ScratchLayout& layout, const PlannedRows& rows, Reduction reduction,
                 std::int64_t width)
      : chunks_(rows.chunk_count),
        position_rows_(reduction == Reduction::Max ? chunks_ : 0),
        width_(width),
        values_(layout.add<float>(chunks_ * width)),
        positions_(layout.add<std::int32_t>(position_rows_ * width)) {}

  [[nodiscard]] Partials in(std::byte* scratch) const {
    return {{values_.in(scratch), chunks_, width_, width_},
            {positions_.in(scratch), position_rows_, width_, width_}};
  }

 private:
  std::int64_t chunks_;
  std::int64_t position_rows_;
  std::int64_t width_;
  ScratchLayout::Array<float> values_;
  ScratchLayout::Array<std::int32_t> positions_;
};

struct Queue {
  cudaStream_t stream;
  const DeviceLimits& limits;
  const Tuning& tuning;
  std::optional<GatherChoice> choice = {};
};

/// In bytes of a row: one line of L2, and one load by each lane of a warp.
inline constexpr std::int64_t kNarrowestSlice = 128;
inline constexpr std::int64_t kWidestSlice = 512;

/// How much of each row of x a gather takes in one sweep. `scattered_cols` is as in
/// FusedLayerShape.
std::int64_t slice_bytes(const Queue& queue, std::int64_t scattered_cols, std::int64_t entries,
                         std::int64_t row_bytes);

/// Reduces the chunks of every hub, as far as merge_hub needs.
void reduce_hub_chunks(const Queue& queue, const PlannedRows& rows, Reduction reduction,
                       const Features& x, const Partials& partials);

}  // namespace hopvec::kernels::cuda

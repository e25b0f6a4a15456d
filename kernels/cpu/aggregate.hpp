#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/common/scratch.hpp"
#include "kernels/cpu/gather.hpp"

namespace hopvec::kernels::cpu {

/// Aggregates any rows of a plan, hubs included, once the chunks of all hubs have been reduced.
class RowAggregator {
 public:
  /// Reserves the chunks' results.
  RowAggregator(const PlannedRows& rows, Reduction reduction, std::int64_t width,
                ScratchLayout& layout);

  /// `inputs` says what to read; its outputs are ignored.
  void reduce_chunks(const Gather& inputs, std::byte* scratch, int threads);

  /// Does what run() does, for a run that starts at row `first` of the plan. Thread-safe.
  void reduce_rows(const Gather& gather, std::int64_t first) const;

 private:
  void merge_sums(const Hub& hub, const Gather& row) const;
  void merge_maxima(const Hub& hub, const Gather& row) const;

  const PlannedRows& rows_;
  ScratchLayout::Array<float> partials_array_;
  ScratchLayout::Array<std::int32_t> positions_array_;
  MatrixView<float> partials_;
  MatrixView<std::int32_t> positions_;  // Within the chunk.
};

/// One thread for work that takes less time than waking the others.
inline int threads_for(const CsrView& csr, std::int64_t width, int threads) {
  constexpr std::int64_t kLeastVectorsEach = 16384;
  const std::int64_t vectors = (csr.entries + csr.rows) * ceil_div(width, 16);
  return static_cast<int>(std::clamp<std::int64_t>(vectors / kLeastVectorsEach, 1, threads));
}

}  // namespace hopvec::kernels::cpu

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
  void reduce_chunk(Gather gather, std::int64_t chunk) const;
  void merge_sums(const Hub& hub, const Gather& row) const;
  void merge_maxima(const Hub& hub, const Gather& row) const;

  const PlannedRows& rows_;
  ScratchLayout::Array<float> partials_array_;
  ScratchLayout::Array<std::int32_t> positions_array_;
  MatrixView<float> partials_;
  MatrixView<std::int32_t> positions_;  // Within the chunk.
};

/// The matrix's rows in the order that suits a gather from `x`; with no ids, if that is their own.
OrderedRows in_best_order(const PlannedRows& rows, const Features& x);

/// One thread for work that takes less time than waking the others.
inline int threads_for(const CsrView& csr, std::int64_t width, int threads) {
  constexpr std::int64_t kLeastVectorsEach = 16384;
  const std::int64_t vectors = (csr.entries + csr.rows) * ceil_div(width, 16);
  return static_cast<int>(std::clamp<std::int64_t>(vectors / kLeastVectorsEach, 1, threads));
}

/// Calls body(first, count) on runs of items that threads take from a queue.
template <typename Body>
void for_each_run(std::int64_t items, std::int64_t longest_run, int threads, const Body& body) {
  constexpr std::int64_t kLeastRunsEach = 8;
  if (threads == 1) {  // Even a parallel region of one thread costs a system call.
    for (std::int64_t first = 0; first < items; first += longest_run) {
      body(first, std::min(longest_run, items - first));
    }
    return;
  }
  const std::int64_t step = std::min(ceil_div(items, threads * kLeastRunsEach), longest_run);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::int64_t first = 0; first < items; first += step) {
    body(first, std::min(step, items - first));
  }
}

}  // namespace hopvec::kernels::cpu

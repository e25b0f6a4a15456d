#include "kernels/common/replica_changes.hpp"

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

namespace hopvec::kernels {
namespace {

ChangeSize size_of(const float* change, const float* direction, std::int64_t width) {
  float along = 0;
  float square = 0;
#pragma omp simd reduction(+ : along, square) simdlen(16)
  for (std::int64_t c = 0; c < width; ++c) {
    along += change[c] * direction[c];
    square += change[c] * change[c];
  }
  return {along, square};
}

}  // namespace

void CpuBackend::measure_changes(const MeasureChangesArgs& args) {
  const std::int64_t width = args.table.cols;
  Blocks(args.table.rows, width).for_each(threads_, [&](Block rows) {
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      const float* table = args.table.row(row);
      const float* agreed = args.agreed.row(row);
      float* change = args.changes.row(row);
#pragma omp simd
      for (std::int64_t c = 0; c < width; ++c) change[c] = table[c] - agreed[c];
      size_of(change, args.direction, width).store(change + width);
    }
  });
}

void CpuBackend::merge_changes(const MergeChangesArgs& args) {
  const std::int64_t width = args.table.cols;
  const float* direction = args.direction;
  Blocks(args.table.rows, width).for_each(threads_, [&](Block rows) {
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      const float* own = args.own.row(row);
      const float* summed = args.summed.row(row);
      float* table = args.table.row(row);
      float* agreed = args.agreed.row(row);
      const ChangeBlend blend(size_of(summed, direction, width), summed + width);
#pragma omp simd
      for (std::int64_t c = 0; c < width; ++c) {
        const float since = table[c] - agreed[c] - own[c];
        agreed[c] += blend(summed[c], direction[c]);
        table[c] = agreed[c] + since;
      }
    }
  });
}

}  // namespace hopvec::kernels

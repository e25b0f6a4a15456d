#include "kernels/common/replica_changes.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

ChangeSize size_of(const float* change, const float* direction, std::int64_t width) {
  double along = 0;
  double square = 0;
  for (std::int64_t c = 0; c < width; ++c) {
    along += double{change[c]} * direction[c];
    square += double{change[c]} * change[c];
  }
  return {static_cast<float>(along), static_cast<float>(square)};
}

}  // namespace

void ReferenceBackend::measure_changes(const MeasureChangesArgs& args) {
  const std::int64_t width = args.table.cols;
  for (std::int64_t row = 0; row < args.table.rows; ++row) {
    float* change = args.changes.row(row);
    for (std::int64_t c = 0; c < width; ++c) {
      change[c] = args.table.row(row)[c] - args.agreed.row(row)[c];
    }
    size_of(change, args.direction, width).store(change + width);
  }
}

void ReferenceBackend::merge_changes(const MergeChangesArgs& args) {
  const std::int64_t width = args.table.cols;
  for (std::int64_t row = 0; row < args.table.rows; ++row) {
    const float* summed = args.summed.row(row);
    const ChangeBlend blend(size_of(summed, args.direction, width), summed + width);
    for (std::int64_t c = 0; c < width; ++c) {
      float& table = args.table.row(row)[c];
      float& agreed = args.agreed.row(row)[c];
      const float since = table - agreed - args.own.row(row)[c];
      agreed += blend(summed[c], args.direction[c]);
      table = agreed + since;
    }
  }
}

}  // namespace hopvec::kernels

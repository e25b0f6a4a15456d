#include "kernels/common/optimizer.hpp"

#include <utility>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::optimize(const OptimizerArgs& args) {
  const Update<double> update(args);
  const auto update_row = [&](std::int64_t row) {
    for (std::int64_t c = 0; c < args.parameters.cols; ++c) update.apply(args, row, c);
  };
  if (args.rows.empty()) {
    for (std::int64_t row = 0; row < args.parameters.rows; ++row) update_row(row);
  }
  const std::uint32_t stamp = row_stamp(args.step);
  for (std::int64_t i = 0; i < args.rows.size; ++i) {
    const NodeId row = args.rows.data[i];
    if (!in_range(row, args.parameters.rows)) continue;
    if (std::exchange(args.row_stamps[row], stamp) != stamp) update_row(row);
  }
}

}  // namespace hopvec::kernels

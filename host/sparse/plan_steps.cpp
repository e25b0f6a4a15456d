#include "host/sparse/plan_steps.hpp"

namespace hopvec {

using kernels::ceil_div;
using kernels::kFanIn;

void accumulate_in_place(Context& context, Span<std::uint64_t> values) {
  const auto groups = [&](std::int64_t stride) { return ceil_div(values.size / stride, kFanIn); };
  std::int64_t stride = 1;
  for (;; stride *= kFanIn) {
    run_step(context, kernels::ScanGroups{groups(stride), values.size, stride, values.data});
    if (groups(stride) <= 1) break;
  }
  while ((stride /= kFanIn) >= 1) {
    run_step(context, kernels::CarryIntoGroups{groups(stride), values.size, stride, values.data});
  }
}

void fold_pieces(Context& context, const kernels::CutRows& cut, double* totals) {
  for (std::int64_t stride = 1; stride * kernels::kPieceEntries < cut.entries; stride *= kFanIn) {
    run_step(context, kernels::FoldPieces{cut, stride, totals});
  }
}

Buffer<double> row_totals(Context& context, const kernels::CutRows& cut, const float* weights) {
  Buffer<double> totals(context, cut.pieces());
  run_step(context, kernels::SumWeights{cut, weights, totals.data()});
  fold_pieces(context, cut, totals.data());
  return totals;
}

}  // namespace hopvec

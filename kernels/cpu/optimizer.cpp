// Deterministic: whichever thread claims a repeated row first makes the same update.
#include "kernels/common/optimizer.hpp"

#include <algorithm>
#include <atomic>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/optimizer.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void update_elements(const OptimizerArgs& args, Update<float> update, std::int64_t row,
                                 std::int64_t first, std::int64_t last) {
  float* parameters = args.parameters.row(row);
  const float* gradient = args.gradient.row(row);
  if (args.options.rule == UpdateRule::Sgd) {
#pragma omp simd
    for (std::int64_t c = first; c < last; ++c) update.sgd(parameters[c], gradient[c]);
    return;
  }
  float* mean = args.first_moment.row(row);
  float* square = args.second_moment.row(row);
#pragma omp simd
  for (std::int64_t c = first; c < last; ++c) {
    update.adam(parameters[c], gradient[c], mean[c], square[c]);
  }
}

}  // namespace
}  // namespace hopvec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {

HWY_EXPORT(update_elements);

void CpuBackend::optimize(const OptimizerArgs& args) {
  const Update<float> update(args);
  const std::int64_t cols = args.parameters.cols;
  if (args.rows.empty()) {
    for_each_run(threads_, args.parameters.rows, cols,
                 [&](std::int64_t row, std::int64_t first, std::int64_t last) {
                   HWY_DYNAMIC_DISPATCH(update_elements)(args, update, row, first, last);
                 });
    return;
  }
  const std::uint32_t stamp = row_stamp(args.step);
  Blocks(args.rows.size, cols).for_each(threads_, [&](Block listed) {
    for (std::int64_t i = listed.first; i < listed.last; ++i) {
      const NodeId row = args.rows.data[i];
      if (!in_range(row, args.parameters.rows)) continue;
      const std::atomic_ref latest(args.row_stamps[row]);
      if (latest.load(std::memory_order_relaxed) == stamp || latest.exchange(stamp) == stamp) {
        continue;
      }
      HWY_DYNAMIC_DISPATCH(update_elements)(args, update, row, 0, cols);
      std::fill_n(args.cleared.row(row), cols, 0.0F);
    }
  });
}

}  // namespace hopvec::kernels
#endif

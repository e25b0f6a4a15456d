// Random walks, shared among threads in runs of rows. Deterministic.
#include "kernels/common/walk.hpp"

#include <algorithm>
#include <array>

#include "kernels/common/biased_walk.hpp"
#include "kernels/cpu/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {

void walk_range(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  for (std::int64_t walk = first; walk < last; ++walk) {
    if (args.graph.second_order) {
      BiasedWalker walker(start_row(args, walk));
      walk_columns(args, walk, walker, 0, args.walks.cols, args.walks.row(walk));
    } else {
      PlainWalker walker(start_row(args, walk));
      walk_columns(args, walk, walker, 0, args.walks.cols, args.walks.row(walk));
    }
  }
}

}  // namespace hopvec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {

HWY_EXPORT(walk_range);

namespace {

/// With fewer nodes or pairs than this to write, waking other threads costs more than it saves.
constexpr std::int64_t kLeastParallelWork = 1 << 14;

}  // namespace

void CpuBackend::random_walks(const WalkArgs& args) {
  // Long tasks keep the lanes full, and several for each thread even out the load.
  const std::int64_t rows = args.walks.rows;
  const std::int64_t task = std::clamp<std::int64_t>(round_up(rows / threads_ / 4, 64), 64, 4096);
  const bool parallel = rows * args.walks.cols >= kLeastParallelWork;
#pragma omp parallel for schedule(dynamic) num_threads(threads_) if (parallel)
  for (std::int64_t first = 0; first < rows; first += task) {
    HWY_DYNAMIC_DISPATCH(walk_range)(args, first, std::min(rows, first + task));
  }
}

void CpuBackend::window_pairs(const WindowPairsArgs& args) {
  const bool parallel = args.walks.rows * args.walks.cols * 2 * args.window >= kLeastParallelWork;
#pragma omp parallel for schedule(static) num_threads(threads_) if (parallel)
  for (std::int64_t walk = 0; walk < args.walks.rows; ++walk) write_window_pairs(args, walk);
}

}  // namespace hopvec::kernels
#endif

// Random walks. A step is a chain of reads from random places, so each thread interleaves kLanes
// walks, as ThunderRW does (Sun et al., VLDB 2021): one pass over the lanes prefetches a link of
// each chain, and the next reads it. Random words and decisions are made in vectors. Threads share
// the rows in runs. Deterministic, and the same on every back end.
#include "kernels/common/walk.hpp"

#include <algorithm>
#include <array>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/walk_biased.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/walk_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// PlainWalker for up to kLanes walks in lockstep.
class PlainLanes {
 public:
  explicit PlainLanes(const WalkArgs& args) : args_(args) {}

  void run(std::int64_t first, int lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      random_.low[lane] = args_.first_walk + first + lane;
      out_[lane] = args_.walks.row(first + lane);
      out_[lane][0] = node_[lane] = start_node(args_, first + lane);
    }
    for (std::int64_t column = 1; column < args_.walks.cols && lanes > 0; ++column) {
      lanes = read_rows(column, lanes);
      random_.high.fill(trial_counter(column, 0));
      random_.generate(args_.step_key, lanes);
      draw_entries(lanes);
      follow(column, lanes);
    }
  }

 private:
  /// Pads each walk that is at a dead end and gives its lane to the last. Returns the lanes left.
  int read_rows(std::int64_t column, int lanes) {
    for (int lane = lanes - 1; lane >= 0; --lane) {
      const WalkRow row = row_or_none(args_.graph, node_[lane]);
      begin_[lane] = row.begin;
      size_[lane] = row.size;
      if (row.size == 0) [[unlikely]] {
        std::fill(out_[lane] + column, out_[lane] + args_.walks.cols, kNoNode);
        --lanes;
        random_.low[lane] = random_.low[lanes];
        out_[lane] = out_[lanes];
        begin_[lane] = begin_[lanes];
        size_[lane] = size_[lanes];
      }
    }
    return lanes;
  }

  void draw_entries(int lanes) {
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      entry_.store(lane, hn::Add(begin_.load(lane), random_.below(lane, size_.load(lane))));
    }
    if (args_.graph.slots == nullptr) return;
    read_slots(args_.graph.slots, entry_, lanes, slot_);
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordVec position = hn::Sub(entry_.load(lane), begin_.load(lane));
      entry_.store(lane,
                   hn::Add(begin_.load(lane), random_.resolve(lane, position, slot_.load(lane))));
    }
  }

  void follow(std::int64_t column, int lanes) {
    const NodeId* targets = args_.graph.targets;
    const std::int64_t* offsets = args_.graph.offsets;
    prefetch(targets, entry_, lanes);
#pragma GCC unroll 4
    for (int lane = 0; lane < lanes; ++lane) {
      const NodeId node = targets[entry_[lane]];
      __builtin_prefetch(offsets + node);
      out_[lane][column] = node_[lane] = node;
    }
  }

  LaneRandom random_;
  PerLane begin_ = {};
  PerLane size_ = {};
  PerLane entry_ = {};
  PerLane slot_ = {};
  std::array<NodeId*, kLanes> out_ = {};
  std::array<NodeId, kLanes> node_ = {};
  const WalkArgs args_;
};

}  // namespace

void run_plain_lanes(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  PlainLanes lanes(args);
  for (; first < last; first += kLanes)
    lanes.run(first, std::min<std::int64_t>(kLanes, last - first));
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {

HWY_EXPORT(run_plain_lanes);

void walk_plainly(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  HWY_DYNAMIC_DISPATCH(run_plain_lanes)(args, first, last);
}

}  // namespace cpu

void CpuBackend::random_walks(const WalkArgs& args) {
  constexpr std::int64_t kLeastParallelNodes = 1 << 14;
  const auto walk = args.graph.second_order ? cpu::walk_with_bias : cpu::walk_plainly;
  // Long tasks keep the lanes full, and several for each thread even out the load.
  const std::int64_t rows = args.walks.rows;
  const std::int64_t task = std::clamp<std::int64_t>(round_up(rows / threads_ / 4, 64), 64, 4096);
  const bool parallel = rows * args.walks.cols >= kLeastParallelNodes;
#pragma omp parallel for schedule(dynamic) num_threads(threads_) if (parallel)
  for (std::int64_t first = 0; first < rows; first += task) {
    walk(args, first, std::min(rows, first + task));
  }
}

void CpuBackend::window_pairs(const WindowPairsArgs& args) {
  Blocks(args.walks.rows, args.walks.cols * 2 * args.window).for_each(threads_, [&](Block block) {
    for (std::int64_t walk = block.first; walk < block.last; ++walk) write_window_pairs(args, walk);
  });
}

}  // namespace hopvec::kernels
#endif

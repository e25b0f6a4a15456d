// Random walks. A step is a chain of reads from random places, so each thread interleaves kLanes
// walks, as ThunderRW does (Sun et al., VLDB 2021): one pass over the lanes makes one read of each
// chain and prefetches the next. Random words are made for all lanes at once in vectors, and the
// passes sort lanes into lists rather than branch on chance. Deterministic.
#include "kernels/common/walk.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/common/biased_walk.hpp"
#include "kernels/cpu/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kLanes = 64;

template <typename T>
using PerLane = std::array<T, kLanes>;

/// philox() for every lane. Each word is the low half of a 64-bit element, as the vector multiply
/// wants it.
struct LaneRandom {
  alignas(64) PerLane<std::uint64_t> low = {};
  alignas(64) PerLane<std::uint64_t> high = {};
  alignas(64) std::array<PerLane<std::uint64_t>, 4> words = {};

  void generate(std::uint64_t key, int lanes) {
    const hn::ScalableTag<std::uint64_t> d;
    const hn::ScalableTag<std::uint32_t> d32;
    for (int lane = 0; lane < lanes; lane += hn::Lanes(d)) {
      auto word0 = hn::Load(d, &low[lane]);
      auto word1 = hn::ShiftRight<32>(word0);
      auto word2 = hn::Load(d, &high[lane]);
      auto word3 = hn::ShiftRight<32>(word2);
#pragma GCC unroll 10
      for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
        const auto product0 =
            hn::MulEven(hn::BitCast(d32, word0), hn::Set(d32, kPhiloxMultiplier0));
        const auto product1 =
            hn::MulEven(hn::BitCast(d32, word2), hn::Set(d32, kPhiloxMultiplier1));
        const auto key0 = hn::Set(d, key + round * kPhiloxKeyStep0);
        const auto key1 = hn::Set(d, (key >> 32) + round * kPhiloxKeyStep1);
        word0 = hn::Xor3(hn::ShiftRight<32>(product1), word1, key0);
        word2 = hn::Xor3(hn::ShiftRight<32>(product0), word3, key1);
        word1 = product1;
        word3 = product0;
      }
      hn::Store(word0, d, &words[0][lane]);
      hn::Store(word1, d, &words[1][lane]);
      hn::Store(word2, d, &words[2][lane]);
      hn::Store(word3, d, &words[3][lane]);
    }
  }

  [[nodiscard]] std::uint32_t word(int index, int lane) const {
    return static_cast<std::uint32_t>(words[index][lane]);
  }
};

/// A set of lanes in a register. Unlike a list, it needs no store whose address waits for a load.
class LaneSet {
 public:
  void add_if(bool condition, int lane) { bits_ |= std::uint64_t{condition} << lane; }

  void remove(int lane) { bits_ &= ~(std::uint64_t{1} << lane); }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  /// One past the last lane.
  [[nodiscard]] int extent() const { return static_cast<int>(std::bit_width(bits_)); }

  // It is its own iterator.
  [[nodiscard]] LaneSet begin() const { return *this; }
  [[nodiscard]] static LaneSet end() { return {}; }
  [[nodiscard]] int operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }
  bool operator==(const LaneSet&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

/// A choice that the compiler does not turn into a branch, which chance would mispredict.
std::uint32_t pick(bool first, std::uint32_t a, std::uint32_t b) {
  return b ^ ((a ^ b) & -static_cast<std::uint32_t>(first));
}

/// An alias table's draw() in two halves, between which the slot arrives.
std::uint32_t draw_slot(const WalkRow& row, const LaneRandom& random, int lane) {
  return below(row.size, random.word(0, lane), random.word(1, lane));
}

std::uint32_t resolve_slot(const AliasSlot* slots, std::uint32_t position, const LaneRandom& random,
                           int lane) {
  const AliasSlot slot = slots[position];
  return pick(random.word(2, lane) < slot.threshold, position, slot.alias);
}

/// PlainWalker for up to kLanes walks in lockstep.
template <bool kWeighted>
void walk_plainly(const WalkArgs& args, std::int64_t first, int lanes) {
  const WalkGraph graph = args.graph;
  const std::int64_t length = args.walks.cols;
  LaneRandom random;
  PerLane<NodeId*> out;
  PerLane<NodeId> node;
  PerLane<WalkRow> row;
  PerLane<std::uint32_t> position;
  for (int lane = 0; lane < lanes; ++lane) {
    random.low[lane] = args.first_walk + first + lane;
    out[lane] = args.walks.row(first + lane);
    out[lane][0] = node[lane] = start_node(args, first + lane);
  }
  for (std::int64_t column = 1; column < length && lanes > 0; ++column) {
    for (int lane = lanes - 1; lane >= 0; --lane) {
      row[lane] = row_or_none(graph, node[lane]);
      if (row[lane].size == 0) [[unlikely]] {
        std::fill(out[lane] + column, out[lane] + length, kNoNode);
        --lanes;
        random.low[lane] = random.low[lanes];
        out[lane] = out[lanes];
        row[lane] = row[lanes];
      }
    }
    random.high.fill(trial_counter(column, 0));
    random.generate(args.step_key, lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      position[lane] = draw_slot(row[lane], random, lane);
      __builtin_prefetch(graph.targets + row[lane].begin + position[lane]);
      if (kWeighted) __builtin_prefetch(graph.slots + row[lane].begin + position[lane]);
    }
    for (int lane = 0; kWeighted && lane < lanes; ++lane) {
      position[lane] = resolve_slot(graph.slots + row[lane].begin, position[lane], random, lane);
      __builtin_prefetch(graph.targets + row[lane].begin + position[lane]);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      out[lane][column] = node[lane] = graph.targets[row[lane].begin + position[lane]];
      __builtin_prefetch(graph.offsets + node[lane]);
    }
  }
}

bool holds(const NeighbourBucket& bucket, NodeId node) {
  const hn::CappedTag<NodeId, NeighbourBucket::kPlaces> d;
  auto found = hn::Eq(hn::Load(d, bucket.nodes), hn::Set(d, node));
  for (std::size_t place = hn::Lanes(d); place < NeighbourBucket::kPlaces; place += hn::Lanes(d)) {
    found = hn::Or(found, hn::Eq(hn::Load(d, bucket.nodes + place), hn::Set(d, node)));
  }
  return !hn::AllFalse(d, found);
}

/// BiasedWalker for a run of walks. A round makes one trial in every lane, and a lane whose walk
/// has ended takes the next.
template <bool kWeighted>
class BiasedLanes {
 public:
  BiasedLanes(const WalkArgs& args, std::int64_t first, std::int64_t last)
      : args_(args), next_walk_(first), last_walk_(last) {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) start_walk(lane);
    while (!busy_.empty()) {
      random_.generate(args_.step_key, busy_.extent());
      propose();
      if (kWeighted) resolve_slots();
      LaneSet kept;
      LaneSet unsure;
      read_arcs(kept, unsure);
      look_up(unsure, kept);
      replace(advance(kept));
    }
  }

 private:
  /// Leaves the lane idle if no walk with a step to make is left.
  void start_walk(int lane) {
    busy_.remove(lane);
    while (next_walk_ < last_walk_) {
      const std::int64_t walk = next_walk_++;
      const WalkRow start = start_row(args_, walk);
      NodeId* out = args_.walks.row(walk);
      out[0] = start.node;
      if (start.size == 0 || args_.walks.cols == 1) {
        std::fill(out + 1, out + args_.walks.cols, kNoNode);
        continue;
      }
      walker_[lane] = BiasedWalker(start);
      out_[lane] = out;
      random_.low[lane] = args_.first_walk + walk;
      random_.high[lane] = trial_counter(1, walker_[lane].trials_left);
      busy_.add_if(true, lane);
      return;
    }
  }

  void propose() {
    const WalkGraph& graph = args_.graph;
    for (const int lane : busy_) {
      const BiasedWalker& walker = walker_[lane];
      bool drawn = !walker.goes_back(random_.word(3, lane));
      const std::uint32_t draw =
          kWeighted ? draw_slot(walker.here, random_, lane)
                    : walker.unweighted_position(random_.word(0, lane), random_.word(1, lane));
      std::uint32_t position = pick(drawn, draw, walker.arrival.back);
      if (walker.trials_left == 0) [[unlikely]] {
        drawn = false;
        position = exact_position(lane);
      }
      drawn_[lane] = drawn;
      position_[lane] = position;
      if (kWeighted) __builtin_prefetch(walker.slots(graph) + position);
      __builtin_prefetch(graph.arcs + walker.here.begin + position);
    }
  }

  [[nodiscard]] HWY_NOINLINE std::uint32_t exact_position(int lane) const {
    return walker_[lane].exact_position(
        args_.graph, {{random_.word(0, lane), random_.word(1, lane), random_.word(2, lane),
                       random_.word(3, lane)}});
  }

  void resolve_slots() {
    for (const int lane : busy_) {
      const BiasedWalker& walker = walker_[lane];
      const std::uint32_t resolved =
          resolve_slot(walker.slots(args_.graph), position_[lane], random_, lane);
      position_[lane] = pick(drawn_[lane], resolved, position_[lane]);
      __builtin_prefetch(args_.graph.arcs + walker.here.begin + position_[lane]);
    }
  }

  /// Counts each trial as failed; advance() overwrites that for those that are kept.
  void read_arcs(LaneSet& kept, LaneSet& unsure) {
    for (const int lane : busy_) {
      BiasedWalker& walker = walker_[lane];
      const Arc arc = arc_[lane] = args_.graph.arcs[walker.here.begin + position_[lane]];
      __builtin_prefetch(args_.graph.offsets + arc.node);
      const bool refused = kWeighted && (drawn_[lane] & (arc.node == walker.previous.node));
      const bool doubted = drawn_[lane] & walker.needs_look_up(random_.word(3, lane));
      kept.add_if(!refused & !doubted, lane);
      unsure.add_if(!refused & doubted, lane);
      --walker.trials_left;
      --random_.high[lane];
    }
  }

  void look_up(LaneSet unsure, LaneSet& kept) {
    const NeighbourBucket* buckets = args_.graph.buckets;
    const bool wanted = BiasedWalker::favours_common(args_.graph);
    for (const int lane : unsure) {
      bucket_[lane] = buckets + neighbours_of(walker_[lane].previous).home(arc_[lane].node);
      __builtin_prefetch(bucket_[lane]);
    }
    for (const int lane : unsure) {
      bool found = holds(*bucket_[lane], arc_[lane].node);
      if (bucket_[lane]->full()) [[unlikely]] {
        found = neighbours_of(walker_[lane].previous).contains(buckets, arc_[lane].node);
      }
      kept.add_if(found == wanted, lane);
    }
  }

  /// Returns the lanes whose walks have ended.
  LaneSet advance(LaneSet kept) {
    LaneSet ended;
    for (const int lane : kept) {
      BiasedWalker& walker = walker_[lane];
      const std::uint32_t column = (random_.high[lane] + 1) >> 32;
      out_[lane][column] = arc_[lane].node;
      walker.follow(args_.graph, arc_[lane]);
      random_.high[lane] = trial_counter(column + 1, walker.trials_left);
      ended.add_if((column + 1 == args_.walks.cols) | (walker.here.size == 0), lane);
    }
    return ended;
  }

  void replace(LaneSet ended) {
    for (const int lane : ended) {
      std::fill(out_[lane] + (random_.high[lane] >> 32), out_[lane] + args_.walks.cols, kNoNode);
      start_walk(lane);
    }
  }

  LaneRandom random_;  ///< Its counters also say which column each lane is at.
  PerLane<BiasedWalker> walker_;
  PerLane<NodeId*> out_;
  // What the passes of one round hand on.
  PerLane<Arc> arc_;
  PerLane<const NeighbourBucket*> bucket_;
  PerLane<std::uint32_t> position_;
  PerLane<bool> drawn_;

  const WalkArgs args_;
  std::int64_t next_walk_;
  std::int64_t last_walk_;
  LaneSet busy_;
};

template <bool kWeighted>
void walk_range_as(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  if (args.graph.second_order) return BiasedLanes<kWeighted>(args, first, last).run();
  for (; first < last; first += kLanes) {
    walk_plainly<kWeighted>(args, first, std::min<std::int64_t>(kLanes, last - first));
  }
}

}  // namespace

void walk_range(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  (args.graph.slots != nullptr ? walk_range_as<true> : walk_range_as<false>)(args, first, last);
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

// BiasedWalker for kLanes walks at once. A round makes one trial in every lane, in passes: vectors
// decide, with no branch on chance, and plain loops read what the pass before has prefetched. A
// lane whose walk has ended takes the next.
#include "kernels/cpu/walk_biased.hpp"

#include <algorithm>
#include <bit>

#include "kernels/common/biased_walk.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/walk_biased.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/walk_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// An Arc for each lane, as its first and last eight bytes.
struct LaneArcs {
  PerLane head = {};
  PerLane tail = {};

  void set(int lane, const Arc& arc) {
    const auto bytes = std::bit_cast<std::array<std::uint64_t, 2>>(arc);
    head[lane] = bytes[0];
    tail[lane] = bytes[1];
  }
  [[nodiscard]] NodeId node_of(int lane) const { return static_cast<NodeId>(head[lane]); }
  [[nodiscard]] std::int32_t back_of(int lane) const {
    return static_cast<std::int32_t>(head[lane] >> 32);
  }

  [[nodiscard]] WordVec node(int lane) const { return low_half(head.load(lane)); }
  [[nodiscard]] WordVec back(int lane) const { return high_half(head.load(lane)); }
  [[nodiscard]] WordVec return_below(int lane) const { return low_half(tail.load(lane)); }
  [[nodiscard]] WordVec sure_up_to(int lane) const {
    return hn::And(high_half(tail.load(lane)), words(kAlwaysSure));
  }
  [[nodiscard]] WordVec avoids_back(int lane) const { return hn::ShiftRight<63>(tail.load(lane)); }
};

bool holds(const NeighbourBucket& bucket, NodeId node) {
  const hn::CappedTag<NodeId, NeighbourBucket::kPlaces> d;
  auto found = hn::Eq(hn::Load(d, bucket.nodes), hn::Set(d, node));
  for (std::size_t place = hn::Lanes(d); place < NeighbourBucket::kPlaces; place += hn::Lanes(d)) {
    found = hn::Or(found, hn::Eq(hn::Load(d, bucket.nodes + place), hn::Set(d, node)));
  }
  return !hn::AllFalse(d, found);
}

class BiasedLanes {
 public:
  BiasedLanes(const WalkArgs& args, std::int64_t first, std::int64_t last)
      : args_(args), next_walk_(first), last_walk_(last) {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) start_walk(lane);
    while (!busy_.empty()) {
      const int lanes = busy_.extent();
      random_.generate(args_.step_key, lanes);
      if (args_.graph.slots == nullptr) {
        draw_evenly(lanes);
      } else {
        draw_by_weight(lanes);
      }
      Trials trials = propose(lanes);
      for (const int lane : trials.exact) step_exactly(lane);
      read_arcs(lanes);
      const LaneSet unsure = judge(lanes, trials);
      for (const int lane : unsure) __builtin_prefetch(args_.graph.buckets + bucket_[lane]);
      read_rows();
      look_up(unsure, trials.kept);
      for (const int lane : advance(lanes, trials.kept)) end_walk(lane);
    }
  }

 private:
  struct Trials {
    LaneSet exact;
    LaneSet drawn;
    LaneSet kept;
  };

  /// Leaves the lane idle if no walk with a step to make is left.
  void start_walk(int lane) {
    busy_.remove(lane);
    size_[lane] = begin_[lane] = 0;
    while (next_walk_ < last_walk_) {
      const std::int64_t walk = next_walk_++;
      const BiasedWalker walker(start_row(args_, walk));
      NodeId* out = args_.walks.row(walk);
      out[0] = walker.here.node;
      if (walker.here.size == 0 || args_.walks.cols == 1) {
        std::fill(out + 1, out + args_.walks.cols, kNoNode);
        continue;
      }
      out_[lane] = out;
      arrival_.set(lane, walker.arrival);
      begin_[lane] = walker.here.begin;
      size_[lane] = walker.here.size;
      previous_[lane] = static_cast<std::uint32_t>(kNoNode);
      random_.low[lane] = args_.first_walk + walk;
      random_.high[lane] = trial_counter(1, walker.trials_left);
      busy_.add_if(true, lane);
      return;
    }
    arrival_.set(lane, {});
  }

  void end_walk(int lane) {
    std::fill(out_[lane] + (random_.high[lane] >> 32), out_[lane] + args_.walks.cols, kNoNode);
    start_walk(lane);
  }

  void draw_evenly(int lanes) {
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordVec drawn =
          random_.below(lane, hn::Sub(size_.load(lane), arrival_.avoids_back(lane)));
      position_.store(lane, hn::IfThenElse(hn::Lt(drawn, arrival_.back(lane)), drawn,
                                           hn::Add(drawn, words(1))));
    }
  }

  void draw_by_weight(int lanes) {
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordMask minor = hn::Eq(arrival_.avoids_back(lane), words(1));
      const WordVec table =
          hn::Add(begin_.load(lane), hn::IfThenElseZero(minor, words(args_.graph.minor_slots_at)));
      position_.store(lane, random_.below(lane, size_.load(lane)));
      entry_.store(lane, hn::Add(table, position_.load(lane)));
    }
    read_slots(args_.graph.slots, entry_, lanes, slot_);
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      position_.store(lane, random_.resolve(lane, position_.load(lane), slot_.load(lane)));
    }
  }

  [[nodiscard]] WordVec chance(int lane) const {
    return hn::ShiftRight<1>(low_half(random_.word[3].load(lane)));
  }

  /// Chooses each lane's entry. An idle lane reads entry 0.
  Trials propose(int lanes) {
    Trials trials;
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordMask busy = busy_.mask(lane);
      const WordMask exact = hn::Eq(low_half(random_.high.load(lane)), words(0));
      const WordMask back = hn::Lt(chance(lane), arrival_.return_below(lane));
      const WordVec position = hn::IfThenElse(back, arrival_.back(lane), position_.load(lane));
      entry_.store(lane, hn::IfThenElseZero(busy, hn::Add(begin_.load(lane), position)));
      trials.exact.add(hn::And(busy, exact), lane);
      trials.drawn.add(hn::AndNot(hn::Or(exact, back), busy), lane);
    }
    return trials;
  }

  HWY_NOINLINE void step_exactly(int lane) {
    const WalkGraph& graph = args_.graph;
    const ExactStep step(graph, previous_row(lane), row_of(graph, arrival_.node_of(lane)),
                         arrival_.back_of(lane));
    entry_[lane] = begin_[lane] + step.draw(random_.of(lane));
  }

  [[nodiscard]] WalkRow previous_row(int lane) const {
    return row_of(args_.graph, static_cast<NodeId>(previous_[lane]));
  }

  void read_arcs(int lanes) {
    const Arc* arcs = args_.graph.arcs;
    const std::int64_t* offsets = args_.graph.offsets;
    prefetch(arcs, entry_, lanes);
#pragma GCC unroll 4
    for (int lane = 0; lane < lanes; ++lane) {
      const Arc& arc = arcs[entry_[lane]];
      __builtin_prefetch(offsets + arc.node);
      proposed_.set(lane, arc);
    }
  }

  /// Keeps the trials that are sure, and returns those that need a look-up.
  LaneSet judge(int lanes, Trials& trials) {
    LaneSet unsure;
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordVec node = proposed_.node(lane);
      const WordMask drawn = trials.drawn.mask(lane);
      const WordMask refused = hn::And(drawn, hn::Eq(node, previous_.load(lane)));
      const WordMask doubted = hn::And(drawn, hn::Gt(chance(lane), arrival_.sure_up_to(lane)));
      trials.kept.add(hn::AndNot(hn::Or(refused, doubted), busy_.mask(lane)), lane);
      unsure.add(hn::AndNot(refused, doubted), lane);
      // NeighbourSet::home().
      WordVec hash = low_half(product(node, words(NeighbourSet::kFirstMix)));
      hash = product(hn::Xor(hash, hn::ShiftRight<15>(hash)), words(NeighbourSet::kSecondMix));
      bucket_.store(
          lane, hn::Add(first_bucket_.load(lane), high_half(product(hash, buckets_.load(lane)))));
    }
    return unsure;
  }

  /// Also writes each proposed node, which a later trial overwrites if this one fails.
  void read_rows() {
    const std::int64_t* offsets = args_.graph.offsets;
    for (const int lane : busy_) {
      const NodeId node = proposed_.node_of(lane);
      proposed_begin_[lane] = offsets[node];
      proposed_end_[lane] = offsets[node + 1];
    }
    for (const int lane : busy_) out_[lane][random_.high[lane] >> 32] = proposed_.node_of(lane);
  }

  void look_up(LaneSet unsure, LaneSet& kept) const {
    const NeighbourBucket* buckets = args_.graph.buckets;
    const bool wanted = BiasedWalker::favours_common(args_.graph);
    for (const int lane : unsure) {
      const NeighbourBucket& bucket = buckets[bucket_[lane]];
      const NodeId node = proposed_.node_of(lane);
      bool found = holds(bucket, node);
      if (bucket.full()) [[unlikely]] {
        found = neighbours_of(previous_row(lane)).contains(buckets, node);
      }
      kept.add_if(found == wanted, lane);
    }
  }

  /// BiasedWalker::follow() for the trials that are kept. Returns the lanes whose walks have ended.
  LaneSet advance(int lanes, LaneSet kept_lanes) {
    constexpr int kBucketShift = std::countr_zero(NeighbourSet::kEntriesPerBucket);
    LaneSet ended;
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      const WordMask kept = kept_lanes.mask(lane);
      const WordVec size = hn::Sub(proposed_end_.load(lane), proposed_begin_.load(lane));
      const WordVec trials = hn::IfThenZeroElse(
          hn::Eq(proposed_.sure_up_to(lane), words(0)),
          hn::Add(hn::Min(size, size_.load(lane)), words(BiasedWalker::kLeastTrials)));
      const WordVec counter = random_.high.load(lane);
      const WordVec column = hn::Add(high_half(counter), words(1));
      random_.high.store(lane, hn::IfThenElse(kept, hn::Or(hn::ShiftLeft<32>(column), trials),
                                              hn::Sub(counter, words(1))));
      ended.add(
          hn::And(kept, hn::Or(hn::Eq(column, words(args_.walks.cols)), hn::Eq(size, words(0)))),
          lane);

      previous_.store_if(kept, lane, arrival_.node(lane));
      first_bucket_.store_if(
          kept, lane,
          hn::Add(hn::ShiftRight<kBucketShift>(begin_.load(lane)), arrival_.node(lane)));
      buckets_.store_if(kept, lane,
                        hn::Add(hn::ShiftRight<kBucketShift>(size_.load(lane)), words(1)));
      arrival_.head.store_if(kept, lane, proposed_.head.load(lane));
      arrival_.tail.store_if(kept, lane, proposed_.tail.load(lane));
      begin_.store_if(kept, lane, proposed_begin_.load(lane));
      size_.store_if(kept, lane, size);
    }
    return ended;
  }

  // The walkers: the counters hold the column and the trials left.
  LaneRandom random_;
  LaneArcs arrival_;
  PerLane begin_ = {};
  PerLane size_ = {};
  PerLane previous_ = {};
  PerLane first_bucket_ = {};  ///< With buckets_, the previous node's NeighbourSet.
  PerLane buckets_ = {};
  std::array<NodeId*, kLanes> out_ = {};

  // What the passes of one round hand on.
  PerLane position_ = {};
  PerLane slot_ = {};
  PerLane entry_ = {};
  LaneArcs proposed_;
  PerLane proposed_begin_ = {};
  PerLane proposed_end_ = {};
  PerLane bucket_ = {};

  const WalkArgs args_;
  std::int64_t next_walk_;
  std::int64_t last_walk_;
  LaneSet busy_;
};

}  // namespace

void run_biased_lanes(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  BiasedLanes(args, first, last).run();
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(run_biased_lanes);

void walk_with_bias(const WalkArgs& args, std::int64_t first, std::int64_t last) {
  HWY_DYNAMIC_DISPATCH(run_biased_lanes)(args, first, last);
}

}  // namespace hopvec::kernels::cpu
#endif

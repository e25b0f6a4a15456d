// node2vec's step by rejection, after KnightKing (Yang et al., SOSP 2019). After t -> v, the step
// to x has weight w(v, x) times the factor of its kind: back, common or outward. With `low` and
// `high` the smaller and larger of the last two factors and W the weight of v's row, a trial
//   goes back to t,                                in proportion to w(v, t) * back;
//   draws x by weight and keeps it unless it is t, in proportion to W * low;
//   or keeps it only if its factor is `high`,      in proportion to W * (high - low).
// Only the last needs a look-up. Draws, and W, leave t out from the start if the graph is
// unweighted or t has most of the weight. The plan has worked out the shares for each Arc. Trials
// are independent, so giving up after a number of them for an exact step leaves the law unchanged.
#pragma once

#include <cstdint>

#include "kernels/common/exact_step.hpp"
#include "kernels/common/walk.hpp"

namespace hopvec::kernels {

inline constexpr std::uint32_t kChances = 1U << 31;
inline constexpr std::uint32_t kAlwaysSure = kChances - 1;

struct BiasedWalker {
  /// An exact step costs about this many trials, and one more for each entry of the shorter row.
  static constexpr std::uint32_t kLeastTrials = 16;

  WalkRow here;
  WalkRow previous;
  Arc arrival{kNoNode, -1, 0, kAlwaysSure, 0};  ///< The first step has no bias.
  std::uint32_t trials_left = 1;

  BiasedWalker() = default;
  HOPVEC_HOST_DEVICE explicit BiasedWalker(const WalkRow& start) : here(start) {}

  [[nodiscard]] HOPVEC_HOST_DEVICE bool goes_back(std::uint32_t word) const {
    return word >> 1 < arrival.return_below;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool needs_look_up(std::uint32_t word) const {
    return word >> 1 > arrival.sure_up_to;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE static bool favours_common(const WalkGraph& graph) {
    return graph.factors.common > graph.factors.outward;
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t unweighted_position(std::uint32_t high,
                                                                     std::uint32_t low) const {
    const std::uint32_t position = below(here.size - arrival.avoids_back, high, low);
    return position + (position >= static_cast<std::uint32_t>(arrival.back) ? 1 : 0);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE const AliasSlot* slots(const WalkGraph& graph) const {
    return (arrival.avoids_back != 0 ? graph.minor_slots : graph.slots) + here.begin;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t drawn_position(const WalkGraph& graph,
                                                                const RandomWords& random) const {
    if (graph.slots == nullptr) return unweighted_position(random.word[0], random.word[1]);
    return draw({slots(graph), static_cast<std::int32_t>(here.size)}, random);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t exact_position(const WalkGraph& graph,
                                                                const RandomWords& random) const {
    return ExactStep(graph, previous, here, arrival.back).draw(random);
  }

  HOPVEC_HOST_DEVICE void follow(const WalkGraph& graph, const Arc& arc) {
    previous = here;
    here = row_of(graph, arc.node);
    arrival = arc;
    const std::uint32_t shorter = here.size < previous.size ? here.size : previous.size;
    trials_left = arc.sure_up_to == 0 ? 0 : kLeastTrials + shorter;
  }

  /// Tries to move to the node for `column` of walk `number`.
  HOPVEC_HOST_DEVICE bool try_step(const WalkArgs& args, std::int64_t number,
                                   std::uint32_t column) {
    const WalkGraph& graph = args.graph;
    const RandomWords random = philox(args.step_key, number, trial_counter(column, trials_left));
    const bool exact = trials_left == 0;
    const bool drawn = !exact && !goes_back(random.word[3]);
    std::uint32_t position = arrival.back;
    if (exact) position = exact_position(graph, random);
    if (drawn) position = drawn_position(graph, random);
    const Arc arc = graph.arcs[here.begin + position];
    if (drawn && !keeps(graph, arc.node, random.word[3])) {
      --trials_left;
      return false;
    }
    follow(graph, arc);
    return true;
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE bool keeps(const WalkGraph& graph, NodeId drawn,
                                              std::uint32_t word) const {
    if (drawn == previous.node) return false;
    return !needs_look_up(word) ||
           neighbours_of(previous).contains(graph.buckets, drawn) == favours_common(graph);
  }
};

}  // namespace hopvec::kernels

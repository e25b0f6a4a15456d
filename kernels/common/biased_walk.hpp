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
  Arc arrival;
  std::uint32_t trials_left = 1;

  /// The first step has no bias.
  HOPVEC_HOST_DEVICE explicit BiasedWalker(const WalkRow& start)
      : here(start), arrival{start.node, -1, 0, kAlwaysSure, 0} {}

  [[nodiscard]] HOPVEC_HOST_DEVICE static bool favours_common(const WalkGraph& graph) {
    return graph.factors.common > graph.factors.outward;
  }

  /// Tries to move to the node for `column` of walk `number`.
  HOPVEC_HOST_DEVICE bool try_step(const WalkArgs& args, std::int64_t number,
                                   std::uint32_t column) {
    const WalkGraph& graph = args.graph;
    const RandomWords random = philox(args.step_key, number, trial_counter(column, trials_left));
    const std::uint32_t chance = random.word[3] >> 1;
    const bool exact = trials_left == 0;
    const bool drawn = !exact && chance >= arrival.return_below;
    std::uint32_t position = arrival.back;
    if (exact) position = ExactStep(graph, previous, here, arrival.back).draw(random);
    if (drawn) position = drawn_position(graph, random);
    const Arc arc = graph.arcs[here.begin + position];
    if (drawn && !keeps(graph, arc.node, chance)) {
      --trials_left;
      return false;
    }
    follow(graph, arc);
    return true;
  }

 private:
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t drawn_position(const WalkGraph& graph,
                                                                const RandomWords& random) const {
    if (graph.slots != nullptr) {
      const std::int64_t table = here.begin + (arrival.avoids_back != 0 ? graph.minor_slots_at : 0);
      return draw({graph.slots + table, static_cast<std::int32_t>(here.size)}, random);
    }
    const std::uint32_t position =
        below(here.size - arrival.avoids_back, random.word[0], random.word[1]);
    return position < static_cast<std::uint32_t>(arrival.back) ? position : position + 1;
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE bool keeps(const WalkGraph& graph, NodeId drawn,
                                              std::uint32_t chance) const {
    if (drawn == previous.node) return false;
    return chance <= arrival.sure_up_to ||
           neighbours_of(previous).contains(graph.buckets, drawn) == favours_common(graph);
  }

  HOPVEC_HOST_DEVICE void follow(const WalkGraph& graph, const Arc& arc) {
    previous = here;
    here = row_of(graph, arc.node);
    arrival = arc;
    const std::uint32_t shorter = here.size < previous.size ? here.size : previous.size;
    trials_left = arc.sure_up_to == 0 ? 0 : kLeastTrials + shorter;
  }
};

}  // namespace hopvec::kernels

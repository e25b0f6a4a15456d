// Random walks: the tables that they read, and the first-order step. Every back end makes the same
// integer decisions from the same random words, so a seed gives the same walks on all of them.
#pragma once

#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/neighbour_set.hpp"
#include "kernels/common/permutation.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec::kernels {

/// An entry t -> v of a second-order plan, with what the step after it needs. A chance of 31 random
/// bits decides what a trial of that step does; see biased_walk.hpp.
struct alignas(16) Arc {
  NodeId node;                    ///< v.
  std::int32_t back;              ///< The position of t in v's row, or -1.
  std::uint32_t return_below;     ///< A chance below this goes back to t.
  std::uint32_t sure_up_to : 31;  ///< Another up to this needs no look-up. 0: make no trials.
  std::uint32_t avoids_back : 1;  ///< Draws from v's row leave t out.
};

/// What the weight of a step is multiplied by.
struct StepFactors {
  double back = 1;     ///< To the previous node.
  double common = 1;   ///< To a node that the previous one also leads to.
  double outward = 1;  ///< To any other.
};

/// Rows are sorted, and hold neither repeats nor weights of 0.
struct WalkGraph {
  NodeId nodes = 0;
  bool second_order = false;
  const std::int64_t* offsets = nullptr;
  const NodeId* targets = nullptr;   ///< First order only.
  const AliasSlot* slots = nullptr;  ///< An alias table for each row; null if unweighted.

  // Second order only.
  const Arc* arcs = nullptr;
  /// Where in `slots` a second table for each row starts. If one entry outweighs all the others
  /// together, it draws from those.
  std::int64_t minor_slots_at = 0;
  const NeighbourBucket* buckets = nullptr;  ///< Null if common and outward steps are alike.
  /// Each row's running total of whole-number weights, below 2^63; null if unweighted.
  const std::uint64_t* running_weights = nullptr;
  StepFactors factors = {};
};

struct WalkArgs {
  WalkGraph graph;
  MatrixView<NodeId> walks;
  const NodeId* starts = nullptr;  ///< Null for shuffled runs over all nodes.
  std::int64_t first_walk = 0;
  std::uint64_t start_key = 0;
  std::uint64_t step_key = 0;
};

/// A node and its entries. kNoNode has none.
struct WalkRow {
  std::int64_t begin = 0;
  std::uint32_t size = 0;
  NodeId node = kNoNode;
};

HOPVEC_HOST_DEVICE WalkRow row_of(const WalkGraph& graph, NodeId node) {
  const std::int64_t begin = graph.offsets[node];
  return {begin, static_cast<std::uint32_t>(graph.offsets[node + 1] - begin), node};
}

HOPVEC_HOST_DEVICE WalkRow row_or_none(const WalkGraph& graph, NodeId node) {
  return node == kNoNode ? WalkRow{} : row_of(graph, node);
}

HOPVEC_HOST_DEVICE NodeId start_node(const WalkArgs& args, std::int64_t walk) {
  const NodeId nodes = args.graph.nodes;
  if (args.starts != nullptr)
    return in_range(args.starts[walk], nodes) ? args.starts[walk] : kNoNode;
  const std::int64_t number = args.first_walk + walk;
  const Permutation order(nodes, philox(args.start_key, number / nodes, 0));
  return static_cast<NodeId>(order(static_cast<std::uint32_t>(number % nodes)));
}

HOPVEC_HOST_DEVICE WalkRow start_row(const WalkArgs& args, std::int64_t walk) {
  return row_or_none(args.graph, start_node(args, walk));
}

/// The high half of the Philox counter; the low half is the walk's number.
HOPVEC_HOST_DEVICE std::uint64_t trial_counter(std::uint32_t column, std::uint32_t trial) {
  return std::uint64_t{column} << 32 | trial;
}

/// A walk whose steps depend only on the node that it is at.
struct PlainWalker {
  WalkRow here;

  HOPVEC_HOST_DEVICE explicit PlainWalker(const WalkRow& start) : here(start) {}

  /// Tries to move to the node for `column` of walk `number`, and here never fails.
  HOPVEC_HOST_DEVICE bool try_step(const WalkArgs& args, std::int64_t number,
                                   std::uint32_t column) {
    const WalkGraph& graph = args.graph;
    const RandomWords random = philox(args.step_key, number, trial_counter(column, 0));
    const std::uint32_t position =
        graph.slots == nullptr
            ? below(here.size, random.word[0], random.word[1])
            : draw({graph.slots + here.begin, static_cast<std::int32_t>(here.size)}, random);
    here = row_of(graph, graph.targets[here.begin + position]);
    return true;
  }
};

/// Writes columns [first, last) of a walk to out[0, last - first). A walker that has written the
/// columns before `first` carries on. Failed trials share the one loop with steps, so that the
/// lanes of a warp do not wait for each other at every step.
template <typename Walker>
HOPVEC_HOST_DEVICE void walk_columns(const WalkArgs& args, std::int64_t walk, Walker& walker,
                                     std::uint32_t first, std::uint32_t last, NodeId* out) {
  std::uint32_t column = first;
  if (column == 0) out[column++] = walker.here.node;
  while (column < last && walker.here.size != 0) {
    if (walker.try_step(args, args.first_walk + walk, column)) {
      out[column++ - first] = walker.here.node;
    }
  }
  for (; column < last; ++column) out[column - first] = kNoNode;
}

struct WindowPairsArgs {
  MatrixView<const NodeId> walks;
  int window = 0;
  NodeId* sources = nullptr;
  NodeId* targets = nullptr;
};

/// Writes pair number `slot`, of the 2 * window that belong to one position of one walk.
HOPVEC_HOST_DEVICE void write_window_pair(const WindowPairsArgs& args, std::int64_t walk,
                                          std::int64_t column, std::int64_t slot) {
  const NodeId* nodes = args.walks.row(walk);
  const std::int64_t other = column + slot - args.window + (slot < args.window ? 0 : 1);
  const NodeId source = nodes[column];
  const NodeId target = in_range(other, args.walks.cols) ? nodes[other] : kNoNode;
  const bool paired = source >= 0 && target >= 0;
  const std::int64_t pair = (walk * args.walks.cols + column) * 2 * args.window + slot;
  args.sources[pair] = paired ? source : kNoNode;
  args.targets[pair] = paired ? target : kNoNode;
}

HOPVEC_HOST_DEVICE void write_window_pairs(const WindowPairsArgs& args, std::int64_t walk) {
  for (std::int64_t column = 0; column < args.walks.cols; ++column) {
    for (std::int64_t slot = 0; slot < std::int64_t{2} * args.window; ++slot) {
      write_window_pair(args, walk, column, slot);
    }
  }
}

}  // namespace hopvec::kernels

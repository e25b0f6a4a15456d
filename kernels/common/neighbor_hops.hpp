// The steps of one hop of a NeighborSampler. Each node of the frontier draws its edges, and then a
// stable sort of the known nodes and the drawn ones finds where each was first met.
#pragma once

#include <cstdint>

#include "kernels/common/edge_values.hpp"
#include "kernels/common/sample_neighbors.hpp"

namespace hopvec::kernels {

/// Makes each weight a whole number, of at least 1, so that draws are exact and the same on every
/// back end. A row adds up to about 2^62.
struct WeighNeighbors {
  Entries entries;
  const float* weights;
  const double* totals;
  std::uint64_t* whole;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    const double total = totals[entries.cut.first_piece(row)];
    const auto share =
        static_cast<std::uint64_t>(total == 0 ? 0 : weights[entries.edge(entry)] / total * 0x1p62);
    whole[entry] = share > 0 ? share : 1;
  }
};

struct CheckSeeds {
  std::int64_t items;
  const NodeId* seeds;
  std::int64_t nodes;
  FirstPlace* bad;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto atomics) const {
    if (!in_range(seeds[item], nodes)) bad->note(item, atomics);
  }
};

/// The nodes that the hop before added. An item of its steps is one of them.
struct Frontier {
  Entries graph;
  const std::uint64_t* running = nullptr;  ///< Optional: sums of the whole weights.
  const NodeId* nodes = nullptr;
  std::int64_t first = 0;  ///< The place of nodes[0] in the sample.
  int fanout = 0;
  bool replace = false;
  std::uint64_t key = 0;
  Step step;

  [[nodiscard]] HOPVEC_HOST_DEVICE bool takes_all(std::int64_t degree) const {
    return fanout < 0 || degree == 0 || (!replace && degree <= fanout);
  }
};

/// ends[item] is how many edges it draws, until the ends are added up.
struct CountDraws {
  std::int64_t items;
  Frontier frontier;
  std::uint64_t* ends;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const std::int64_t degree = frontier.graph.length(frontier.nodes[item]);
    ends[item] = frontier.takes_all(degree) ? degree : frontier.fanout;
  }
};

/// Writes where in its row each draw is, unless the node takes all its edges.
struct ChooseDraws {
  std::int64_t items;
  Frontier frontier;
  const std::int64_t* offsets;
  std::int32_t* positions;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const NodeId node = frontier.nodes[item];
    const auto degree = static_cast<std::int32_t>(frontier.graph.length(node));
    if (frontier.takes_all(degree)) return;
    std::int32_t* const own = positions + offsets[item];
    const auto place = static_cast<NodeId>(frontier.first + item);
    if (frontier.running == nullptr && !frontier.replace) {
      return choose_positions(frontier.key, frontier.step, place, degree, frontier.fanout, own);
    }
    const std::int64_t first = frontier.graph.cut.offsets[node];
    std::uint64_t left = before(first, degree);
    for (int i = 0; i < frontier.fanout; ++i) {
      const RandomWords random = philox(frontier.key, static_cast<std::uint64_t>(place) << 32 | i,
                                        step_number(frontier.step));
      const std::uint64_t bits = std::uint64_t{random.word[0]} << 32 | random.word[1];
      auto point = static_cast<std::uint64_t>(static_cast<__uint128_t>(bits) * left >> 64);
      // Those that are taken are kept in order, and the point steps over their weights.
      int rank = frontier.replace ? i : 0;
      for (; rank < i && before(first, own[rank]) <= point; ++rank)
        point += weight(first, own[rank]);
      for (int later = i; later > rank; --later) own[later] = own[later - 1];
      own[rank] = static_cast<std::int32_t>(
          first_position(degree, [&](std::uint32_t at) { return before(first, at + 1) > point; }));
      if (!frontier.replace) left -= weight(first, own[rank]);
    }
  }

 private:
  /// The weight of the row's first `count` entries.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t before(std::int64_t first,
                                                        std::int64_t count) const {
    if (frontier.running == nullptr) return count;
    return sum_before(frontier.running, first + count) - sum_before(frontier.running, first);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t weight(std::int64_t first, std::int64_t at) const {
    return before(first + at, 1);
  }
};

/// A hop's part of the sample's edges.
struct DrawnEdges {
  NodeId* sources = nullptr;  ///< First positions, then nodes of the graph, and in the end places.
  NodeId* targets = nullptr;
  std::int64_t* edges = nullptr;
};

struct LookUpDraws {
  Frontier frontier;
  const std::int64_t* offsets;
  DrawnEdges drawn;

  HOPVEC_HOST_DEVICE void operator()(NodeId item, std::int64_t draw) const {
    const NodeId node = frontier.nodes[item];
    const bool all = frontier.takes_all(frontier.graph.length(node));
    const std::int64_t entry =
        frontier.graph.cut.offsets[node] + (all ? draw - offsets[item] : drawn.sources[draw]);
    drawn.sources[draw] = frontier.graph.indices[entry];
    drawn.targets[draw] = static_cast<NodeId>(frontier.first + item);
    drawn.edges[draw] = frontier.graph.edge(entry);
  }
};

/// The known nodes and then the drawn ones, in the order of their nodes, seeds and places.
struct Meetings {
  std::int64_t known = 0;
  NodeId* nodes = nullptr;
  NodeId* seeds = nullptr;  ///< Null unless the sample is disjoint.
  DrawnEdges drawn;
  std::uint32_t* sorted_keys = nullptr;
  std::uint32_t* sorted_places = nullptr;
  std::uint64_t* firsts = nullptr;  ///< For each draw: whether it is new, and then running sums.

  [[nodiscard]] HOPVEC_HOST_DEVICE NodeId seed_at(std::int64_t place) const {
    return seeds == nullptr ? 0 : seeds[place < known ? place : drawn.targets[place - known]];
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool same(std::int64_t a, std::int64_t b) const {
    return sorted_keys[a] == sorted_keys[b] &&
           seed_at(sorted_places[a]) == seed_at(sorted_places[b]);
  }
};

/// For a sort by seed, or by node. A sort by node follows one by seed if the sample is disjoint.
struct ListMeetings {
  std::int64_t items;
  Meetings of;
  bool by_seed;
  std::uint32_t* keys;
  std::uint32_t* places;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const std::int64_t place = by_seed || of.seeds == nullptr ? item : of.sorted_places[item];
    places[item] = static_cast<std::uint32_t>(place);
    if (by_seed) {
      keys[item] = of.seed_at(place);
    } else {
      keys[item] = place < of.known ? of.nodes[place] : of.drawn.sources[place - of.known];
    }
  }
};

struct MarkFirstMeetings {
  std::int64_t items;
  Meetings of;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const std::int64_t draw = of.sorted_places[item] - of.known;
    if (draw >= 0) of.firsts[draw] = item == 0 || !of.same(item - 1, item) ? 1 : 0;
  }
};

/// Gives each draw its node's place, and lists the new nodes.
struct NumberMeetings {
  std::int64_t items;
  Meetings of;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const std::int64_t own = of.sorted_places[item];
    if (own < of.known) return;
    std::int64_t reach = 1;  // Most nodes are met once or twice, so the search starts nearby.
    while (reach <= item && of.same(item - reach, item)) reach *= 2;
    const std::int64_t low = reach > item ? 0 : item - reach + 1;
    const std::int64_t earliest =
        low + first_position(static_cast<std::uint32_t>(item - low),
                             [&](std::uint32_t at) { return of.same(low + at, item); });
    std::int64_t place = of.sorted_places[earliest];
    if (place >= of.known) place = of.known + sum_before(of.firsts, place - of.known);
    of.drawn.sources[own - of.known] = static_cast<NodeId>(place);
    if (earliest != item) return;
    of.nodes[place] = static_cast<NodeId>(of.sorted_keys[item]);
    if (of.seeds != nullptr) of.seeds[place] = of.seed_at(own);
  }
};

/// An item is one of the offsets of rows whose entries are in order.
struct FindOffsets {
  std::int64_t items;
  Span<const NodeId> rows;
  std::int64_t* offsets;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const auto reached = [&](std::uint32_t entry) { return rows.data[entry] >= row; };
    const auto entries = static_cast<std::uint32_t>(rows.size);
    offsets[row] = entries > 0 && reached(entries - 1) ? first_position(entries, reached) : entries;
  }
};

}  // namespace hopvec::kernels

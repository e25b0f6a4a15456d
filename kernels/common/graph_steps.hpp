// From edges in any order to sorted rows without repeats.
#pragma once

#include <cstdint>

#include "kernels/common/topology.hpp"

namespace hopvec::kernels {

/// It starts as zero.
struct GraphFindings {
  FirstPlace bad_edge;
  std::uint64_t self_loops;
};

/// The items past the edges are the same edges, reversed.
struct ListArcs {
  std::int64_t items;
  std::int64_t edges;
  std::int64_t nodes;
  AnyIndices sources;
  AnyIndices targets;
  std::uint32_t* from;
  std::uint32_t* to;
  GraphFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t arc, auto atomics) const {
    const bool reversed = arc >= edges;
    const std::int64_t edge = reversed ? arc - edges : arc;
    const std::int64_t source = sources[edge];
    const std::int64_t target = targets[edge];
    const bool sound = source >= 0 && source < nodes && target >= 0 && target < nodes;
    if (!sound) findings->bad_edge.note(edge, atomics);
    (reversed ? to : from)[arc] = sound ? static_cast<std::uint32_t>(source) : 0;
    (reversed ? from : to)[arc] = sound ? static_cast<std::uint32_t>(target) : 0;
  }
};

/// After the sort, by `to` and then by `from`.
struct MarkNewArcs {
  std::int64_t items;
  const std::uint32_t* from;
  const std::uint32_t* to;
  std::uint64_t* is_new;
  GraphFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t arc, auto atomics) const {
    const bool fresh = arc == 0 || from[arc] != from[arc - 1] || to[arc] != to[arc - 1];
    is_new[arc] = fresh ? 1 : 0;
    if (fresh && from[arc] == to[arc]) atomics.add(&findings->self_loops, 1);
  }
};

/// An item is both an arc and an offset, as far as there are any.
struct WriteNewArcs {
  std::int64_t items;
  std::int64_t arcs;
  std::int64_t nodes;
  const std::uint32_t* from;
  const std::uint32_t* to;
  const std::uint64_t* new_before;  ///< arcs + 1.
  std::int64_t* offsets;
  NodeId* indices;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    if (item < arcs && new_before[item + 1] != new_before[item]) {
      indices[new_before[item]] = static_cast<NodeId>(from[item]);
    }
    if (item > nodes) return;
    const auto reaches_row = [&](std::uint32_t arc) { return to[arc] >= item; };
    offsets[item] = static_cast<std::int64_t>(
        new_before[first_position(static_cast<std::uint32_t>(arcs), reaches_row)]);
  }
};

}  // namespace hopvec::kernels

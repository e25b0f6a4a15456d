// Going through the entries in order asks each row about its nodes in ascending order, so a cursor
// for each row takes the place of a search. A thread owns a range of rows, and picks out the
// entries that lead to them.
#include "kernels/cpu/link_arcs.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace hopvec::kernels {
namespace {

struct Edge {
  std::int64_t entry;
  NodeId from;
  NodeId to;
};

void link_batch(const LinkArcs step, std::span<const Edge> edges) {
  constexpr std::size_t kAhead = 16;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    __builtin_prefetch(step.cursors + edges[std::min(i + 2 * kAhead, edges.size() - 1)].to);
    const RowCursor& soon = step.cursors[edges[std::min(i + kAhead, edges.size() - 1)].to];
    __builtin_prefetch(step.nodes + soon.begin + soon.passed);
    const auto [entry, from, to] = edges[i];
    auto& [begin, passed, size] = step.cursors[to];
    while (passed < size && step.nodes[begin + passed] < from) ++passed;
    const bool two_way = passed < size && step.nodes[begin + passed] == from;
    step.arcs[entry] = {to, two_way ? passed++ : -1, 0, 0, 0};
  }
}

void link_into(const LinkArcs step, NodeId first, NodeId last) {
  const std::int64_t* offsets = step.cut.offsets;
  for (NodeId row = first; row < last; ++row) {
    step.cursors[row] = {offsets[row], 0,
                         static_cast<std::int32_t>(offsets[row + 1] - offsets[row])};
  }
  constexpr std::size_t kBatchEdges = 1024;
  std::array<Edge, kBatchEdges> batch;
  std::size_t count = 0;
  const auto owned = static_cast<std::uint32_t>(last - first);
  for (NodeId row = 0; row < step.cut.rows; ++row) {
    for (std::int64_t entry = offsets[row], end = offsets[row + 1]; entry < end; ++entry) {
      const NodeId to = step.nodes[entry];
      batch[count] = {entry, row, to};
      count += static_cast<std::uint32_t>(to - first) < owned ? 1 : 0;
      if (count < kBatchEdges) continue;
      link_batch(step, batch);
      count = 0;
    }
  }
  link_batch(step, std::span(batch).first(count));
}

}  // namespace

void link_arcs(const LinkArcs& step, int threads) {
  // Each range costs a pass over all the entries, and with more those would take most of the time.
  constexpr std::int64_t kMostRanges = 32;
  constexpr std::int64_t kLeastRangeEntries = 1 << 15;
  const CutRows& cut = step.cut;
  const auto ranges = static_cast<int>(
      std::min<std::int64_t>({threads, kMostRanges, cut.entries / kLeastRangeEntries}));
  if (ranges <= 1) return link_into(step, 0, static_cast<NodeId>(cut.rows));
  const auto start = [&](int range) { return cut.row_with(cut.pieces() * range / ranges); };
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int range = 0; range < ranges; ++range) link_into(step, start(range), start(range + 1));
}

}  // namespace hopvec::kernels

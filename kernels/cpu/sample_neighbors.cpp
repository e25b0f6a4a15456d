// Threads take blocks of nodes. A node's offsets, then its entries, are prefetched some nodes
// ahead, because in a large graph both miss the cache. Deterministic.
#include "kernels/common/sample_neighbors.hpp"

#include <algorithm>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

namespace hopvec::kernels {
namespace {

// An index that is always safe to look up, for a row that may be past the end or hold no node.
std::int64_t node_near(const SampleNeighborsArgs& args, std::int64_t row) {
  const NodeId node = args.nodes.data[std::min(row, args.nodes.size - 1)];
  return in_range(node, args.csr.rows) ? node : 0;
}

}  // namespace

void CpuBackend::sample_neighbors(const SampleNeighborsArgs& args) {
  constexpr std::int64_t kCostOfSlot = 16;
  constexpr std::int64_t kAhead = 4;
  constexpr std::int64_t kIndicesInLine = 16;
  constexpr std::int64_t kPrefetched = 4 * kIndicesInLine;
  static_assert(kPrefetched <= kIndexPadding);
  Blocks(args.nodes.size, kCostOfSlot * args.fanout).for_each(threads_, [&](Block rows) {
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      __builtin_prefetch(args.csr.offsets + node_near(args, row + 2 * kAhead));
      const NodeId* soon = args.csr.indices + args.csr.offsets[node_near(args, row + kAhead)];
      for (std::int64_t i = 0; i < kPrefetched; i += kIndicesInLine) __builtin_prefetch(soon + i);
      sample_row(args, row);
    }
  });
}

}  // namespace hopvec::kernels

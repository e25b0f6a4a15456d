// The walk that one would write first: a thread for each walk, which stores each node as it goes,
// and samples node2vec's bias by rejection under the largest weight.
#pragma once

#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::bench {

struct PlainWalkArgs {
  CsrView graph;  ///< On the device, with sorted rows.
  MatrixView<NodeId> walks;
  float return_weight = 1;
  float outward_weight = 1;
};

HOPVEC_HOST_DEVICE bool has_edge(const CsrView& graph, NodeId from, NodeId to) {
  std::int64_t low = graph.offsets[from];
  std::int64_t high = graph.offsets[from + 1];
  while (low < high) {
    const std::int64_t middle = (low + high) / 2;
    if (graph.indices[middle] == to) return true;
    if (graph.indices[middle] < to) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

HOPVEC_HOST_DEVICE float plain_weight(const PlainWalkArgs& args, NodeId previous, NodeId next) {
  if (next == previous) return args.return_weight;
  return args.outward_weight == 1 || has_edge(args.graph, previous, next) ? 1 : args.outward_weight;
}

HOPVEC_HOST_DEVICE void plain_walk(const PlainWalkArgs& args, std::int64_t walk) {
  const float largest = fmaxf(1, fmaxf(args.return_weight, args.outward_weight));
  NodeId* nodes = args.walks.row(walk);
  NodeId previous = kNoNode;
  auto current = static_cast<NodeId>(walk % args.graph.rows);
  std::uint64_t draws = 0;
  for (std::int64_t position = 0; position < args.walks.cols; ++position) {
    nodes[position] = current;
    if (current == kNoNode || position + 1 == args.walks.cols) continue;
    const std::int64_t first = args.graph.offsets[current];
    const auto degree = static_cast<std::uint32_t>(args.graph.offsets[current + 1] - first);
    NodeId next = kNoNode;
    for (bool accepted = degree == 0; !accepted;) {
      const kernels::RandomWords random = kernels::philox(0, walk, draws++);
      next = args.graph.indices[first + kernels::below(degree, random.word[0], random.word[1])];
      accepted = previous == kNoNode ||
                 kernels::unit_float(random.word[2]) * largest < plain_weight(args, previous, next);
    }
    previous = current;
    current = next;
  }
}

/// Queues the walks on a cudaStream_t.
void launch_plain_walks(const PlainWalkArgs& args, void* stream);

}  // namespace hopvec::bench

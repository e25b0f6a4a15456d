// Draws up to `fanout` of each listed node's entries, uniformly and without replacement, and weighs
// them so that their sum is an unbiased estimate of the whole row's sum or mean. A draw depends on
// the node and the step, so a node that is listed twice gets one sample, on every back end.
#pragma once

#include <cstdint>

#include "hopvec/ops/step.hpp"
#include "kernels/common/aggregate.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::kernels {

/// Each node has `fanout` slots in `neighbors`, `columns` and `weights`.
struct SampleNeighborsArgs {
  CsrView csr;
  Reduction reduction = Reduction::Sum;
  Span<const NodeId> nodes;  ///< One out of range has no entries.
  int fanout = 0;
  NodeId* neighbors = nullptr;  ///< Optional. kNoNode in a spare slot.
  /// What each slot reads: its place in `nodes` followed by `neighbors`, or without those, a node.
  NodeId* columns = nullptr;
  float* weights = nullptr;
  NodeId* present = nullptr;  ///< Optional: i where nodes[i] is in range, and otherwise kNoNode.
  std::uint64_t key = 0;
  Step step;
};

/// Floyd's algorithm: every set of `count` positions below `degree` is as likely as any other.
HOPVEC_HOST_DEVICE void choose_positions(std::uint64_t key, const Step& given_step, NodeId item,
                                         std::int32_t degree, int count, std::int32_t* positions) {
  if (count == degree) {
    for (int i = 0; i < count; ++i) positions[i] = i;
    return;
  }
  const std::uint64_t step = step_number(given_step);
  RandomWords random{};
  for (int i = 0; i < count; ++i) {
    if (i % 2 == 0) {
      random = philox(key, static_cast<std::uint64_t>(item) << 32 | i, step);
    } else {
      random = {{random.word[2], random.word[3], 0, 0}};
    }
    const std::int32_t last = degree - count + i;
    const auto drawn = static_cast<std::int32_t>(below(last + 1, random.word[0], random.word[1]));
    bool taken = false;
    for (int j = 0; j < i; ++j) taken |= positions[j] == drawn;
    positions[i] = taken ? last : drawn;
  }
}

HOPVEC_HOST_DEVICE float sample_scale(Reduction reduction, std::int32_t degree, int count) {
  if (reduction == Reduction::Max || count == 0) return 1;
  return static_cast<float>(reduction == Reduction::Sum ? degree : 1) / static_cast<float>(count);
}

/// A spare slot reads what the row's first does. It adds 0 to a finite sum, and never beats a
/// maximum.
HOPVEC_HOST_DEVICE void fill_spare_slots(const SampleNeighborsArgs& args, std::int64_t first_slot,
                                         int count) {
  const NodeId column = count > 0 ? args.columns[first_slot] : 0;
  const float weight = count > 0 && args.reduction == Reduction::Max ? args.weights[first_slot] : 0;
  for (std::int64_t slot = first_slot + count; slot < first_slot + args.fanout; ++slot) {
    args.columns[slot] = column;
    args.weights[slot] = weight;
    if (args.neighbors != nullptr) args.neighbors[slot] = kNoNode;
  }
}

HOPVEC_HOST_DEVICE void sample_row(const SampleNeighborsArgs& args, std::int64_t row) {
  const CsrView& csr = args.csr;
  const NodeId node = args.nodes.data[row];
  const bool real = in_range(node, csr.rows);
  const std::int64_t first_entry = real ? csr.offsets[node] : 0;
  const auto degree = static_cast<std::int32_t>(real ? csr.offsets[node + 1] - first_entry : 0);
  const int count = degree < args.fanout ? degree : args.fanout;
  const std::int64_t first_slot = row * args.fanout;
  if (args.present != nullptr) args.present[row] = real ? static_cast<NodeId>(row) : kNoNode;

  // The columns hold the positions until each has been looked up.
  choose_positions(args.key, args.step, node, degree, count, args.columns + first_slot);
  const float scale = sample_scale(args.reduction, degree, count);
  for (std::int64_t slot = first_slot; slot < first_slot + count; ++slot) {
    const std::int64_t entry = first_entry + args.columns[slot];
    const NodeId neighbor = csr.indices[entry];
    args.weights[slot] = csr.weights == nullptr ? scale : scale * csr.weights[entry];
    if (args.neighbors == nullptr) {
      args.columns[slot] = neighbor;
    } else {
      args.neighbors[slot] = neighbor;
      args.columns[slot] = static_cast<NodeId>(args.nodes.size + slot);
    }
  }
  fill_spare_slots(args, first_slot, count);
}

}  // namespace hopvec::kernels

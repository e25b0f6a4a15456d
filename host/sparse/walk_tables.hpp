// Builds, on the context's device, the tables that kernels::WalkGraph points to.
#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/sparse/walkable_rows.hpp"
#include "kernels/common/walk.hpp"

namespace hopvec {

/// A table that the rows or the bias do not need is empty.
struct WalkPlan::Data {
  Buffer<std::int64_t> offsets;
  Buffer<NodeId> targets;
  Buffer<kernels::AliasSlot> slots;
  Buffer<kernels::Arc> arcs;
  Buffer<kernels::NeighbourBucket> buckets;
  Buffer<std::uint64_t> running_weights;
  kernels::WalkGraph graph;  ///< Points into the buffers.
};

/// How errors name the rows of a plan.
inline constexpr const char* kWalkedGraph = "WalkPlan: the graph";

/// As WalkPlan's constructor. The rows' own buffers become the plan's, or are freed early.
WalkPlan make_walk_plan(Context& context, DeviceCsr rows, WalkBias bias);

/// Upper bounds, for the rows of a Graph.
struct WalkPlanBytes {
  double kept;
  double peak;  ///< While it is built, with `kept`.
};

WalkPlanBytes walk_plan_bytes(const Graph& graph, WalkBias bias);

}  // namespace hopvec

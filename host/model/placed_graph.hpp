#pragma once

#include <cstdint>

#include "host/model/encoders.hpp"

namespace hopvec {

/// What an aggregation stack reads, with the features dense, in one context's memory.
struct PlacedGraph {
  Context context;
  AggregationPlan plan;
  StoredMatrix features;
};

PlacedGraph place_on_device(const NetworkSetup& setup);
/// Outside the device's limit. Throws OutOfMemory if the host has no room to infer in blocks.
PlacedGraph place_on_host(const NetworkSetup& setup);

/// Gives each row its own column, for a layer whose neighbours the host has aggregated.
AggregationPlan identity_plan(Context& context, std::int64_t rows);

/// The exact result of the stack's first `layers` aggregating layers, for a graph on the host. Each
/// layer goes over every node in turn: the host aggregates a block of rows, and the device, which
/// holds no more than that block, does the rest. Attention cannot be split so, and the host
/// runs all of it. Only where runs_on_blocks().
HostMatrix<> infer_in_blocks(Context& context, const Architecture& architecture,
                             Parameters& parameters, PlacedGraph& graph, std::size_t layers,
                             std::int64_t block_rows);

}  // namespace hopvec

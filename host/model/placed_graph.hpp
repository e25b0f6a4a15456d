#pragma once

#include <cstdint>

#include "host/model/encoders.hpp"

namespace hopvec {

/// What an aggregation stack reads, with the features dense, in one context's memory.
struct PlacedGraph {
  Context context;
  AggregationPlan plan;
  StoredView features;
  std::shared_ptr<const void> memory;  ///< Of the features.
};

PlacedGraph place_on_device(const NetworkSetup& setup);
/// Outside the device's limit, and once for the ranks of a machine, which all call it. Throws
/// OutOfMemory if the host has no room to infer in blocks.
PlacedGraph place_on_host(const NetworkSetup& setup, Job& job);

/// Gives each row its own column, for a layer whose neighbours the host has aggregated.
AggregationPlan identity_plan(Context& context, std::int64_t rows);

/// The exact result of the stack's first `layers` aggregating layers, for a graph on the host. Each
/// layer goes over every node in turn: the host aggregates a block of rows, and the device, which
/// holds no more than that block, does the rest. Attention cannot be split so, and the host
/// runs all of it. Only where runs_on_blocks(). With `split`, each rank takes the
/// blocks of its own rows.
HostMatrix<> infer_in_blocks(Context& context, const Architecture& architecture,
                             Parameters& parameters, PlacedGraph& graph, std::size_t layers,
                             std::int64_t block_rows, const SplitRows* split = nullptr);

}  // namespace hopvec

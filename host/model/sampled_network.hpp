#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "host/model/encoders.hpp"
#include "host/ops/sampled_block.hpp"

namespace hopvec {

/// An aggregation stack on a graph that stays on the device, run in two ways over one set of
/// parameters: on a batch's sampled neighbourhoods to train, and on the whole graph to infer.
///
/// Each hop lists the nodes of the one before it and then their slots, with repeats kept. So every
/// size is known in advance, and no gradient needs a scatter.
class SampledNetwork {
 public:
  /// The setup's architecture, of an aggregation encoder, and its parameters must outlive it.
  /// `fanout` runs outwards from the batch. Throws Error if the encoder cannot be sampled with it.
  SampledNetwork(const NetworkSetup& setup, std::span<const int> fanout, std::int64_t batch_size);

  /// To be filled before forward(). kNoNode pads it.
  [[nodiscard]] Span<NodeId> batch() { return nodes_.view().subspan(0, present_.size()); }
  /// After forward(): i where the batch's element i is a node, and otherwise kNoNode.
  [[nodiscard]] Span<const NodeId> present() const { return present_.view(); }

  /// Samples, and returns a row for each node of the batch.
  MatrixView<const float> forward(const Pass& pass);
  /// What forward() runs, for the backward pass.
  [[nodiscard]] Network& sampled() { return *sampled_; }
  /// Takes each layer over every node and edge in turn. The first call allocates it.
  [[nodiscard]] Network& exact();

 private:
  Context context_;
  const Architecture& architecture_;
  Parameters& parameters_;
  AggregationPlan whole_;
  Matrix<> features_;
  std::vector<SampledBlock> hops_;
  Buffer<NodeId> nodes_;  ///< The rows of the outermost hop, which start with every other hop's.
  Buffer<NodeId> present_;
  Matrix<> own_features_;  ///< Of nodes_, unless the layers read only neighbours.
  std::unique_ptr<Network> sampled_;
  std::unique_ptr<Network> exact_;
};

}  // namespace hopvec

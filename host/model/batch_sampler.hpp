#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/model/placed_graph.hpp"
#include "host/sparse/sampled_block.hpp"

namespace hopvec {

/// Draws the neighbourhoods of a batch, in the context that holds the graph.
///
/// Each hop lists the nodes of the one before it and then their slots. While repeats are kept,
/// every size is known in advance, and no gradient needs a scatter.
class BatchSampler {
 public:
  /// `fanout` runs outwards from the batch. Without `reads_self`, layers read only neighbours.
  BatchSampler(PlacedGraph graph, std::span<const int> fanout, std::int64_t batch_size,
               bool reads_self);

  [[nodiscard]] PlacedGraph& graph() { return graph_; }
  /// To be filled before sample(). kNoNode pads it.
  [[nodiscard]] Span<NodeId> batch() { return nodes_.view().subspan(0, present_.size()); }
  /// After sample(): i where the batch's element i is a node, and otherwise kNoNode.
  [[nodiscard]] Span<const NodeId> present() const { return present_.view(); }
  /// Views what sample() writes.
  [[nodiscard]] ResidentInput input() const;

  /// For a graph on the host: the plans of input() after the first, as SampledBlock::mirror()
  /// gives.
  [[nodiscard]] std::vector<AggregationPlan> mirror_inner_plans(Context& context,
                                                                Shipment& shipment) const;

  /// For a graph on the host. From now on a neighbour is listed once, and the plans shrink to fit.
  void merge_repeats();

  void sample(std::uint64_t seed, const Step& step);

 private:
  PlacedGraph graph_;
  std::vector<SampledBlock> hops_;
  Buffer<NodeId> nodes_;  ///< The rows of the outermost hop, which start with every other hop's.
  Buffer<NodeId> present_;
  Matrix<> own_features_;  ///< Of nodes_.
  Buffer<NodeId> places_;  ///< Empty while repeats are kept.
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "host/model/placed_graph.hpp"
#include "host/sparse/sampled_block.hpp"

namespace hopvec {

/// The features of the nodes that most rows list, kept on the device. Their terms of the outermost
/// hop are added there, and the host reads only the others.
class HotRows {
 public:
  /// How many rows fit `bytes`, beside the hop's slots. None unless its terms add up.
  static std::int64_t fitting(const PlacedGraph& graph, const SampledBlock& hop, double bytes);
  /// The graph is on the host. The hop and the shipment must outlive it.
  HotRows(Context& context, const PlacedGraph& graph, SampledBlock& hop, Shipment& shipment,
          std::int64_t rows);

  /// After the hop is sampled, and before the host aggregates it.
  void take_terms() { hop_.divert(places_); }
  /// Once the shipment is delivered.
  void add_terms(Context& context, MatrixView<float> aggregated) const;

 private:
  SampledBlock& hop_;
  AggregationPlan plan_;
  std::vector<NodeId> places_;  ///< Each node's row of the cache, or kNoNode.
  StoredMatrix cache_;
};

}  // namespace hopvec

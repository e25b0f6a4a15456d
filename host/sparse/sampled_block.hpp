#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/step.hpp"
#include "host/runtime/shipment.hpp"

namespace hopvec {

inline constexpr int kMostFanout = 1000;

struct BlockShape {
  std::int64_t rows = 0;
  int fanout = 0;
  /// Its columns are then the whole matrix's, so that it reads features where they lie, and nothing
  /// is differentiated through it. Otherwise they are its rows' nodes, and then one for each slot.
  bool outermost = false;
};

/// One hop of a mini-batch: a rectangular plan in which each row has `fanout` slots. A GPU keeps
/// that structure, so that it can replay the step. The host may shrink it to each sample.
class SampledBlock {
 public:
  SampledBlock(Context& context, AggregationPlan whole, const BlockShape& shape);

  /// A view of the block's arrays, so it and its copies reduce the latest sample. For a sum or a
  /// mean, its expectation is what `whole` gives.
  [[nodiscard]] const AggregationPlan& plan() const { return plan_; }

  /// A plan like plan() in another context, to which `shipment` takes each sample, unmerged.
  [[nodiscard]] AggregationPlan mirror(Context& context, Shipment& shipment) const;

  /// For an outermost block of a sum, on the host. A plan in another context over `cached` rows, to
  /// which `shipment` takes the slots that divert() leaves to it.
  [[nodiscard]] AggregationPlan cache_plan(Context& context, Shipment& shipment,
                                           std::int64_t cached);
  /// After sample(). Hands each slot whose node has a place in the cache to that plan. This one
  /// then reads, with the weight 0, a row that it has just read.
  void divert(std::span<const NodeId> places);

  /// On the host: the next sample is of this many nodes, up to the shape's rows.
  void resize(std::int64_t rows);

  /// Draws each node's neighbours uniformly, without replacement; a node out of range has none.
  /// `neighbors` (rows * fanout, empty if outermost) receives them, with kNoNode in spare slots.
  /// `present` (rows) is optional and receives i where nodes[i] is in range, and otherwise kNoNode.
  /// The result is identical on every back end.
  void sample(Context& context, Span<const NodeId> nodes, Span<NodeId> neighbors,
              const RandomKey& key, Span<NodeId> present = {});

  /// On the host, after resize() and sample(), unless it is outermost. `reached` holds the nodes
  /// and then the neighbours. Drops the spare slots and the neighbours that it lists earlier, from
  /// the plan's columns too. `places` has kNoNode for each node of the graph, before and after.
  void merge_repeats(Span<NodeId> reached, Span<NodeId> places);

 private:
  struct Arrays;

  AggregationPlan whole_;
  BlockShape shape_;
  std::shared_ptr<Arrays> arrays_;
  AggregationPlan plan_;
  std::vector<NodeId> cached_columns_;
  std::vector<float> cached_weights_;
};

}  // namespace hopvec

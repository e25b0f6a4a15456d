#include "host/sparse/sampled_block.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/runtime/pieces.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/sample_neighbors.hpp"

namespace hopvec {
namespace {

static_assert(kMostFanout <= kCpuChunkLength, "a block that is resized must have no hubs");

constexpr TopologyOptions kKept{.reused = true};

ScheduledRows lay_out_slots(Context& context, std::int64_t whole_cols, const BlockShape& shape) {
  const OpCall call(context, "SampledBlock");
  call.require(shape.fanout >= 1 && shape.fanout <= kMostFanout,
               "the fan-out must be from 1 to {}, not {}", kMostFanout, shape.fanout);
  call.require(
      shape.rows >= 1 && shape.rows <= std::numeric_limits<NodeId>::max() / (shape.fanout + 1),
      "{} rows of {} slots are not from 1 to 2^31 - 1 nodes", shape.rows, shape.fanout);
  const std::int64_t count = shape.rows * shape.fanout;
  return {context,
          {shape.rows, shape.outermost ? whole_cols : shape.rows + count, count},
          kKept,
          [&](ScheduledRows& rows, const kernels::Listing&) {
            run_step(context,
                     kernels::LayOutSlots{rows.arrays().items(), shape.fanout,
                                          shape.outermost ? 0 : shape.rows, rows.arrays()});
          }};
}

void set_size(CsrView& csr, std::int64_t rows, std::int64_t cols) {
  csr.rows = rows;
  csr.cols = cols;
  csr.entries = csr.offsets[rows];
}

}  // namespace

/// The plan views the rest, and its copies keep all of it alive.
struct SampledBlock::Arrays {
  Arrays(Context& context, std::int64_t whole_cols, Reduce reduce, const BlockShape& shape)
      : slots(lay_out_slots(context, whole_cols, shape)),
        weights(context, shape.rows * shape.fanout) {
    const bool max = reduce == Reduce::Max;
    zero(context, weights.view());
    plan.options = {max ? Reduce::Max : Reduce::Sum, !shape.outermost};
    plan.forward.rows = slots.view();
    plan.forward.rows.csr.weights = weights.data();
    if (shape.outermost) return;
    transpose = slots.transposed(context, kKept);
    positions = Buffer<std::int32_t>(context, max ? weights.size() : 0);
    run_step(context, kernels::FindPositions{positions.size(), slots.entries(),
                                             transpose->entries(), positions.data()});
    // Until repeats are merged, the transpose has one entry for each slot, in the same order.
    plan.lent_transpose = {.rows = transpose->view(), .positions = positions.data()};
    plan.lent_transpose->rows.csr.weights = weights.data();
  }

  [[nodiscard]] Span<NodeId> columns() {
    return {slots.arrays().indices, weights.size(), weights.view().device};
  }

  ScheduledRows slots;
  Buffer<float> weights;
  std::optional<ScheduledRows> transpose;
  Buffer<float> merged_weights;  ///< Those of the transpose, once repeats are merged.
  Buffer<std::int32_t> positions;
  AggregationPlan::Data plan;
};

SampledBlock::SampledBlock(Context& context, AggregationPlan whole, const BlockShape& shape)
    : whole_(std::move(whole)),
      shape_(shape),
      arrays_(std::make_shared<Arrays>(context, whole_.cols(), whole_.reduce(), shape)),
      plan_(Access::share<AggregationPlan>({arrays_, &arrays_->plan})) {
  if (shape.outermost || context.device().kind != DeviceKind::Cpu) return;
  arrays_->merged_weights = Buffer<float>(context, arrays_->weights.size());
}

AggregationPlan SampledBlock::mirror(Context& context, Shipment& shipment) const {
  const auto there = std::make_shared<Arrays>(context, whole_.cols(), whole_.reduce(), shape_);
  shipment.add(arrays_->columns(), there->columns());
  shipment.add(arrays_->weights.view(), there->weights.view());
  return Access::share<AggregationPlan>({there, &there->plan});
}

AggregationPlan SampledBlock::cache_plan(Context& context, Shipment& shipment,
                                         std::int64_t cached) {
  const auto there = std::make_shared<Arrays>(context, cached, Reduce::Sum, shape_);
  const std::int64_t slots = arrays_->weights.size();
  cached_columns_.resize(slots);
  cached_weights_.resize(slots);
  shipment.add(Span<const NodeId>{cached_columns_.data(), slots}, there->columns());
  shipment.add(Span<const float>{cached_weights_.data(), slots}, there->weights.view());
  return Access::share<AggregationPlan>({there, &there->plan});
}

void SampledBlock::divert(std::span<const NodeId> places) {
  constexpr std::int64_t kSlotsInPiece = 1 << 14;
  NodeId* const columns = arrays_->columns().data;
  float* const weights = arrays_->weights.data();
  for_each_piece(arrays_->weights.size(), kSlotsInPiece,
                 [&](std::int64_t first, std::int64_t last) {
                   for (std::int64_t slot = first; slot < last; ++slot) {
                     const NodeId place = places[columns[slot]];
                     cached_columns_[slot] = std::max(place, 0);
                     cached_weights_[slot] = place == kNoNode ? 0 : std::exchange(weights[slot], 0);
                     if (place != kNoNode && slot > first) columns[slot] = columns[slot - 1];
                   }
                 });
}

void SampledBlock::resize(std::int64_t rows) {
  std::int64_t* offsets = arrays_->slots.arrays().offsets;
  for (std::int64_t row = 0; row <= rows; ++row) offsets[row] = row * shape_.fanout;
  set_size(arrays_->plan.forward.rows.csr, rows,
           shape_.outermost ? whole_.cols() : rows + offsets[rows]);
}

void SampledBlock::merge_repeats(Span<NodeId> reached, Span<NodeId> places) {
  const kernels::RowArrays& slots = arrays_->slots.arrays();
  float* const weights = arrays_->weights.data();
  const auto row_count = static_cast<NodeId>(plan_.rows());
  const auto place_each = [&](NodeId count, bool listed) {
    for (NodeId place = 0; place < count; ++place) {
      const NodeId node = reached.data[place];
      if (kernels::in_range(node, places.size)) places.data[node] = listed ? place : kNoNode;
    }
  };
  place_each(row_count, true);
  NodeId count = row_count;
  std::int64_t kept = 0;
  for (std::int64_t row = 0, slot = 0; row < row_count; slots.offsets[++row] = kept) {
    for (; slot < (row + 1) * shape_.fanout; ++slot) {
      const NodeId neighbor = reached.data[row_count + slot];
      if (neighbor == kNoNode) continue;
      NodeId& place = places.data[neighbor];
      if (place == kNoNode) reached.data[place = count++] = neighbor;
      slots.indices[kept] = place;
      weights[kept++] = weights[slot];
    }
  }
  place_each(count, false);
  CsrView& merged = arrays_->plan.forward.rows.csr;
  set_size(merged, row_count, count);

  // A row of the transpose may grow long, but a CPU needs no hubs to be right.
  const kernels::RowArrays& to = arrays_->transpose.value().arrays();
  transpose_into(merged, to.offsets, to.indices, arrays_->merged_weights.data(),
                 arrays_->positions.data());
  CsrView& transposed = arrays_->plan.lent_transpose.value().rows.csr;
  set_size(transposed, count, row_count);
  transposed.weights = arrays_->merged_weights.data();
}

void SampledBlock::sample(Context& context, Span<const NodeId> nodes, Span<NodeId> neighbors,
                          const RandomKey& key, Span<NodeId> present) {
  const OpCall call(context, "SampledBlock::sample");
  const CsrView& whole = data_of(whole_).forward.rows.csr;
  const CsrView& slots = arrays_->plan.forward.rows.csr;
  call.on_device("the plan", whole.device);
  call.on_device("the block", slots.device);
  call.span("nodes", nodes, plan_.rows());
  call.span("neighbors", neighbors, shape_.outermost ? 0 : slots.entries);
  call.apart("nodes", as_matrix(nodes, 1, nodes.size), "neighbors",
             as_matrix(neighbors, 1, neighbors.size));
  call.step(key.step);
  call.backend().sample_neighbors(
      {.csr = whole,
       .reduction = data_of(whole_).reduction(),
       .nodes = nodes,
       .fanout = shape_.fanout,
       .neighbors = shape_.outermost ? nullptr : neighbors.data,
       .columns = arrays_->columns().data,
       .weights = arrays_->weights.data(),
       .present = call.optional_span("present", present, plan_.rows()),
       .key = kernels::philox_key(key.seed, kernels::Purpose::SampleNeighbors, key.stream),
       .step = key.step});
}

}  // namespace hopvec

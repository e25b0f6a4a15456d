#include "host/sparse/sampled_block.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "kernels/common/sample_neighbors.hpp"

namespace hopvec {
namespace {

static_assert(kMostFanout <= kCpuChunkLength, "a block that is resized must have no hubs");

AggregationPlan plan_of_slots(Context& context, const AggregationPlan& whole,
                              const BlockShape& shape) {
  const OpCall call(context, "SampledBlock");
  call.require(shape.fanout >= 1 && shape.fanout <= kMostFanout,
               "the fan-out must be from 1 to {}, not {}", kMostFanout, shape.fanout);
  call.require(
      shape.rows >= 1 && shape.rows <= std::numeric_limits<NodeId>::max() / (shape.fanout + 1),
      "{} rows of {} slots are not from 1 to 2^31 - 1 nodes", shape.rows, shape.fanout);
  const std::int64_t count = shape.rows * shape.fanout;
  Csr slots{shape.rows, shape.outermost ? whole.cols() : shape.rows + count};
  for (std::int64_t row = 1; row <= shape.rows; ++row) slots.offsets.push_back(row * shape.fanout);
  slots.indices.resize(count);
  slots.weights.resize(count);
  if (!shape.outermost) {
    std::iota(slots.indices.begin(), slots.indices.end(), static_cast<NodeId>(shape.rows));
  }
  return plan_without_bands(
      context, slots.view(),
      {whole.reduce() == Reduce::Max ? Reduce::Max : Reduce::Sum, !shape.outermost});
}

template <typename T>
Span<T> writable(const CsrView& csr, const T* array) {
  return {const_cast<T*>(array), csr.entries, csr.device};
}

AggregationPlan::Data& writable(const AggregationPlan& plan) {
  return const_cast<AggregationPlan::Data&>(data_of(plan));
}

/// A row of the transpose may grow long, but a CPU needs no hubs to be right.
void rewrite_transpose(AggregationPlan::Data& plan) {
  std::vector<std::int32_t> positions;
  const Csr fresh =
      transpose(plan.forward.view().csr, plan.reduce == Reduce::Max ? &positions : nullptr);
  ScheduledRows& rows = plan.transpose.value();
  const CsrView& csr = rows.view().csr;
  std::ranges::copy(fresh.offsets, const_cast<std::int64_t*>(csr.offsets));
  rows.resize(fresh.rows, fresh.cols);
  std::ranges::copy(fresh.indices, writable(csr, csr.indices).data);
  std::ranges::copy(fresh.weights, writable(csr, csr.weights).data);
  std::ranges::copy(positions, plan.positions.data());
}

}  // namespace

SlotArrays slots_of(const AggregationPlan& plan) {
  const CsrView& slots = data_of(plan).forward.view().csr;
  const auto& transpose = data_of(plan).transpose;
  // The transpose has one entry for each slot, in the same order.
  return {writable(slots, slots.indices), writable(slots, slots.weights),
          transpose ? writable(slots, transpose->view().csr.weights) : Span<float>{}};
}

SampledBlock::SampledBlock(Context& context, AggregationPlan whole, const BlockShape& shape)
    : whole_(std::move(whole)), shape_(shape), plan_(plan_of_slots(context, whole_, shape)) {}

void SampledBlock::resize(std::int64_t rows) {
  ScheduledRows& slots = writable(plan_).forward;
  auto* offsets = const_cast<std::int64_t*>(slots.view().csr.offsets);
  for (std::int64_t row = 0; row <= rows; ++row) offsets[row] = row * shape_.fanout;
  slots.resize(rows, shape_.outermost ? whole_.cols() : rows + offsets[rows]);
}

void SampledBlock::merge_repeats(Span<NodeId> reached, Span<NodeId> places) {
  ScheduledRows& rows = writable(plan_).forward;
  auto* offsets = const_cast<std::int64_t*>(rows.view().csr.offsets);
  const SlotArrays slots = slots_of(plan_);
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
  for (std::int64_t row = 0, slot = 0; row < row_count; offsets[++row] = kept) {
    for (; slot < (row + 1) * shape_.fanout; ++slot) {
      const NodeId neighbor = reached.data[row_count + slot];
      if (neighbor == kNoNode) continue;
      NodeId& place = places.data[neighbor];
      if (place == kNoNode) reached.data[place = count++] = neighbor;
      slots.columns.data[kept] = place;
      slots.weights.data[kept++] = slots.weights.data[slot];
    }
  }
  place_each(count, false);
  rows.resize(row_count, count);
  rewrite_transpose(writable(plan_));
}

void SampledBlock::sample(Context& context, Span<const NodeId> nodes, Span<NodeId> neighbors,
                          const RandomKey& key, Span<NodeId> present) {
  const OpCall call(context, "SampledBlock::sample");
  const CsrView& whole = data_of(whole_).forward.view().csr;
  const SlotArrays slots = slots_of(plan_);
  call.on_device("the plan", whole.device);
  call.on_device("the block", slots.columns.device);
  call.span("nodes", nodes, plan_.rows());
  call.span("neighbors", neighbors, shape_.outermost ? 0 : slots.columns.size);
  call.apart("nodes", as_matrix(nodes, 1, nodes.size), "neighbors",
             as_matrix(neighbors, 1, neighbors.size));
  call.step(key.step);
  call.backend().sample_neighbors(
      {.csr = whole,
       .reduction = data_of(whole_).reduction(),
       .nodes = nodes,
       .fanout = shape_.fanout,
       .neighbors = shape_.outermost ? nullptr : neighbors.data,
       .columns = slots.columns.data,
       .weights = slots.weights.data,
       .present = call.optional_span("present", present, plan_.rows()),
       .key = kernels::philox_key(key.seed, kernels::Purpose::SampleNeighbors, key.stream),
       .step = key.step});
  if (!shape_.outermost) copy(context, slots.weights, slots.transposed_weights);
}

}  // namespace hopvec

#include "host/sparse/walk_tables.hpp"

#include <algorithm>
#include <utility>

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using kernels::CutRows;
using Tables = WalkPlan::Data;

void check_bias(const OpCall& call, const char* name, double value) {
  // The limits keep every product of a weight and a factor finite and above 0.
  call.require(value >= 1e-100 && value <= 1e100,
               "{} is {}, but must be positive, from 1e-100 to 1e100", name, value);
}

bool is_second_order(WalkBias bias) {
  return bias.p != 1 || bias.q != 1;
}

/// Leaves in `weights` only those for the minor alias tables.
Buffer<std::uint64_t> running_weights(Context& context, const CutRows& cut, float* weights,
                                      const double* totals) {
  Buffer<std::uint64_t> sums(context, cut.pieces());
  run_step(context, kernels::SumWholeWeights{cut, weights, totals, sums.data()});
  accumulate_in_place(context, sums.view());
  Buffer<std::uint64_t> running(context, cut.entries);
  run_step(context,
           kernels::WriteRunningWeights{cut, weights, totals, sums.data(), running.data()});
  return running;
}

void add_weight_tables(Context& context, const CutRows& cut, Buffer<float> weights,
                       Tables& tables) {
  const bool second_order = tables.graph.second_order;
  tables.slots = Buffer<kernels::AliasSlot>(context, cut.entries * (second_order ? 2 : 1));
  Buffer<double> totals = row_totals(context, cut, weights.data());
  fill_alias_tables(context, cut, weights.data(), totals.data(), tables.slots.data());
  if (!second_order) return;
  tables.running_weights = running_weights(context, cut, weights.data(), totals.data());
  totals = {};
  totals = row_totals(context, cut, weights.data());
  fill_alias_tables(context, cut, weights.data(), totals.data(), tables.slots.data() + cut.entries);
}

Buffer<kernels::Arc> linked_arcs(Context& context, const CutRows& cut, DeviceArray<NodeId> nodes) {
  Buffer<kernels::Arc> arcs(context, cut.entries);
  Buffer<kernels::RowCursor> cursors(context, context.device() == Device{} ? cut.rows : 0);
  run_step(context, kernels::LinkArcs{cut, nodes.data(), arcs.data(), cursors.data()});
  return arcs;
}

void add_second_order_tables(Context& context, const CutRows& cut, DeviceArray<NodeId> nodes,
                             Tables& tables) {
  kernels::WalkGraph& graph = tables.graph;
  tables.arcs = linked_arcs(context, cut, std::move(nodes));
  graph.arcs = tables.arcs.data();
  graph.minor_slots_at = cut.entries;
  if (graph.factors.common != graph.factors.outward) {
    tables.buckets = {context, kernels::NeighbourSet::buckets_for(graph.nodes, cut.entries)};
    graph.buckets = tables.buckets.data();
    run_step(context, kernels::EmptyBuckets{tables.buckets.size(), tables.buckets.data()});
    run_step(context, kernels::FillBuckets{cut, graph.arcs, tables.buckets.data()});
  }
  run_step(context, kernels::PlanTrials{cut, graph, tables.arcs.data()});
}

}  // namespace

WalkPlan make_walk_plan(Context& context, DeviceCsr rows, WalkBias bias) {
  const OpCall call(context, "WalkPlan");
  check_bias(call, "p", bias.p);
  check_bias(call, "q", bias.q);
  const std::int64_t nodes = rows.given.rows;
  call.require(nodes == rows.given.cols, "the graph is {} x {}, but must be square", nodes,
               rows.given.cols);
  WalkableRows walkable = walkable_rows(context, std::move(rows));

  Tables tables;
  kernels::WalkGraph& graph = tables.graph;
  graph.nodes = static_cast<NodeId>(nodes);
  graph.second_order = is_second_order(bias);
  graph.factors = {.back = 1 / bias.p, .common = 1, .outward = 1 / bias.q};
  tables.offsets = std::move(walkable.offsets).keep(context);
  graph.offsets = tables.offsets.data();
  const CutRows cut{nodes, walkable.nodes.view().size, graph.offsets};

  // Each input is freed as early as it can be, which keeps the peak near the plan's own size.
  if (walkable.weights.size() != 0) {
    add_weight_tables(context, cut, std::move(walkable.weights), tables);
    graph.slots = tables.slots.data();
    graph.running_weights = tables.running_weights.data();
  }
  if (graph.second_order) {
    add_second_order_tables(context, cut, std::move(walkable.nodes), tables);
  } else {
    tables.targets = std::move(walkable.nodes).keep(context);
    graph.targets = tables.targets.data();
  }
  // Any context on the device may use the plan, and the caller may change the rows.
  context.synchronize();
  return Access::wrap<WalkPlan>(std::move(tables));
}

WalkPlanBytes walk_plan_bytes(const Graph& graph, WalkBias bias) {
  const double rows = graph.nodes() + 1.0;
  const auto entries = static_cast<double>(graph.outgoing().entries);
  const double pieces = rows + entries / kernels::kPieceEntries;
  const bool second_order = is_second_order(bias);
  const int of_weights = graph.weighted() ? (second_order ? 24 : 8) : 0;
  const double unhashed = 8 * rows + entries * (of_weights + (second_order ? 16 : 4));
  const double kept = unhashed + (bias.q != 1 ? 32 * rows + 8 * entries : 0);
  // The nodes and weights, with three sums for each piece. Merging them takes no more.
  const double weighing =
      graph.weighted() ? 8 * rows + entries * (of_weights + 8) + 24 * pieces : 0;
  const double linking = second_order ? unhashed + 4 * entries + 16 * rows : 0;
  return {kept, std::max({kept, weighing, linking}) + sizeof(kernels::RowFindings)};
}

}  // namespace hopvec

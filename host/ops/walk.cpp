#include "hopvec/ops/walk.hpp"

#include <omp.h>

#include <limits>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/op_call.hpp"
#include "host/ops/walk_tables.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/runtime/access.hpp"

namespace hopvec {

struct WalkPlan::Data {
  Buffer<std::int64_t> offsets;
  Buffer<NodeId> targets;
  Buffer<kernels::AliasSlot> slots;
  Buffer<kernels::Arc> arcs;

  Buffer<kernels::NeighbourBucket> buckets;
  Buffer<std::uint64_t> running_weights;
  kernels::WalkGraph graph;  ///< Points into the buffers.
};

namespace {

/// The table's place on the device, or null if it is empty.
template <typename T>
const T* upload(Context& context, const std::vector<T>& table, Buffer<T>& owner) {
  if (table.empty()) return nullptr;
  owner = Buffer<T>(context, table);
  return owner.data();
}

void check_bias(const OpCall& call, const char* name, double value) {
  // The limits keep every product of a weight and a factor finite and above 0.
  call.require(value >= 1e-100 && value <= 1e100,
               "{} is {}, but must be positive, from 1e-100 to 1e100", name, value);
}

void check_weights(const OpCall& call, CsrView rows) {
  if (rows.weights == nullptr) return;
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    for (std::int64_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      call.require(rows.weights[entry] >= 0,
                   "the edge from {} to {} has the weight {}; it must not be negative", row,
                   rows.indices[entry], rows.weights[entry]);
    }
  }
}

int planning_threads(const OpCall& call, const Csr& rows) {
  constexpr std::size_t kLeastParallelEntries = 1 << 16;
  if (rows.indices.size() < kLeastParallelEntries) return 1;
  const int chosen = call.backend().options().threads;
  return chosen > 0 ? chosen : omp_get_max_threads();
}

}  // namespace

WalkPlan::WalkPlan(Context& context, CsrView rows, WalkBias bias) {
  const OpCall call(context, "WalkPlan");
  check_bias(call, "p", bias.p);
  check_bias(call, "q", bias.q);
  call.require(rows.rows == rows.cols, "the graph is {} x {}, but must be square", rows.rows,
               rows.cols);
  const CheckedCsr checked(context, rows, "WalkPlan: the graph");
  check_weights(call, checked.view());
  const Csr walkable = walkable_rows(checked.view());

  auto data = std::make_shared<Data>();
  kernels::WalkGraph& graph = data->graph;
  graph.nodes = static_cast<NodeId>(rows.rows);
  graph.second_order = bias.p != 1 || bias.q != 1;
  graph.factors = {.back = 1 / bias.p, .common = 1, .outward = 1 / bias.q};
  graph.offsets = upload(context, walkable.offsets, data->offsets);

  if (graph.second_order) {
    const SecondOrderTables tables =
        second_order_tables(walkable, graph.factors, planning_threads(call, walkable));
    graph.arcs = upload(context, tables.arcs, data->arcs);
    graph.slots = upload(context, tables.slots, data->slots);
    graph.minor_slots_at = std::ssize(walkable.indices);
    graph.buckets = upload(context, tables.buckets, data->buckets);
    graph.running_weights = upload(context, tables.running_weights, data->running_weights);
  } else {
    graph.slots = upload(context, alias_slots(walkable), data->slots);
    graph.targets = upload(context, walkable.indices, data->targets);
  }
  data_ = std::move(data);
}

NodeId WalkPlan::nodes() const {
  return data_->graph.nodes;
}

void random_walks(Context& context, const WalkPlan& plan, MatrixView<NodeId> walks,
                  const WalkOptions& options) {
  const OpCall call(context, "random_walks");
  call.on_device("plan", data_of(plan).offsets.view().device);
  call.matrix("walks", walks);
  call.require(walks.cols <= std::numeric_limits<std::int32_t>::max(),
               "a walk of {} nodes is too long", walks.cols);
  const std::int64_t last_first = std::numeric_limits<std::int64_t>::max() - walks.rows;
  call.require(options.first_walk >= 0 && options.first_walk <= last_first,
               "first_walk is {}, but must be from 0 to {}", options.first_walk, last_first);
  const NodeId* starts = call.optional_span("starts", options.starts, walks.rows);
  call.apart("starts", as_matrix(options.starts, 1, options.starts.size), "walks", walks);
  if (walks.empty()) return;
  call.require(starts != nullptr || plan.nodes() > 0, "the graph has no node to start from");
  call.backend().random_walks({data_of(plan).graph, walks, starts, options.first_walk,
                               kernels::philox_key(options.seed, kernels::Purpose::WalkStart),
                               kernels::philox_key(options.seed, kernels::Purpose::WalkStep)});
}

void window_pairs(Context& context, MatrixView<const NodeId> walks, int window,
                  Span<NodeId> sources, Span<NodeId> targets) {
  const OpCall call(context, "window_pairs");
  call.matrix("walks", walks);
  call.require(window >= 1, "window is {}, but must be at least 1", window);
  std::int64_t pairs = 0;
  call.require(!__builtin_mul_overflow(walks.rows * walks.cols, std::int64_t{2} * window, &pairs),
               "a window of {} gives too many pairs", window);
  call.span("sources", sources, pairs);
  call.span("targets", targets, pairs);
  call.apart("sources", as_matrix(sources, 1, pairs), "targets", as_matrix(targets, 1, pairs));
  call.apart("sources", as_matrix(sources, 1, pairs), "walks", walks);
  call.apart("targets", as_matrix(targets, 1, pairs), "walks", walks);
  if (pairs == 0) return;
  call.backend().window_pairs({walks, window, sources.data, targets.data});
}

}  // namespace hopvec

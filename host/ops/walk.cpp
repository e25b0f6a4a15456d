#include "hopvec/ops/walk.hpp"

#include <limits>

#include "host/ops/window_pairs.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/walk_tables.hpp"

namespace hopvec {

WalkPlan::WalkPlan(Context& context, CsrView rows, WalkBias bias)
    : WalkPlan(make_walk_plan(context, {context, as_given(rows, kWalkedGraph)}, bias)) {}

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

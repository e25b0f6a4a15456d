#include "hopvec/ops/aggregate.hpp"

#include "host/distributed/split_rows.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/scratch.hpp"

namespace hopvec {
namespace {

using namespace kernels;

template <typename T>
MatrixView<T> as_row(Span<T> span) {
  return as_matrix(span, 1, span.size);
}

/// Every pass has these arguments. `width` is that of x.
const AggregationPlan::Data& checked_plan(const OpCall& call, const AggregationPlan& plan,
                                          const AggregateOptions& options, std::int64_t width,
                                          MatrixView<float> result) {
  const AggregationPlan::Data& data = data_of(plan);
  call.on_device("the plan", data.forward.rows.csr.device);
  call.optional_span("values", options.values, data.edges());
  call.apart("values", as_row(options.values), "the result", result);
  if (options.argmax.empty()) return data;
  call.require(plan.reduce() == Reduce::Max, "argmax is only for a plan with Reduce::Max");
  call.matrix("argmax", options.argmax, plan.rows(), width);
  call.apart("argmax", options.argmax, "the result", result);
  return data;
}

void require_argmax(const OpCall& call, const AggregationPlan& plan,
                    const AggregateOptions& options, bool has_no_result) {
  call.require(plan.reduce() != Reduce::Max || !options.argmax.empty() || has_no_result,
               "Reduce::Max needs the argmax of the forward pass");
}

void gather(Context& context, const AggregationPlan::Data& plan, bool backward,
            const WeightedRows& side, AggregateArgs args) {
  BandedRows banded;
  if (side.bands != nullptr) {
    banded = side.bands->view();
    banded.rest.csr.weights = side.band_weights;
    args.banded = &banded;
  }
  if (!plan.topology) return backend_of(context).aggregate(args);
  const Topology::Data& topology = data_of(*plan.topology);
  topology.tuners[backward ? 1 : 0].gather(context, args, topology.options, backward);
}

template <typename T>
void aggregate_rows(Context& context, const AggregationPlan& plan, MatrixView<const T> x,
                    MatrixView<float> out, const AggregateOptions& options) {
  const OpCall call(context, "aggregate");
  const AggregationPlan::Data& data = checked_plan(call, plan, options, x.cols, out);
  call.matrix("x", x, plan.cols(), x.cols);
  call.matrix("out", out, plan.rows(), x.cols);
  call.apart("x", x, "out", out);
  call.apart("x", x, "argmax", options.argmax);
  if (out.empty()) return;
  if (data.split) x = data.split->gather(context, x);
  const WeightedRows side = data.for_call(context, false, options.values, x.cols, sizeof(T));
  gather(context, data, false, side,
         {side.rows, data.reduction(), x, out, options.accumulate, options.argmax});
}

template <typename T>
void differentiate_rows(Context& context, const AggregationPlan& plan,
                        MatrixView<const T> out_gradient, MatrixView<float> x_gradient,
                        const AggregateOptions& options) {
  const OpCall call(context, "aggregate_backward");
  const std::int64_t width = out_gradient.cols;
  const AggregationPlan::Data& data = checked_plan(call, plan, options, width, x_gradient);
  call.require(data.options.backward, "the plan was made with backward = false");
  call.matrix("out_gradient", out_gradient, plan.rows(), width);
  call.matrix("x_gradient", x_gradient, plan.cols(), width);
  call.apart("out_gradient", out_gradient, "x_gradient", x_gradient);
  if (x_gradient.empty()) return;
  require_argmax(call, plan, options, out_gradient.empty());
  const WeightedRows side = data.for_call(context, true, options.values, width, sizeof(T));
  const MatrixView<float> terms = data.split ? data.split->room(context, width) : x_gradient;
  const bool adds = options.accumulate && !data.split;
  if (plan.reduce() != Reduce::Max) {
    gather(context, data, true, side, {side.rows, Reduction::Sum, out_gradient, terms, adds});
  } else if constexpr (std::is_same_v<T, float>) {
    call.backend().max_backward(
        {side.rows, side.positions, out_gradient, options.argmax, terms, adds});
  } else {
    fail("aggregate_backward: the gradient of Reduce::Max must be fp32");
  }
  if (!data.split) return;
  const MatrixView<const float> sums = data.split->sum_own(context, terms);
  options.accumulate ? scaled_sum(context, 1, x_gradient, 1, sums, x_gradient)
                     : copy(context, sums, x_gradient);
}

/// Takes each entry's dot product of a and b to its edge, as the gradient of `reduce` would.
void dot_edges(Context& context, const AggregationPlan::Data& plan, Reduce reduce,
               MatrixView<const float> a, MatrixView<const float> b, Span<float> out,
               const AggregateOptions& options) {
  if (out.empty() || a.cols == 0) return zero(context, out);
  Backend& backend = backend_of(context);
  const Topology::Data& topology = data_of(plan.topology.value());
  const Entries entries = topology.matrix.entries();
  if (reduce == Reduce::Sum && entries.edges == nullptr) {
    return backend.edge_dot({topology.matrix.view(), a, b, out.data});
  }
  const bool gcn = reduce == Reduce::Gcn;
  const Entries columns = gcn ? topology.side(context, true).entries() : Entries{};
  ScratchLayout layout;
  const auto dots = layout.add<float>(entries.cut.entries);
  const auto terms = layout.add<float>(columns.cut.entries);
  const auto scales = layout.add<double>(columns.cut.rows);
  const auto row_terms = layout.add<double>(columns.cut.pieces());
  const auto column_terms = layout.add<double>(columns.cut.pieces());
  std::byte* const memory = backend.staging(layout.bytes());

  if (reduce == Reduce::Max) {
    for_each_entry(context, entries.cut,
                   WinnerDots{entries, a, b, options.argmax, dots.in(memory)});
  } else {
    backend.edge_dot({topology.matrix.view(), a, b, dots.in(memory)});
  }
  if (gcn) {
    const EdgeValues values = plan.edge_values(options.values);
    gcn_scales(context, entries, values, row_terms.in(memory), scales.in(memory));
    for_each_entry(context, entries.cut,
                   GcnTerms{entries, values, scales.in(memory), dots.in(memory), terms.in(memory)});
    sum_values(context, entries, {terms.in(memory), entries.cut.entries}, row_terms.in(memory));
    sum_values(context, columns, {terms.in(memory), entries.cut.entries}, column_terms.in(memory));
  }
  for_each_entry(context, entries.cut,
                 ReturnToEdges{entries, out.size, dots.in(memory), out.data, reduce == Reduce::Mean,
                               gcn ? scales.in(memory) : nullptr, row_terms.in(memory),
                               column_terms.in(memory), columns.cut});
}

}  // namespace

void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const float> x,
               MatrixView<float> out, const AggregateOptions& options) {
  aggregate_rows(context, plan, x, out, options);
}

void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const Bf16> x,
               MatrixView<float> out, const AggregateOptions& options) {
  aggregate_rows(context, plan, x, out, options);
}

void aggregate_backward(Context& context, const AggregationPlan& plan,
                        MatrixView<const float> out_gradient, MatrixView<float> x_gradient,
                        const AggregateOptions& options) {
  differentiate_rows(context, plan, out_gradient, x_gradient, options);
}

void aggregate_backward(Context& context, const AggregationPlan& plan,
                        MatrixView<const Bf16> out_gradient, MatrixView<float> x_gradient,
                        const AggregateOptions& options) {
  differentiate_rows(context, plan, out_gradient, x_gradient, options);
}

void aggregate_values_backward(Context& context, const AggregationPlan& plan,
                               MatrixView<const float> x, MatrixView<const float> out_gradient,
                               Span<float> values_gradient, const AggregateOptions& options) {
  const OpCall call(context, "aggregate_values_backward");
  const MatrixView<float> result = as_row(values_gradient);
  const AggregationPlan::Data& data = checked_plan(call, plan, options, x.cols, result);
  call.require(data.options.backward, "the plan was made with backward = false");
  call.require(!options.accumulate, "it cannot accumulate");
  call.matrix("x", x, plan.cols(), x.cols);
  call.matrix("out_gradient", out_gradient, plan.rows(), x.cols);
  call.span("values_gradient", values_gradient, data.edges());
  call.apart("x", x, "values_gradient", result);
  call.apart("out_gradient", out_gradient, "values_gradient", result);
  require_argmax(call, plan, options, out_gradient.empty());
  dot_edges(context, data, plan.reduce(), out_gradient, x, values_gradient, options);
}

void edge_dot(Context& context, const AggregationPlan& plan, MatrixView<const float> a,
              MatrixView<const float> b, Span<float> out) {
  const OpCall call(context, "edge_dot");
  const AggregationPlan::Data& data = checked_plan(call, plan, {}, a.cols, as_row(out));
  call.require(data.topology && data_of(*data.topology).options.self_loops == SelfLoops::AsGiven,
               "the topology adds self-loops, so its entries are not the edges given");
  call.matrix("a", a, plan.rows(), a.cols);
  call.matrix("b", b, plan.cols(), a.cols);
  call.span("out", out, data.edges());
  call.apart("a", a, "out", as_row(out));
  call.apart("b", b, "out", as_row(out));
  dot_edges(context, data, Reduce::Sum, a, b, out, {});
}

}  // namespace hopvec

#include "host/ops/aggregate.hpp"

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

const kernels::PlannedRows& checked_rows(const OpCall& call, const AggregationPlan& plan) {
  const kernels::PlannedRows& rows = data_of(plan).forward.view();
  call.on_device("the plan", rows.csr.device);
  return rows;
}

const kernels::PlannedRows& rows_as_given(const OpCall& call, const AggregationPlan& plan) {
  call.require(plan.reduce() != Reduce::Gcn,
               "a plan for Reduce::Gcn adds self-loops, so its entries are not the ones given");
  return checked_rows(call, plan);
}

void check_argmax(const OpCall& call, const AggregationPlan& plan, MatrixView<std::int32_t> argmax,
                  MatrixView<float> result) {
  if (argmax.empty()) return;
  call.require(plan.reduce() == Reduce::Max, "argmax is only for a plan with Reduce::Max");
  call.matrix("argmax", argmax, plan.rows(), result.cols);
  call.apart("argmax", argmax, "the result", result);
}

template <typename T>
void aggregate_rows(const OpCall& call, const AggregationPlan& plan,
                    const kernels::PlannedRows& rows, MatrixView<const T> x, MatrixView<float> out,
                    const AggregateOptions& options) {
  call.matrix("x", x, plan.cols(), x.cols);
  call.matrix("out", out, plan.rows(), x.cols);
  call.apart("x", x, "out", out);
  check_argmax(call, plan, options.argmax, out);
  call.apart("x", x, "argmax", options.argmax);
  if (out.empty()) return;
  const AggregationPlan::Data& data = data_of(plan);
  const bool own_weights = rows.csr.weights == data.forward.view().csr.weights;
  call.backend().aggregate({rows, data.reduction(), x, out, options.accumulate, options.argmax,
                            own_weights ? data.forward_bands.view() : nullptr});
}

}  // namespace

void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const float> x,
               MatrixView<float> out, const AggregateOptions& options) {
  const OpCall call(context, "aggregate");
  aggregate_rows(call, plan, checked_rows(call, plan), x, out, options);
}

void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const Bf16> x,
               MatrixView<float> out, const AggregateOptions& options) {
  const OpCall call(context, "aggregate");
  aggregate_rows(call, plan, checked_rows(call, plan), x, out, options);
}

void aggregate_reweighted(Context& context, const AggregationPlan& plan, Span<const float> weights,
                          MatrixView<const float> x, MatrixView<float> out,
                          const AggregateOptions& options) {
  const OpCall call(context, "aggregate_reweighted");
  kernels::PlannedRows rows = rows_as_given(call, plan);
  call.span("weights", weights, rows.csr.entries);
  call.apart("weights", as_matrix(weights, 1, weights.size), "out", out);
  rows.csr.weights = weights.data;
  aggregate_rows(call, plan, rows, x, out, options);
}

void aggregate_backward(Context& context, const AggregationPlan& plan,
                        MatrixView<const float> out_gradient, MatrixView<float> x_gradient,
                        const AggregateOptions& options) {
  const OpCall call(context, "aggregate_backward");
  const AggregationPlan::Data& data = data_of(plan);
  checked_rows(call, plan);
  if (!data.transpose) fail("aggregate_backward: the plan was made with backward = false");
  call.matrix("out_gradient", out_gradient, plan.rows(), out_gradient.cols);
  call.matrix("x_gradient", x_gradient, plan.cols(), out_gradient.cols);
  call.apart("out_gradient", out_gradient, "x_gradient", x_gradient);
  check_argmax(call, plan, options.argmax, x_gradient);
  if (x_gradient.empty()) return;
  if (plan.reduce() == Reduce::Max) {
    call.require(!options.argmax.empty() || out_gradient.empty(),
                 "Reduce::Max needs the argmax of the forward pass");
    call.backend().max_backward({data.transpose->view(), data.positions.data(), out_gradient,
                                 options.argmax, x_gradient, options.accumulate});
  } else {
    call.backend().aggregate({data.transpose->view(),
                              kernels::Reduction::Sum,
                              out_gradient,
                              x_gradient,
                              options.accumulate,
                              {},
                              data.transpose_bands.view()});
  }
}

void edge_dot(Context& context, const AggregationPlan& plan, MatrixView<const float> a,
              MatrixView<const float> b, Span<float> out) {
  const OpCall call(context, "edge_dot");
  const kernels::PlannedRows& rows = rows_as_given(call, plan);
  call.matrix("a", a, plan.rows(), a.cols);
  call.matrix("b", b, plan.cols(), a.cols);
  call.span("out", out, rows.csr.entries);
  call.apart("a", a, "out", as_matrix(out, 1, out.size));
  call.apart("b", b, "out", as_matrix(out, 1, out.size));
  if (out.empty() || a.cols == 0) return zero(context, out);
  call.backend().edge_dot({rows, a, b, out.data});
}

}  // namespace hopvec

#include "hopvec/ops/cross_entropy.hpp"

#include "hopvec/buffer.hpp"
#include "host/runtime/op_call.hpp"
#include "kernels/common/cross_entropy.hpp"

namespace hopvec {
namespace {

void run(Context& context, const OpCall& call, kernels::CrossEntropyArgs args,
         Span<double> totals) {
  call.matrix("logits", args.logits);
  call.span("rows", args.rows);
  call.optional_matrix("gradient", args.gradient, args.logits.rows, args.logits.cols);
  call.apart("logits", args.logits, "gradient", args.gradient);
  args.totals = call.optional_span("totals", totals, kTotalCount);
  zero(context, args.gradient);
  if (args.rows.empty() || args.logits.empty()) {
    zero(context, totals);
    return;
  }
  call.backend().cross_entropy(args);
}

}  // namespace

void softmax_cross_entropy(Context& context, MatrixView<const float> logits,
                           Span<const std::int32_t> labels, Span<const NodeId> rows,
                           MatrixView<float> gradient, Span<double> totals) {
  const OpCall call(context, "softmax_cross_entropy");
  call.span("labels", labels, logits.rows);
  run(context, call, {.logits = logits, .labels = labels.data, .rows = rows, .gradient = gradient},
      totals);
}

void sigmoid_cross_entropy(Context& context, MatrixView<const float> logits,
                           MatrixView<const float> targets, Span<const NodeId> rows,
                           MatrixView<float> gradient, Span<double> totals) {
  const OpCall call(context, "sigmoid_cross_entropy");
  call.matrix("targets", targets, logits.rows, logits.cols);
  call.apart("targets", targets, "gradient", gradient);
  run(context, call, {.logits = logits, .targets = targets, .rows = rows, .gradient = gradient},
      totals);
}

void squared_error(Context& context, MatrixView<const float> estimates,
                   MatrixView<const float> targets, Span<const NodeId> rows,
                   MatrixView<float> gradient, Span<double> totals) {
  const OpCall call(context, "squared_error");
  call.matrix("targets", targets, estimates.rows, estimates.cols);
  call.apart("targets", targets, "gradient", gradient);
  run(context, call,
      {.logits = estimates,
       .targets = targets,
       .rows = rows,
       .gradient = gradient,
       .squared = true},
      totals);
}

}  // namespace hopvec

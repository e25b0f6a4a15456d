#include "hopvec/ops/tune.hpp"

#include <iterator>

#include "host/ops/dense.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {

std::vector<TunedGather> tune(Context& context, const AggregationPlan& plan, std::int64_t width,
                              const TuneOptions& options) {
  const OpCall call(context, "tune");
  call.require(width > 0, "the width must be positive, not {}", width);
  call.require(!call.backend().is_recording(), "nothing can be timed while a stream is captured");
  const TuningScope scope(context, kernels::Timing::Always);
  const std::vector<TunedGather>& made = call.backend().timing().made;
  const auto before = std::ssize(made);
  Matrix<> x(context, plan.cols(), width);
  Matrix<> out(context, plan.rows(), width);
  fill_uniform(context, x.view(), 1, {});
  const bool backward = data_of(plan).options.backward && plan.reduce() != Reduce::Max;
  // As a Layer does, which gathers bf16 gradients only at that precision.
  const bool bf16_gradient = options.bf16 && call.backend().options().precision == Precision::Bf16;
  const auto rounded = [&](const Matrix<>& values) {
    Matrix<Bf16> result(context, values.rows(), width);
    convert(context, values.view(), result.view());
    return result;
  };
  if (options.bf16) {
    aggregate(context, plan, rounded(x).view(), out.view());
  } else {
    aggregate(context, plan, x.view(), out.view());
  }
  if (backward && bf16_gradient) {
    aggregate_backward(context, plan, rounded(out).view(), x.view());
  } else if (backward) {
    aggregate_backward(context, plan, out.view(), x.view());
  }
  return {made.begin() + before, made.end()};
}

}  // namespace hopvec

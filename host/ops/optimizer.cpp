#include "hopvec/ops/optimizer.hpp"

#include <cmath>

#include "host/runtime/op_call.hpp"
#include "host/runtime/views.hpp"
#include "kernels/common/optimizer.hpp"

namespace hopvec {
namespace {

void check_options(const OpCall& call, const OptimizerOptions& options) {
  call.require(options.rule == UpdateRule::Sgd || options.rule == UpdateRule::Adam,
               "{} is not an update rule", static_cast<int>(options.rule));
  call.require(std::isfinite(options.learning_rate) && options.learning_rate > 0,
               "the learning rate must be finite and positive, not {}", options.learning_rate);
  call.require(std::isfinite(options.weight_decay) && options.weight_decay >= 0,
               "the weight decay must be finite and not negative, not {}", options.weight_decay);
  for (const float beta : {options.beta1, options.beta2}) {
    call.require(beta >= 0 && beta < 1, "each beta must be at least 0 and below 1, not {}", beta);
  }
  call.require(options.epsilon > 0, "epsilon must be positive, not {}", options.epsilon);
}

void check_update(const OpCall& call, const kernels::OptimizerArgs& args, std::int64_t rows,
                  std::int64_t cols, Device device) {
  call.on_device("the optimizer", device);
  call.matrix("parameters", args.parameters, rows, cols);
  call.matrix("gradient", args.gradient, rows, cols);
  call.apart("parameters", args.parameters, "gradient", args.gradient);
  call.span("rows", args.rows);
  call.step(args.step);
}

}  // namespace

Optimizer::Optimizer(Context& context, std::int64_t rows, std::int64_t cols,
                     const OptimizerOptions& options)
    : options_(options), rows_(rows), cols_(cols) {
  check_options(OpCall(context, "Optimizer"), options);
  row_stamps_ = Buffer<std::uint32_t>(context, rows);
  zero(context, row_stamps_.view());
  if (options.rule != UpdateRule::Adam) return;
  for (Matrix<>* moment : {&first_moment_, &second_moment_}) {
    *moment = Matrix<>(context, rows, cols);
    zero(context, moment->view());
  }
}

void Optimizer::update(Context& context, MatrixView<float> parameters,
                       MatrixView<const float> gradient, const Step& step) {
  const OpCall call(context, "Optimizer::update");
  kernels::OptimizerArgs args{.options = options_,
                              .parameters = parameters,
                              .gradient = gradient,
                              .first_moment = first_moment_.view(),
                              .second_moment = second_moment_.view(),
                              .step = step};
  check_update(call, args, rows_, cols_, row_stamps_.view().device);
  if (parameters.empty()) return;
  flatten_if_packed(args.parameters, args.gradient, args.first_moment, args.second_moment);
  call.backend().optimize(args);
}

void Optimizer::update_rows(Context& context, MatrixView<float> parameters,
                            MatrixView<float> gradient, Span<const NodeId> rows, const Step& step) {
  const OpCall call(context, "Optimizer::update_rows");
  const kernels::OptimizerArgs args{
      options_,           parameters, gradient, first_moment_.view(), second_moment_.view(), rows,
      row_stamps_.data(), step,       gradient};
  check_update(call, args, rows_, cols_, row_stamps_.view().device);
  if (!parameters.empty() && !rows.empty()) call.backend().optimize(args);
}

}  // namespace hopvec

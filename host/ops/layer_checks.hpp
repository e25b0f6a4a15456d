// The argument checks of Layer.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hopvec/ops/layer.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "kernels/common/layer.hpp"

namespace hopvec {

inline kernels::FusedLayerShape checked_layer_shape(const OpCall& call, const AggregationPlan& plan,
                                                    const LayerOptions& options) {
  const CsrView& csr = data_of(plan).forward.rows.csr;
  call.on_device("the plan", csr.device);
  call.require(options.neighbor_width > 0 && options.out_width > 0 && options.self_width >= 0,
               "widths must be positive, but neighbor_width is {}, self_width {} and out_width {}",
               options.neighbor_width, options.self_width, options.out_width);
  constexpr std::int64_t kWidest = std::int64_t{1} << 30;
  call.require(std::max({options.neighbor_width, options.self_width, options.out_width}) <= kWidest,
               "no width may exceed {}", kWidest);
  const std::int64_t self_width =
      options.self_width > 0 ? options.self_width : options.neighbor_width;
  call.require(options.combine != Combine::Sum || self_width == options.neighbor_width,
               "Combine::Sum needs equal widths, but self_width is {} and neighbor_width {}",
               self_width, options.neighbor_width);
  return {.rows = csr.rows,
          .entries = csr.entries,
          .neighbor_width = options.neighbor_width,
          .self_width = options.combine == Combine::None ? 0 : self_width,
          .out_width = options.out_width,
          .combine = options.combine,
          .scattered_cols = data_of(plan).forward.rows.local ? 0 : csr.cols};
}

/// Calls check(name, matrix, rows, cols) for the weights of some inputs or gradients.
void for_each_weights(const kernels::FusedLayerShape& shape, bool transposed, const auto& arrays,
                      const auto& check) {
  if (!transposed) return check("weights", arrays.weights, shape.depth(), shape.out_width);
  check("weights", arrays.weights, shape.out_width, shape.neighbor_width);
  if (shape.combine != Combine::Concat) return;
  check("self_weights", arrays.self_weights, shape.out_width, shape.self_width);
}

/// With Combine::None, self is not read, so it may be anything.
template <typename T>
void check_layer_inputs(const OpCall& call, const AggregationPlan& plan,
                        const kernels::FusedLayerShape& shape, bool transposed,
                        const LayerInputs<T>& inputs) {
  call.on_device("the layer", data_of(plan).forward.rows.csr.device);
  call.matrix("neighbors", inputs.neighbors, plan.cols(), shape.neighbor_width);
  if (shape.combine != Combine::None) {
    call.matrix("self", inputs.self, shape.rows, shape.self_width);
  }
  for_each_weights(shape, transposed, inputs, [&](auto... matrix) { call.matrix(matrix...); });
  call.optional_span("bias", inputs.bias, shape.out_width);
  call.optional_span("edge_values", inputs.edge_values, data_of(plan).edges());
}

template <typename T>
void check_apart_from_inputs(const OpCall& call, const LayerInputs<T>& inputs, const char* name,
                             MatrixView<float> written) {
  call.apart("neighbors", inputs.neighbors, name, written);
  call.apart("self", inputs.self, name, written);
  call.apart("weights", inputs.weights, name, written);
  call.apart("self_weights", inputs.self_weights, name, written);
  call.apart("bias", as_matrix(inputs.bias, 1, inputs.bias.size), name, written);
  call.apart("edge_values", as_matrix(inputs.edge_values, 1, inputs.edge_values.size), name,
             written);
}

template <typename T>
void check_layer_result(const OpCall& call, const kernels::FusedLayerShape& shape,
                        const LayerInputs<T>& inputs, const char* name, MatrixView<float> result) {
  call.matrix(name, result, shape.rows, shape.out_width);
  check_apart_from_inputs(call, inputs, name, result);
}

/// Whether one matrix is to receive the gradients of both self and the neighbours.
inline bool share_memory(const LayerGradients& gradients) {
  return !gradients.neighbors.empty() && !gradients.self.empty() &&
         gradients.self.data == gradients.neighbors.data;
}

template <typename T>
void check_layer_gradients(const OpCall& call, const AggregationPlan& plan,
                           const kernels::FusedLayerShape& shape, bool transposed,
                           const LayerInputs<T>& inputs, MatrixView<const float> y,
                           MatrixView<float> y_gradient, const LayerGradients& gradients) {
  call.matrix("y_gradient", y_gradient, shape.rows, shape.out_width);
  if (!y.empty()) check_apart_from_inputs(call, inputs, "y_gradient", y_gradient);
  call.apart("y", y, "y_gradient", y_gradient);
  const auto& [neighbors, self, weights, bias, edge_values, self_weights] = gradients;
  call.require(self.empty() || shape.combine != Combine::None,
               "Combine::None has no self, so there is no gradient of it");
  call.require(
      (neighbors.empty() && edge_values.empty()) || data_of(plan).options.backward,
      "the gradient of neighbors or of edge_values needs a plan made with backward = true");
  const auto check = [&](const char* name, MatrixView<float> gradient, std::int64_t rows,
                         std::int64_t cols) {
    call.optional_matrix(name, gradient, rows, cols);
    check_apart_from_inputs(call, inputs, name, gradient);
    call.apart("y_gradient", y_gradient, name, gradient);
  };
  check("the gradient of neighbors", neighbors, plan.cols(), shape.neighbor_width);
  check("the gradient of self", self, shape.rows, shape.self_width);
  for_each_weights(shape, transposed, gradients, [&](const char*, auto... matrix) {
    check("the gradient of weights", matrix...);
  });
  check("the gradient of bias", as_matrix(bias, 1, bias.size), 1, shape.out_width);
  check("the gradient of edge_values", as_matrix(edge_values, 1, edge_values.size), 1,
        data_of(plan).edges());
  if (share_memory(gradients)) {
    call.require(
        self.rows <= neighbors.rows && self.cols <= neighbors.cols &&
            self.stride == neighbors.stride,
        "the gradient of self starts where that of neighbors does, so it must be a block of it");
  } else {
    call.apart("the gradient of neighbors", neighbors, "the gradient of self", self);
  }
}

}  // namespace hopvec

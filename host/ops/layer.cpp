#include "hopvec/ops/layer.hpp"

#include <type_traits>

#include "host/ops/aggregation_plan.hpp"
#include "host/ops/layer_checks.hpp"
#include "kernels/common/layer.hpp"

namespace hopvec {
namespace {

using kernels::FusedLayerShape;
using kernels::Fusion;

// Compares the floats that each strategy moves in a forward pass, less what all of them move.
bool transform_first_moves_less(const FusedLayerShape& shape, std::int64_t cols, bool fused) {
  const auto floats = [](std::int64_t rows, std::int64_t width) {
    return static_cast<double>(rows) * static_cast<double>(width);
  };
  const double epilogue_pass = floats(2 * shape.rows, shape.out_width);
  const double transform_first = floats(cols, shape.neighbor_width + shape.out_width) +
                                 floats(shape.entries, shape.out_width) + epilogue_pass;
  const double unfused_passes = floats(2 * shape.rows, shape.neighbor_width) + epilogue_pass;
  return transform_first <
         floats(shape.entries, shape.neighbor_width) + (fused ? 0 : unfused_passes);
}

LayerStrategy choose_strategy(const OpCall& call, const AggregationPlan& plan,
                              const FusedLayerShape& shape, const LayerOptions& options) {
  const Fusion fusion = call.backend().fusion(shape);
  const bool linear = plan.reduce() != Reduce::Max;
  const bool differentiable = !options.backward || plan.data().transpose.has_value();
  if (options.strategy == LayerStrategy::Fused) {
    call.require(fusion != Fusion::Impossible,
                 "weights of {} x {} are too large for LayerStrategy::Fused on this device",
                 shape.depth(), shape.out_width);
  } else if (options.strategy == LayerStrategy::TransformFirst) {
    call.require(linear, "LayerStrategy::TransformFirst is not for Reduce::Max");
    call.require(differentiable,
                 "the backward pass of LayerStrategy::TransformFirst needs a plan made with "
                 "backward = true");
  }
  if (options.strategy != LayerStrategy::Auto) return options.strategy;
  const bool fused = fusion == Fusion::Worthwhile;
  if (linear && differentiable && transform_first_moves_less(shape, plan.cols(), fused)) {
    return LayerStrategy::TransformFirst;
  }
  return fused ? LayerStrategy::Fused : LayerStrategy::AggregateFirst;
}

// For work space that only some uses of a layer need: the first such call allocates it.
MatrixView<float> lazily(Context& context, Matrix<>& memory, std::int64_t rows, std::int64_t cols) {
  if (memory.view().empty()) memory = Matrix<>(context, rows, cols);
  return memory.view();
}

// GEMM reads fp32, so bf16 is widened into `staging`.
template <typename T>
MatrixView<const float> as_fp32(Context& context, MatrixView<const T> x, Matrix<>& staging) {
  if constexpr (std::is_same_v<T, float>) {
    return x;
  } else {
    convert(context, x, lazily(context, staging, x.rows, x.cols));
    return staging.view();
  }
}

}  // namespace

class Layer::State {
 public:
  State(Context& context, const OpCall& call, const AggregationPlan& plan,
        const LayerOptions& options)
      : plan_(plan),
        options_(options),
        shape_(checked_layer_shape(call, plan, options)),
        strategy_(choose_strategy(call, plan, shape_, options)) {
    if (strategy_ == LayerStrategy::TransformFirst) {
      transformed_ = Matrix<>(context, plan.cols(), shape_.out_width);
    } else if (strategy_ == LayerStrategy::AggregateFirst || options.backward) {
      aggregate_ = Matrix<>(context, shape_.rows, shape_.neighbor_width);
    }
    if (options.backward && plan.reduce() == Reduce::Max) {
      argmax_ = Matrix<std::int32_t>(context, shape_.rows, shape_.neighbor_width);
    }
    if (options.backward && options.epilogue.normalize) {
      norms_ = Buffer<float>(context, shape_.rows);
    }
  }

  [[nodiscard]] LayerStrategy strategy() const { return strategy_; }

  template <typename T>
  void forward(Context& context, const LayerInputs<T>& in, MatrixView<float> y) {
    const OpCall call(context, "Layer::forward");
    check_layer_inputs(call, plan_, shape_, in);
    check_layer_result(call, shape_, in, "y", y);
    has_run_ = true;
    if (y.empty()) return;
    if (strategy_ == LayerStrategy::Fused) {
      return call.backend().fused_layer(
          {shape_, plan_.data().forward.view(), plan_.data().reduction(), in.neighbors, in.self,
           in.weights, in.bias.empty() ? nullptr : in.bias.data, options_.epilogue, y,
           aggregate_.view(), argmax_.view(), norms_.data()});
    }
    if (strategy_ == LayerStrategy::TransformFirst) {
      transform_first(context, in, y);
    } else {
      aggregate_first(context, in, y);
    }
    activate(context, options_.epilogue, y, in.bias, norms_.view());
  }

  template <typename T>
  void backward(Context& context, const LayerInputs<T>& in, MatrixView<const float> y,
                MatrixView<float> y_gradient, const LayerGradients& gradients) {
    const OpCall call(context, "Layer::backward");
    call.require(options_.backward, "the layer was made with backward = false");
    call.require(has_run_, "there has been no forward pass");
    check_layer_inputs(call, plan_, shape_, in);
    check_layer_gradients(call, plan_, shape_, in, y, y_gradient, gradients);

    const MatrixView<float> z_gradient = y_gradient;
    activate_backward(context, options_.epilogue, y, norms_.view(), y_gradient, z_gradient,
                      gradients.bias);
    if (strategy_ == LayerStrategy::TransformFirst) {
      backward_through_transform(context, in, z_gradient, gradients);
    } else {
      backward_through_aggregate(context, in, z_gradient, gradients);
    }
    backward_to_self(context, in, z_gradient, gradients);
  }

 private:
  template <typename T>
  [[nodiscard]] MatrixView<T> neighbor_part(MatrixView<T> weights) const {
    return weights.row_block(shape_.neighbor_offset(), shape_.neighbor_width);
  }
  template <typename T>
  [[nodiscard]] MatrixView<T> self_part(MatrixView<T> weights) const {
    return weights.row_block(0, shape_.self_width);
  }

  // Otherwise there is no self, or aggregate_ already holds it.
  [[nodiscard]] bool multiplies_self_apart() const {
    return shape_.combine == Combine::Concat ||
           (shape_.combine == Combine::Sum && strategy_ == LayerStrategy::TransformFirst);
  }

  template <typename T>
  void add_self_product(Context& context, const LayerInputs<T>& in, MatrixView<float> z) {
    if (!multiplies_self_apart()) return;
    matmul(context, as_fp32(context, in.self, self_fp32_), self_part(in.weights), z,
           {.accumulate = true});
  }

  template <typename T>
  void transform_first(Context& context, const LayerInputs<T>& in, MatrixView<float> z) {
    matmul(context, as_fp32(context, in.neighbors, neighbors_fp32_), neighbor_part(in.weights),
           transformed_.view());
    aggregate(context, plan_, transformed_.view(), z);
    add_self_product(context, in, z);
  }

  template <typename T>
  void aggregate_first(Context& context, const LayerInputs<T>& in, MatrixView<float> z) {
    const bool adds_self = shape_.combine == Combine::Sum;
    if (adds_self) copy(context, as_fp32(context, in.self, self_fp32_), aggregate_.view());
    aggregate(context, plan_, in.neighbors, aggregate_.view(),
              {.accumulate = adds_self, .argmax = argmax_.view()});
    matmul(context, aggregate_.view(), neighbor_part(in.weights), z);
    add_self_product(context, in, z);
  }

  template <typename T>
  void backward_through_transform(Context& context, const LayerInputs<T>& in,
                                  MatrixView<const float> z_gradient,
                                  const LayerGradients& gradients) {
    if (gradients.weights.empty() && gradients.neighbors.empty()) return;
    const MatrixView<float> transformed_gradient = transformed_.view();
    aggregate_backward(context, plan_, z_gradient, transformed_gradient);
    if (!gradients.weights.empty()) {
      matmul(context, as_fp32(context, in.neighbors, neighbors_fp32_), transformed_gradient,
             neighbor_part(gradients.weights), {.transpose_a = true});
    }
    if (!gradients.neighbors.empty()) {
      matmul(context, transformed_gradient, neighbor_part(in.weights), gradients.neighbors,
             {.transpose_b = true});
    }
  }

  template <typename T>
  void backward_through_aggregate(Context& context, const LayerInputs<T>& in,
                                  MatrixView<const float> z_gradient,
                                  const LayerGradients& gradients) {
    if (!gradients.weights.empty()) {
      matmul(context, aggregate_.view(), z_gradient, neighbor_part(gradients.weights),
             {.transpose_a = true});
    }
    if (gradients.neighbors.empty()) return;
    const MatrixView<float> gradient =
        lazily(context, aggregate_gradient_, shape_.rows, shape_.neighbor_width);
    matmul(context, z_gradient, neighbor_part(in.weights), gradient, {.transpose_b = true});
    aggregate_backward(context, plan_, gradient, gradients.neighbors, {.argmax = argmax_.view()});
  }

  // Runs after the neighbours' part, because it may add to what that wrote.
  template <typename T>
  void backward_to_self(Context& context, const LayerInputs<T>& in,
                        MatrixView<const float> z_gradient, const LayerGradients& gradients) {
    if (!gradients.weights.empty() && multiplies_self_apart()) {
      matmul(context, as_fp32(context, in.self, self_fp32_), z_gradient,
             self_part(gradients.weights),
             {.transpose_a = true, .accumulate = shape_.combine == Combine::Sum});
    }
    if (!gradients.self.empty()) {
      matmul(context, z_gradient, self_part(in.weights), gradients.self,
             {.transpose_b = true, .accumulate = share_memory(gradients)});
    }
  }

  AggregationPlan plan_;
  LayerOptions options_;
  FusedLayerShape shape_;
  LayerStrategy strategy_;
  bool has_run_ = false;

  Matrix<> transformed_;
  Matrix<> aggregate_;  // With self added for Combine::Sum.
  Matrix<std::int32_t> argmax_;
  Buffer<float> norms_;

  Matrix<> aggregate_gradient_;
  Matrix<> neighbors_fp32_;
  Matrix<> self_fp32_;
};

Layer::Layer(Context& context, const AggregationPlan& plan, const LayerOptions& options)
    : state_(std::make_unique<State>(context, OpCall(context, "Layer"), plan, options)) {}
Layer::Layer(Layer&&) noexcept = default;
Layer& Layer::operator=(Layer&&) noexcept = default;
Layer::~Layer() = default;

LayerStrategy Layer::strategy() const {
  return state_->strategy();
}

void Layer::forward(Context& context, const LayerInputs<float>& inputs, MatrixView<float> y) {
  state_->forward(context, inputs, y);
}

void Layer::forward(Context& context, const LayerInputs<Bf16>& inputs, MatrixView<float> y) {
  state_->forward(context, inputs, y);
}

void Layer::backward(Context& context, const LayerInputs<float>& inputs, MatrixView<const float> y,
                     MatrixView<float> y_gradient, const LayerGradients& gradients) {
  state_->backward(context, inputs, y, y_gradient, gradients);
}

void Layer::backward(Context& context, const LayerInputs<Bf16>& inputs, MatrixView<const float> y,
                     MatrixView<float> y_gradient, const LayerGradients& gradients) {
  state_->backward(context, inputs, y, y_gradient, gradients);
}

}  // namespace hopvec

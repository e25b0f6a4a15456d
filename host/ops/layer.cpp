#include "hopvec/ops/layer.hpp"

#include <type_traits>

#include "host/ops/aggregation_plan.hpp"
#include "host/ops/layer_checks.hpp"
#include "host/ops/layer_strategy.hpp"
#include "kernels/common/layer.hpp"

namespace hopvec {
namespace {

using kernels::FusedLayerShape;
using kernels::Fusion;
using kernels::WeightBlock;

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
    if (strategy_ == LayerStrategy::Fused) return fuse(call.backend(), in, y);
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
    LayerGradients owed = gradients;
    if (strategy_ == LayerStrategy::Fused)
      fuse_backward(call.backend(), in.weights, z_gradient, owed);
    if (strategy_ == LayerStrategy::TransformFirst) {
      backward_through_transform(context, in, z_gradient, owed);
    } else {
      backward_through_aggregate(context, in, z_gradient, owed);
    }
    backward_to_self(context, in, z_gradient, owed, share_memory(gradients));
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
  void fuse(kernels::Backend& backend, const LayerInputs<T>& in, MatrixView<float> y) {
    backend.fused_layer({.shape = shape_,
                         .rows = plan_.data().forward.view(),
                         .reduction = plan_.data().reduction(),
                         .neighbors = in.neighbors,
                         .self = in.self,
                         .neighbor_weights = WeightBlock::of(neighbor_part(in.weights)),
                         .self_weights = WeightBlock::of(self_part(in.weights)),
                         .bias = in.bias.empty() ? nullptr : in.bias.data,
                         .epilogue = options_.epilogue,
                         .y = y,
                         .aggregate = aggregate_.view(),
                         .argmax = argmax_.view(),
                         .norms = norms_.data()});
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

  // With a linear aggregator, the inputs' gradient is itself a layer: over the transposed matrix,
  // with transposed weights. Where fusing that pays, this writes it and strikes it from `owed`.
  void fuse_backward(kernels::Backend& backend, MatrixView<const float> weights,
                     MatrixView<const float> z_gradient, LayerGradients& owed) const {
    const bool with_self = share_memory(owed) && owed.self.rows == owed.neighbors.rows &&
                           owed.self.cols == owed.neighbors.cols;
    const FusedLayerShape reverse{.rows = plan_.cols(),
                                  .entries = shape_.entries,
                                  .neighbor_width = shape_.out_width,
                                  .self_width = with_self ? shape_.out_width : 0,
                                  .out_width = shape_.neighbor_width,
                                  .combine = with_self ? shape_.combine : Combine::None};
    const auto& transpose = plan_.data().transpose;
    // It multiplies a row for each column, and a sampled block has many times more of those.
    const bool wide = plan_.cols() > 2 * shape_.rows;
    if (wide || owed.neighbors.empty() || !transpose || plan_.reduce() == Reduce::Max ||
        backend.fusion(reverse) != Fusion::Worthwhile ||
        transform_first_moves_less(reverse, shape_.rows, true)) {
      return;
    }
    backend.fused_layer({.shape = reverse,
                         .rows = transpose->view(),
                         .neighbors = z_gradient,
                         .self = z_gradient,
                         .neighbor_weights = WeightBlock::of(neighbor_part(weights)).transposed(),
                         .self_weights = WeightBlock::of(self_part(weights)).transposed(),
                         .y = owed.neighbors});
    owed.neighbors = {};
    if (with_self) owed.self = {};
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
                        MatrixView<const float> z_gradient, const LayerGradients& gradients,
                        bool shared) {
    if (!gradients.weights.empty() && multiplies_self_apart()) {
      matmul(context, as_fp32(context, in.self, self_fp32_), z_gradient,
             self_part(gradients.weights),
             {.transpose_a = true, .accumulate = shape_.combine == Combine::Sum});
    }
    if (!gradients.self.empty()) {
      matmul(context, z_gradient, self_part(in.weights), gradients.self,
             {.transpose_b = true, .accumulate = shared});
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

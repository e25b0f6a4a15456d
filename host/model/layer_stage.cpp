#include "host/model/layer_stage.hpp"

#include <utility>

namespace hopvec {
namespace {

constexpr Epilogue kPoolEpilogue{Activation::Relu};

class LayerStage final : public Stage {
 public:
  LayerStage(Context& context, const LayerSetup& setup, std::unique_ptr<DenseInput> input)
      : setup_(setup),
        layer_(context, setup.plan, setup.options),
        input_(std::move(input)),
        output_(context, setup.plan.rows(), setup.options.out_width) {
    if (!pools()) return;
    pooled_ = Matrix<>(context, input_->rows(), setup.options.neighbor_width);
    if (setup.options.backward)
      pooled_gradient_ = Matrix<>(context, pooled_.rows(), pooled_.cols());
  }

  void forward(Context& context, const Pass& pass) override {
    input_->begin(context, pass);
    if (pools()) {
      input_->multiply(context, setup_.pool.weights.value, pooled_.view());
      activate(context, kPoolEpilogue, pooled_.view(), as_span(setup_.pool.bias.value));
    }
    layer_.forward(context, layer_inputs(), output_.view().row_block(0, setup_.plan.rows()));
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    layer_.backward(context, layer_inputs(), output(), gradient,
                    {.neighbors = pools() ? pooled_gradient_.view() : input_gradient,
                     .self = own_rows(input_gradient),
                     .weights = setup_.parameters.weights.gradient,
                     .bias = as_span(setup_.parameters.bias.gradient)});
    if (pools()) pool_backward(context, input_gradient);
    input_->dropout_backward(context, pass, input_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override {
    return output_.view().row_block(0, setup_.plan.rows());
  }

 private:
  [[nodiscard]] bool pools() const { return !setup_.pool.weights.value.empty(); }
  [[nodiscard]] bool reads_self() const { return setup_.options.combine != Combine::None; }

  template <typename T>
  [[nodiscard]] MatrixView<T> own_rows(MatrixView<T> input) const {
    return reads_self() && input.cols > 0 ? input.row_block(0, setup_.plan.rows())
                                          : MatrixView<T>{};
  }

  [[nodiscard]] MatrixView<const float> neighbors() const {
    if (pools()) return pooled_.view();
    return setup_.neighbors.empty() ? input_->view() : setup_.neighbors;
  }

  [[nodiscard]] LayerInputs<float> layer_inputs() const {
    return {.neighbors = neighbors(),
            .self = own_rows(input_->view()),
            .weights = setup_.parameters.weights.value,
            .bias = as_span(setup_.parameters.bias.value)};
  }

  void pool_backward(Context& context, MatrixView<float> input_gradient) {
    const MatrixView<float> gradient = pooled_gradient_.view();
    activate_backward(context, kPoolEpilogue, pooled_.view(), {}, gradient, gradient,
                      as_span(setup_.pool.bias.gradient));
    input_->multiply_backward(context, gradient, setup_.pool.weights.gradient);
    if (input_gradient.empty()) return;
    matmul(context, gradient, setup_.pool.weights.value, input_gradient,
           {.transpose_b = true, .accumulate = reads_self()});
  }

  LayerSetup setup_;
  Layer layer_;
  std::unique_ptr<DenseInput> input_;
  Matrix<> pooled_;
  Matrix<> pooled_gradient_;
  Matrix<> output_;
};

class TransformFirstStage final : public Stage {
 public:
  TransformFirstStage(Context& context, const LayerSetup& setup, std::unique_ptr<StageInput> input)
      : setup_(setup),
        input_(std::move(input)),
        transformed_(context, input_->rows(), setup.options.out_width),
        output_(context, input_->rows(), setup.options.out_width),
        norms_(context, setup.options.epilogue.normalize ? input_->rows() : 0) {}

  void forward(Context& context, const Pass& pass) override {
    const Combine combine = setup_.options.combine;
    const auto& [weights, bias] = setup_.parameters;
    input_->begin(context, pass);
    input_->multiply(context, for_neighbors(weights.value), transformed_.view());
    if (combine == Combine::Concat) {
      input_->multiply(context, for_self(weights.value), output_.view());
    } else if (combine == Combine::Sum) {
      copy(context, transformed_.view(), output_.view());
    }
    aggregate(context, setup_.plan, transformed_.view(), output_.view(),
              {.accumulate = combine != Combine::None});
    activate(context, setup_.options.epilogue, output_.view(), as_span(bias.value), norms_.view());
  }

  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    const Combine combine = setup_.options.combine;
    const auto& [weights, bias] = setup_.parameters;
    const MatrixView<float> transformed_gradient = transformed_.view();
    activate_backward(context, setup_.options.epilogue, output_.view(), norms_.view(), gradient,
                      gradient, as_span(bias.gradient));
    if (combine == Combine::Concat) {
      input_->multiply_backward(context, gradient, for_self(weights.gradient));
    } else if (combine == Combine::Sum) {
      copy(context, gradient, transformed_gradient);
    }
    aggregate_backward(context, setup_.plan, gradient, transformed_gradient,
                       {.accumulate = combine == Combine::Sum});
    input_->multiply_backward(context, transformed_gradient, for_neighbors(weights.gradient));
  }

  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  [[nodiscard]] MatrixView<float> for_self(MatrixView<float> weights) const {
    return weights.row_block(0, setup_.options.self_width);
  }
  [[nodiscard]] MatrixView<float> for_neighbors(MatrixView<float> weights) const {
    const std::int64_t width = setup_.options.neighbor_width;
    return weights.row_block(weights.rows - width, width);
  }

  LayerSetup setup_;
  std::unique_ptr<StageInput> input_;
  Matrix<> transformed_;
  Matrix<> output_;
  Buffer<float> norms_;
};

}  // namespace

std::unique_ptr<Stage> make_layer_stage(Context& context, const LayerSetup& setup,
                                        std::unique_ptr<DenseInput> input) {
  return std::make_unique<LayerStage>(context, setup, std::move(input));
}

std::unique_ptr<Stage> make_transform_first_stage(Context& context, const LayerSetup& setup,
                                                  std::unique_ptr<StageInput> input) {
  return std::make_unique<TransformFirstStage>(context, setup, std::move(input));
}

}  // namespace hopvec

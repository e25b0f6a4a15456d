#include "host/model/layer_stage.hpp"

#include <utility>

#include "host/model/linear_stage.hpp"

namespace hopvec {
namespace {

class LayerStage final : public Stage {
 public:
  LayerStage(Context& context, const LayerSetup& setup, std::unique_ptr<DenseInput> input)
      : setup_(setup),
        layer_(context, setup.plan, setup.options),
        input_(std::move(input)),
        output_(context, setup.plan.rows(), setup.options.out_width) {
    const bool bf16 = stores_bf16(context);
    if (setup.neighbors) neighbors_ = dense_input(context, *setup.neighbors, {}, bf16);
    if (setup.pool.weights.value.empty()) return;
    pool_ = make_linear_stage(context, setup.pool, {Activation::Relu}, input_, reads_self());
    neighbors_ = dense_input(context, pool_->output(), {}, bf16);
    if (!setup.options.backward) return;
    pooled_gradient_ = Matrix<>(context, input_->rows(), setup.options.neighbor_width);
  }

  void forward(Context& context, const Pass& pass) override {
    pool_ ? pool_->forward(context, pass) : input_->begin(context, pass);
    if (neighbors_) neighbors_->begin(context, pass);
    const MatrixView<float> y = output_.view().row_block(0, setup_.plan.rows());
    std::visit([&](auto x) { layer_.forward(context, layer_inputs(x), y); }, input_->view());
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    const LayerGradients gradients{.neighbors = pool_ ? pooled_gradient_.view() : input_gradient,
                                   .self = own_rows(input_gradient),
                                   .weights = setup_.parameters.weights.gradient,
                                   .bias = as_span(setup_.parameters.bias.gradient)};
    std::visit(
        [&](auto x) { layer_.backward(context, layer_inputs(x), output(), gradient, gradients); },
        input_->view());
    if (pool_) return pool_->backward(context, pass, pooled_gradient_.view(), input_gradient);
    input_->dropout_backward(context, pass, input_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override {
    return output_.view().row_block(0, setup_.plan.rows());
  }

 private:
  [[nodiscard]] bool reads_self() const { return setup_.options.combine != Combine::None; }

  template <typename T>
  [[nodiscard]] MatrixView<T> own_rows(MatrixView<T> input) const {
    return reads_self() && input.cols > 0 ? input.row_block(0, setup_.plan.rows())
                                          : MatrixView<T>{};
  }

  template <typename T>
  [[nodiscard]] LayerInputs<T> layer_inputs(MatrixView<const T> x) const {
    return {.neighbors = neighbors_ ? std::get<MatrixView<const T>>(neighbors_->view()) : x,
            .self = own_rows(x),
            .weights = setup_.parameters.weights.value,
            .bias = as_span(setup_.parameters.bias.value)};
  }

  LayerSetup setup_;
  Layer layer_;
  std::shared_ptr<DenseInput> input_;
  std::unique_ptr<Stage> pool_;  ///< For Aggregator::MaxPool: it makes the neighbours of the input.
  std::unique_ptr<DenseInput> neighbors_;  ///< Unless they are the input.
  Matrix<> pooled_gradient_;
  Matrix<> output_;
};

/// COMBINE(X, AGGREGATE(X)), which is never formed: X is multiplied first, and that is aggregated.
/// The weights' first rows are for X, and their last for the aggregate.
class CombinedInput final : public StageInput {
 public:
  CombinedInput(Context& context, const LayerSetup& setup, std::unique_ptr<StageInput> x)
      : plan_(setup.plan),
        combine_(setup.options.combine),
        width_(setup.options.neighbor_width),
        x_(std::move(x)),
        product_(context, x_->rows(), setup.options.out_width) {}

  [[nodiscard]] std::int64_t rows() const override { return x_->rows(); }
  void begin(Context& context, const Pass& pass) override { x_->begin(context, pass); }

  void multiply(Context& context, MatrixView<const float> weights,
                MatrixView<float> out) const override {
    x_->multiply(context, weights.row_block(weights.rows - width_, width_), product_.view());
    if (combine_ == Combine::Concat) x_->multiply(context, weights.row_block(0, width_), out);
    if (combine_ == Combine::Sum) copy(context, product_.view(), out);
    aggregate(context, plan_, product_.view(), out, {.accumulate = combine_ != Combine::None});
  }

  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const override {
    const auto rows_from = [&](std::int64_t row) {
      return weights_gradient.row_block(row, width_);
    };
    if (combine_ == Combine::Concat) x_->multiply_backward(context, out_gradient, rows_from(0));
    if (combine_ == Combine::Sum) copy(context, out_gradient, product_.view());
    aggregate_backward(context, plan_, out_gradient, product_.view(),
                       {.accumulate = combine_ == Combine::Sum});
    x_->multiply_backward(context, product_.view(), rows_from(weights_gradient.rows - width_));
  }

 private:
  AggregationPlan plan_;
  Combine combine_;
  std::int64_t width_;
  std::unique_ptr<StageInput> x_;
  mutable Matrix<> product_;  ///< Work space: X times the aggregate's weights, or its gradient.
};

}  // namespace

std::unique_ptr<Stage> make_layer_stage(Context& context, const LayerSetup& setup,
                                        std::unique_ptr<DenseInput> input) {
  return std::make_unique<LayerStage>(context, setup, std::move(input));
}

std::unique_ptr<Stage> make_transform_first_stage(Context& context, const LayerSetup& setup,
                                                  std::unique_ptr<StageInput> input) {
  return make_linear_stage(context, setup.parameters, setup.options.epilogue,
                           std::make_shared<CombinedInput>(context, setup, std::move(input)));
}

}  // namespace hopvec

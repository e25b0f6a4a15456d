#include "host/model/stage.hpp"

namespace hopvec {
namespace {

constexpr Epilogue kPoolEpilogue{Activation::Relu};

class DenseStage final : public Stage {
 public:
  DenseStage(Context& context, const StageSetup& setup, MatrixView<const float> input)
      : setup_(setup),
        layer_(context, setup.plan, setup.layer),
        input_(input),
        output_(context, setup.plan.rows(), setup.layer.out_width) {
    const bool trained = setup.layer.backward;
    if (trained && setup.dropout > 0) dropped_ = Matrix<>(context, input.rows, input.cols);
    if (pools()) pooled_ = Matrix<>(context, input.rows, setup.layer.neighbor_width);
    if (pools() && trained) pooled_gradient_ = Matrix<>(context, input.rows, pooled_.cols());
  }

  void forward(Context& context, const Pass& pass) override {
    if (drops(pass)) dropout(context, input_, dropped_.view(), setup_.dropout, key(pass));
    if (pools()) {
      matmul(context, source(pass), setup_.pool_weights.value, pooled_.view());
      activate(context, kPoolEpilogue, pooled_.view(), as_span(setup_.pool_bias.value));
    }
    layer_.forward(context, layer_inputs(pass), output_.view());
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    layer_.backward(context, layer_inputs(pass), output_.view(), gradient,
                    {.neighbors = pools() ? pooled_gradient_.view() : input_gradient,
                     .self = reads_self() ? input_gradient : MatrixView<float>{},
                     .weights = setup_.weights.gradient,
                     .bias = as_span(setup_.bias.gradient)});
    if (pools()) pool_backward(context, pass, input_gradient);
    if (drops(pass)) dropout(context, input_gradient, input_gradient, setup_.dropout, key(pass));
  }

  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  [[nodiscard]] bool pools() const { return !setup_.pool_weights.value.empty(); }
  [[nodiscard]] bool reads_self() const { return setup_.layer.combine != Combine::None; }
  [[nodiscard]] bool drops(const Pass& pass) const { return pass.training && setup_.dropout > 0; }
  [[nodiscard]] RandomKey key(const Pass& pass) const {
    return {pass.seed, setup_.number, pass.step};
  }
  [[nodiscard]] MatrixView<const float> source(const Pass& pass) const {
    return drops(pass) ? dropped_.view() : input_;
  }

  [[nodiscard]] LayerInputs<float> layer_inputs(const Pass& pass) const {
    return {.neighbors = pools() ? pooled_.view() : source(pass),
            .self = reads_self() ? source(pass) : MatrixView<const float>{},
            .weights = setup_.weights.value,
            .bias = as_span(setup_.bias.value)};
  }

  void pool_backward(Context& context, const Pass& pass, MatrixView<float> input_gradient) {
    const MatrixView<float> gradient = pooled_gradient_.view();
    activate_backward(context, kPoolEpilogue, pooled_.view(), {}, gradient, gradient,
                      as_span(setup_.pool_bias.gradient));
    matmul(context, source(pass), gradient, setup_.pool_weights.gradient, {.transpose_a = true});
    if (input_gradient.empty()) return;
    matmul(context, gradient, setup_.pool_weights.value, input_gradient,
           {.transpose_b = true, .accumulate = reads_self()});
  }

  StageSetup setup_;
  Layer layer_;
  MatrixView<const float> input_;
  Matrix<> dropped_;
  Matrix<> pooled_;
  Matrix<> pooled_gradient_;
  Matrix<> output_;
};

}  // namespace

std::unique_ptr<Stage> make_dense_stage(Context& context, const StageSetup& setup,
                                        MatrixView<const float> input) {
  return std::make_unique<DenseStage>(context, setup, input);
}

}  // namespace hopvec

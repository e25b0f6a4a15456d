#include "host/model/linear_stage.hpp"

#include <utility>

namespace hopvec {
namespace {

class LinearStage final : public Stage {
 public:
  LinearStage(Context& context, const LayerParameters& parameters, Epilogue epilogue,
              std::shared_ptr<StageInput> input, bool adds)
      : parameters_(parameters),
        epilogue_(epilogue),
        adds_(adds),
        input_(std::move(input)),
        output_(context, input_->rows(), parameters.weights.value.cols),
        norms_(context, epilogue.normalize ? input_->rows() : 0) {}

  void forward(Context& context, const Pass& pass) override {
    input_->begin(context, pass);
    const MatrixView<float> z = output_.view().row_block(0, input_->rows());
    input_->multiply(context, parameters_.weights.value, z);
    activate(context, epilogue_, z, as_span(parameters_.bias.value), norms());
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    activate_backward(context, epilogue_, output(), norms(), gradient, gradient,
                      as_span(parameters_.bias.gradient));
    input_->multiply_backward(context, gradient, parameters_.weights.gradient);
    if (input_gradient.empty()) return;
    matmul(context, gradient, parameters_.weights.value, input_gradient,
           {.transpose_b = true, .accumulate = adds_});
    input_->dropout_backward(context, pass, input_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override {
    return output_.view().row_block(0, input_->rows());
  }

 private:
  Span<float> norms() { return norms_.view().subspan(0, epilogue_.normalize ? input_->rows() : 0); }

  LayerParameters parameters_;
  Epilogue epilogue_;
  bool adds_;
  std::shared_ptr<StageInput> input_;
  Matrix<> output_;
  Buffer<float> norms_;
};

}  // namespace

std::unique_ptr<Stage> make_linear_stage(Context& context, const LayerParameters& parameters,
                                         Epilogue epilogue, std::shared_ptr<StageInput> input,
                                         bool adds) {
  return std::make_unique<LinearStage>(context, parameters, epilogue, std::move(input), adds);
}

}  // namespace hopvec

#include "host/model/sparse_input.hpp"
#include "host/model/stage.hpp"

namespace hopvec {
namespace {

class SparseStage final : public Stage {
 public:
  SparseStage(Context& context, const StageSetup& setup, const Csr& input)
      : setup_(setup),
        input_(context, input, setup.layer.backward),
        transformed_(context, input.rows, setup.layer.out_width),
        output_(context, input.rows, setup.layer.out_width),
        norms_(context, setup.layer.epilogue.normalize ? input.rows : 0) {}

  void forward(Context& context, const Pass& pass) override {
    const Combine combine = setup_.layer.combine;
    input_.drop(context, pass.training ? setup_.dropout : 0, {pass.seed, setup_.number, pass.step});
    input_.multiply(context, for_neighbors(setup_.weights.value), transformed_.view());
    if (combine == Combine::Concat) {
      input_.multiply(context, for_self(setup_.weights.value), output_.view());
    } else if (combine == Combine::Sum) {
      copy(context, transformed_.view(), output_.view());
    }
    aggregate(context, setup_.plan, transformed_.view(), output_.view(),
              {.accumulate = combine != Combine::None});
    activate(context, setup_.layer.epilogue, output_.view(), as_span(setup_.bias.value),
             norms_.view());
  }

  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    const Combine combine = setup_.layer.combine;
    const MatrixView<float> transformed_gradient = transformed_.view();
    activate_backward(context, setup_.layer.epilogue, output_.view(), norms_.view(), gradient,
                      gradient, as_span(setup_.bias.gradient));
    if (combine == Combine::Concat) {
      input_.multiply_backward(context, gradient, for_self(setup_.weights.gradient));
    } else if (combine == Combine::Sum) {
      copy(context, gradient, transformed_gradient);
    }
    aggregate_backward(context, setup_.plan, gradient, transformed_gradient,
                       {.accumulate = combine == Combine::Sum});
    input_.multiply_backward(context, transformed_gradient, for_neighbors(setup_.weights.gradient));
  }

  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  [[nodiscard]] MatrixView<float> for_self(MatrixView<float> weights) const {
    return weights.row_block(0, setup_.layer.self_width);
  }
  [[nodiscard]] MatrixView<float> for_neighbors(MatrixView<float> weights) const {
    const std::int64_t width = setup_.layer.neighbor_width;
    return weights.row_block(weights.rows - width, width);
  }

  StageSetup setup_;
  SparseInput input_;
  Matrix<> transformed_;
  Matrix<> output_;
  Buffer<float> norms_;
};

}  // namespace

std::unique_ptr<Stage> make_sparse_stage(Context& context, const StageSetup& setup,
                                         const Csr& input) {
  return std::make_unique<SparseStage>(context, setup, input);
}

}  // namespace hopvec

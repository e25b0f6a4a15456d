#include "host/model/attention_stage.hpp"

#include <utility>

#include "host/ops/attention.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {
namespace {

class AttentionStage final : public Stage {
 public:
  AttentionStage(Context& context, const LayerSetup& setup, std::unique_ptr<StageInput> x)
      : setup_(setup),
        x_(std::move(x)),
        heads_(static_cast<int>(setup.scores.value.rows / 2)),
        width_(setup.options.out_width),
        forward_(context, setup.plan.cols(), *this),
        backward_(context, setup.options.backward ? setup.plan.cols() : 0, *this),
        statistics_(context, setup.plan.rows(), 2 * heads_),
        output_(context, setup.plan.rows(), width_),
        norms_(context, setup.options.epilogue.normalize ? setup.plan.rows() : 0) {
    zero(context, forward_.scores.view());
  }

  void forward(Context& context, const Pass& pass) override {
    const MatrixView<const float> weights = setup_.parameters.weights.value;
    const MatrixView<float> y = at_targets(output_.view());
    x_->begin(context, pass);
    x_->multiply(context, for_neighbors(weights), values(forward_));
    for (const int end : {0, 1}) {
      copy(context, setup_.scores.value.row_block(end * heads_, heads_), diagonal(forward_, end));
    }
    matmul(context, values(forward_), forward_.scores.view(), terms(forward_),
           {.transpose_b = true});
    attention(context, setup_.plan, arrays<const float>(forward_),
              {y, at_targets(statistics_.view())}, options(pass), setup_.dropout.nodes);
    if (combine() == Combine::Concat) x_->multiply(context, for_self(weights), own(forward_));
    if (combine() != Combine::None) scaled_sum(context, 1, y, 1, at_targets(own(forward_)), y);
    activate(context, setup_.options.epilogue, y, as_span(setup_.parameters.bias.value), norms());
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    const Parameter& weights = setup_.parameters.weights;
    activate_backward(context, setup_.options.epilogue, output(), norms(), gradient, gradient,
                      as_span(setup_.parameters.bias.gradient));
    zero(context, terms(backward_));  // Only targets have queries.
    attention_backward(context, setup_.plan, arrays<const float>(forward_),
                       {gradient, at_targets(statistics_.view())}, arrays<float>(backward_),
                       options(pass), setup_.dropout.nodes);
    matmul(context, terms(backward_), values(forward_), backward_.scores.view(),
           {.transpose_a = true});
    for (const int end : {0, 1}) {
      copy(context, diagonal(backward_, end),
           setup_.scores.gradient.row_block(end * heads_, heads_));
    }
    matmul(context, terms(backward_), forward_.scores.view(), values(backward_),
           {.accumulate = true});
    if (combine() == Combine::Concat) {
      zero(context, own(backward_));
      copy(context, gradient, at_targets(own(backward_)));
      x_->multiply_backward(context, own(backward_), for_self(weights.gradient));
    } else if (combine() == Combine::Sum) {
      const MatrixView<float> of_own = at_targets(own(backward_));
      scaled_sum(context, 1, of_own, 1, gradient, of_own);
    }
    x_->multiply_backward(context, values(backward_), for_neighbors(weights.gradient));
    if (input_gradient.empty()) return;
    matmul(context, values(backward_), for_neighbors(weights.value), input_gradient,
           {.transpose_b = true});
    if (combine() == Combine::Concat) {
      matmul(context, gradient, for_self(weights.value), at_targets(input_gradient),
             {.transpose_b = true, .accumulate = true});
    }
    x_->dropout_backward(context, pass, input_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override {
    return at_targets(output_.view());
  }

 private:
  /// What the forward pass makes, or the gradients of the same.
  struct Arrays {
    Arrays(Context& context, std::int64_t nodes, const AttentionStage& stage)
        : values(context, nodes, stage.width_),
          own(context, stage.combine() == Combine::Concat ? nodes : 0, stage.width_),
          terms(context, nodes, 2 * stage.heads_),
          scores(context, 2 * stage.heads_, stage.width_) {}

    Matrix<> values;
    Matrix<> own;
    Matrix<> terms;   ///< Each node's queries, and then its keys.
    Matrix<> scores;  ///< The parameter, with zeros in other heads' columns, for one product.
  };

  [[nodiscard]] Combine combine() const { return setup_.options.combine; }

  // A sampled block's plan shrinks to each sample.
  template <typename T>
  [[nodiscard]] MatrixView<T> at_targets(MatrixView<T> all) const {
    return all.row_block(0, setup_.plan.rows());
  }
  [[nodiscard]] MatrixView<float> at_sources(Matrix<>& all) const {
    return all.view().row_block(0, setup_.plan.cols());
  }
  [[nodiscard]] MatrixView<float> values(Arrays& of) const { return at_sources(of.values); }
  [[nodiscard]] MatrixView<float> terms(Arrays& of) const { return at_sources(of.terms); }
  [[nodiscard]] MatrixView<float> own(Arrays& of) const {
    return at_sources(combine() == Combine::Concat ? of.own : of.values);
  }
  Span<float> norms() {
    return norms_.view().subspan(0, norms_.size() == 0 ? 0 : setup_.plan.rows());
  }

  template <typename T>
  [[nodiscard]] MatrixView<T> for_self(MatrixView<T> weights) const {
    return weights.row_block(0, setup_.options.self_width);
  }
  template <typename T>
  [[nodiscard]] MatrixView<T> for_neighbors(MatrixView<T> weights) const {
    const std::int64_t rows = setup_.options.neighbor_width;
    return weights.row_block(weights.rows - rows, rows);
  }

  /// Each head's own columns, of the queries' rows or of the keys'.
  [[nodiscard]] MatrixView<float> diagonal(Arrays& of, int end) const {
    const MatrixView<float> rows = of.scores.view().row_block(end * heads_, heads_);
    return {rows.data, heads_, width_ / heads_, width_ + width_ / heads_, rows.device};
  }

  template <typename T>
  [[nodiscard]] AttentionArrays<T> arrays(Arrays& of) const {
    return {at_targets(terms(of)).col_block(0, heads_), terms(of).col_block(heads_, heads_),
            values(of)};
  }
  [[nodiscard]] AttentionOptions options(const Pass& pass) const {
    const float rate = setup_.drops_coefficients ? setup_.dropout.rate(pass) : 0;
    return {.heads = heads_, .dropout = rate, .key = setup_.dropout.key(pass)};
  }

  LayerSetup setup_;
  std::unique_ptr<StageInput> x_;
  int heads_;
  std::int64_t width_;
  Arrays forward_;
  Arrays backward_;
  Matrix<> statistics_;
  Matrix<> output_;
  Buffer<float> norms_;
};

}  // namespace

std::unique_ptr<Stage> make_attention_stage(Context& context, const LayerSetup& setup,
                                            std::unique_ptr<StageInput> x) {
  return std::make_unique<AttentionStage>(context, setup, std::move(x));
}

}  // namespace hopvec

#include "host/model/input.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

MatrixView<float> as_column(Buffer<float>& buffer) {
  return as_matrix(buffer.view(), buffer.size(), 1);
}

class SparseInput final : public StageInput {
 public:
  SparseInput(Context& context, const Csr& x, InputDropout dropout, bool trained)
      : dropout_(dropout), plan_(context, x.view(), {.backward = trained}) {
    if (!trained || dropout.training_rate == 0) return;
    values_ = Buffer<float>(context, x.weights);
    kept_ = Buffer<float>(context, values_.size());
  }

  [[nodiscard]] std::int64_t rows() const override { return plan_.rows(); }

  void begin(Context& context, const Pass& pass) override {
    current_ = {};
    if (dropout_.rate(pass) == 0) return;
    dropout(context, as_column(values_), as_column(kept_), dropout_.rate(pass), dropout_.key(pass));
    current_ = kept_.view();
  }

  void multiply(Context& context, MatrixView<const float> weights,
                MatrixView<float> out) const override {
    aggregate(context, plan_, weights, out, {.values = current_});
  }

  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const override {
    aggregate_backward(context, plan_, out_gradient, weights_gradient, {.values = current_});
  }

 private:
  InputDropout dropout_;
  AggregationPlan plan_;
  Buffer<float> values_;
  Buffer<float> kept_;
  Span<const float> current_;  ///< Empty if the pass reads the plan's own values.
};

}  // namespace

DenseInput::DenseInput(Context& context, MatrixView<const float> x, InputDropout dropout)
    : x_(x), dropout_(dropout), dropped_(context, dropout.training_rate > 0 ? x.rows : 0, x.cols) {}

DenseInput::DenseInput(Context& context, const HostMatrix<>& x, InputDropout dropout)
    : DenseInput(context, x.view(), dropout) {
  owned_ = Matrix<>(context, x.view());
  x_ = owned_.view();
}

std::int64_t DenseInput::rows() const {
  return followed_ ? std::min(followed_->rows(), x_.rows) : x_.rows;
}

void DenseInput::begin(Context& context, const Pass& pass) {
  current_ = x_.row_block(0, rows());
  if (dropout_.rate(pass) == 0) return;
  const MatrixView<float> dropped = dropped_.view().row_block(0, rows());
  drop(context, pass, current_, dropped);
  current_ = dropped;
}

void DenseInput::multiply(Context& context, MatrixView<const float> weights,
                          MatrixView<float> out) const {
  matmul(context, current_, weights, out);
}

void DenseInput::multiply_backward(Context& context, MatrixView<const float> out_gradient,
                                   MatrixView<float> weights_gradient) const {
  matmul(context, current_, out_gradient, weights_gradient, {.transpose_a = true});
}

void DenseInput::dropout_backward(Context& context, const Pass& pass,
                                  MatrixView<float> gradient) const {
  if (dropout_.rate(pass) > 0) drop(context, pass, gradient, gradient);
}

void DenseInput::drop(Context& context, const Pass& pass, MatrixView<const float> x,
                      MatrixView<float> out) const {
  dropout(context, x, out, dropout_.rate(pass), dropout_.key(pass),
          dropout_.nodes.subspan(0, std::min(dropout_.nodes.size, x.rows)));
}

std::unique_ptr<StageInput> sparse_input(Context& context, const Csr& x, InputDropout dropout,
                                         bool trained) {
  return std::make_unique<SparseInput>(context, x, dropout, trained);
}

void check_features(const NetworkSetup& setup) {
  const std::int64_t width = checked_width(setup.features, setup.graph.nodes());
  require(width == setup.architecture.inputs,
          "the features have {} columns, but the model was trained on {}", width,
          setup.architecture.inputs);
}

}  // namespace hopvec

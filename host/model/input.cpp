#include "host/model/input.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "host/graph/csr.hpp"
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
      : dropout_(dropout), by_row_{AggregationPlan(context, x.view(), {.backward = false})} {
    if (!trained) return;
    std::vector<std::int32_t> positions;
    const Csr columns = transpose(x.view(), &positions);
    by_column_ = {AggregationPlan(context, columns.view(), {.backward = false})};
    if (dropout.training_rate == 0) return;

    const std::int64_t entries = std::ssize(x.indices);
    require(entries <= std::numeric_limits<NodeId>::max(),
            "dropout on {} sparse entries is past the limit of 2^31 - 1", entries);
    for (std::int64_t e = 0; e < entries; ++e) {
      positions[e] += static_cast<std::int32_t>(x.offsets[columns.indices[e]]);
    }
    by_row_.kept = Buffer<float>(context, entries);
    by_column_->kept = Buffer<float>(context, entries);
    values_ = Buffer<float>(context, x.weights);
    entry_by_column_ = Buffer<NodeId>(context, positions);
  }

  [[nodiscard]] std::int64_t rows() const override { return by_row_.plan.rows(); }

  void begin(Context& context, const Pass& pass) override {
    dropping_ = dropout_.rate(pass) > 0;
    if (!dropping_) return;
    dropout(context, as_column(values_), as_column(by_row_.kept), dropout_.rate(pass),
            dropout_.key(pass));
    gather_rows(context, as_column(by_row_.kept), entry_by_column_.view(),
                as_column(by_column_.value().kept));
  }

  void multiply(Context& context, MatrixView<const float> weights,
                MatrixView<float> out) const override {
    gather(context, by_row_, weights, out);
  }

  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const override {
    gather(context, by_column_.value(), out_gradient, weights_gradient);
  }

 private:
  struct Orientation {
    AggregationPlan plan;
    Buffer<float> kept = {};
  };

  void gather(Context& context, const Orientation& orientation, MatrixView<const float> factor,
              MatrixView<float> out) const {
    if (dropping_) {
      aggregate(context, orientation.plan, factor, out, {.values = orientation.kept.view()});
    } else {
      aggregate(context, orientation.plan, factor, out);
    }
  }

  InputDropout dropout_;
  Orientation by_row_;
  std::optional<Orientation> by_column_;
  Buffer<float> values_;
  Buffer<NodeId> entry_by_column_;
  bool dropping_ = false;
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

#include "host/model/input.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "host/graph/csr.hpp"
#include "host/model/feature_view.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/require.hpp"
#include "kernels/common/elementwise.hpp"

namespace hopvec {
namespace {

MatrixView<float> as_column(Buffer<float>& buffer) {
  return as_matrix(buffer.view(), buffer.size(), 1);
}

class SparseInput final : public StageInput {
 public:
  /// `first_entry` is that of x in the whole graph's features.
  SparseInput(Context& context, CsrView x, InputDropout dropout, bool trained,
              std::int64_t first_entry = 0)
      : dropout_(dropout),
        plan_(context, x, {.backward = trained}),
        padding_(first_entry % kernels::kDropoutsPerDraw),
        first_entry_(first_entry - padding_) {
    if (!trained || dropout.training_rate == 0) return;
    values_ = Buffer<float>(context, padding_ + x.entries);
    zero(context, values_.view().subspan(0, padding_));
    copy(context, {x.weights, x.entries, x.device}, values_.view().subspan(padding_, x.entries));
    kept_ = Buffer<float>(context, values_.size());
  }

  [[nodiscard]] std::int64_t rows() const override { return plan_.rows(); }

  void begin(Context& context, const Pass& pass) override {
    current_ = {};
    if (dropout_.rate(pass) == 0) return;
    dropout<float>(context, as_column(values_), as_column(kept_), dropout_.rate(pass),
                   dropout_.key(pass), {}, first_entry_);
    current_ = kept_.view().subspan(padding_, kept_.size() - padding_);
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
  std::int64_t padding_;  ///< Before the values, back to where a draw of dropout starts.
  std::int64_t first_entry_;
  Buffer<float> values_;
  Buffer<float> kept_;
  Span<const float> current_;  ///< Empty if the pass reads the plan's own values.
};

void scale_on_device(Context& context, MatrixView<const float> x, const FeatureScaling& scaling,
                     std::int64_t block_rows, StoredMatrix& out) {
  const Features features = FeatureView{context, x};
  if (auto* floats = std::get_if<Matrix<>>(&out)) {
    return fill_features(features, scaling, 0, floats->view());
  }
  Matrix<> block(context, block_rows, x.cols);
  for (std::int64_t first = 0; first < x.rows; first += block_rows) {
    const MatrixView<float> part = block.view().row_block(0, std::min(block_rows, x.rows - first));
    fill_features(features, scaling, first, part);
    convert(context, part, std::get<Matrix<Bf16>>(out).view().row_block(first, part.rows));
  }
}

}  // namespace

DenseInput::DenseInput(Context& context, StoredView x, InputDropout dropout, bool bf16)
    : x_(x), dropout_(dropout) {
  const bool is_bf16 = std::holds_alternative<MatrixView<const Bf16>>(x);
  const bool changes = dropout.training_rate > 0 || (bf16 && !is_bf16);
  changed_ = stored_matrix(context, changes ? row_count(x) : 0, col_count(x), bf16 || is_bf16);
}

DenseInput::DenseInput(Context& context, StoredMatrix x, InputDropout dropout)
    : DenseInput(context, view_of(x), dropout) {
  owned_ = std::move(x);
}

std::int64_t DenseInput::rows() const {
  return most_rows_ ? std::min(most_rows_(), row_count(x_)) : row_count(x_);
}

template <typename From, typename To>
void DenseInput::drop(Context& context, const Pass& pass, MatrixView<const From> x,
                      MatrixView<To> out) const {
  dropout(context, x, out, dropout_.rate(pass), dropout_.key(pass),
          dropout_.nodes.subspan(0, std::min(dropout_.nodes.size, x.rows)), dropout_.first_row);
}

void DenseInput::begin(Context& context, const Pass& pass) {
  const auto read = [&]<typename From, typename To>(MatrixView<const From> all,
                                                    Matrix<To>& changed) -> StoredView {
    const MatrixView<const From> x = all.row_block(0, rows());
    if constexpr (sizeof(From) >= sizeof(To)) {
      if (dropout_.rate(pass) == 0 && std::is_same_v<From, To>) return x;
      const MatrixView<To> out = changed.view().row_block(0, x.rows);
      if (dropout_.rate(pass) > 0) {
        drop(context, pass, x, out);
      } else if constexpr (!std::is_same_v<From, To>) {
        convert(context, x, out);
      }
      return out;
    } else {
      return x;  // The constructor never pairs these.
    }
  };
  current_ = std::visit(read, x_, changed_);
}

void DenseInput::multiply(Context& context, MatrixView<const float> weights,
                          MatrixView<float> out) const {
  std::visit([&](auto x) { matmul(context, x, weights, out); }, current_);
}

void DenseInput::multiply_backward(Context& context, MatrixView<const float> out_gradient,
                                   MatrixView<float> weights_gradient) const {
  weight_gradient(context, current_, out_gradient, Activation::Identity, weights_gradient);
}

void DenseInput::dropout_backward(Context& context, const Pass& pass,
                                  MatrixView<float> gradient) const {
  if (dropout_.rate(pass) > 0) drop<float>(context, pass, gradient, gradient);
}

StoredMatrix placed_features(Context& context, const NetworkSetup& setup, bool bf16) {
  const auto [first_node, nodes] = setup.own_rows();
  const std::int64_t cols = setup.architecture.inputs;
  StoredMatrix placed = stored_matrix(context, nodes, cols, bf16);
  const std::int64_t rows = std::min(nodes, std::max<std::int64_t>(1, (1 << 23) / cols));
  const auto* view = std::get_if<FeatureView>(&setup.features);
  if (view != nullptr && view->values.device == context.device()) {
    scale_on_device(context, setup.own_rows().of(view->values), setup.architecture.scaling, rows,
                    placed);
    return placed;
  }
  auto block = HostMatrix<>::zeros(rows, cols);
  auto rounded = HostMatrix<Bf16>::zeros(bf16 ? rows : 0, cols);
  for (std::int64_t first = 0; first < nodes; first += rows) {
    const MatrixView<float> part = block.view().row_block(0, std::min(rows, nodes - first));
    fill_features(setup.features, setup.architecture.scaling, first_node + first, part);
    if (bf16) {
      std::ranges::transform(block.values, rounded.values.begin(), kernels::to_bf16);
      copy(context, rounded.view().row_block(0, part.rows),
           std::get<Matrix<Bf16>>(placed).view().row_block(first, part.rows));
    } else {
      copy(context, part, std::get<Matrix<>>(placed).view().row_block(first, part.rows));
    }
  }
  return placed;
}

std::unique_ptr<StageInput> sparse_input(Context& context, const Csr& x, InputDropout dropout,
                                         bool trained) {
  return std::make_unique<SparseInput>(context, x.view(), dropout, trained);
}

std::unique_ptr<StageInput> sparse_feature_input(const NetworkSetup& setup, InputDropout dropout) {
  const FeatureScaling& scaling = setup.architecture.scaling;
  const bool trained = setup.parameters.trained();
  if (setup.split) {
    const Csr all = sparse_features(setup.features, scaling);
    const Share own = setup.own_rows();
    std::vector<std::int64_t> offsets;
    return std::make_unique<SparseInput>(setup.context,
                                         row_block(all.view(), own.first, own.count, offsets),
                                         dropout, trained, all.offsets[own.first]);
  }
  const auto* view = std::get_if<FeatureView>(&setup.features);
  if (view == nullptr || view->values.device != setup.context.device() ||
      only_counts(setup.context)) {
    return sparse_input(setup.context, sparse_features(setup.features, scaling), dropout, trained);
  }
  const SparseFeatures rows =
      FeatureSurvey({setup.context, view->values}, scaling, FeatureSurvey::ToWrite).sparse();
  return std::make_unique<SparseInput>(setup.context, rows.view, dropout, trained);
}

void check_features(const NetworkSetup& setup) {
  const std::int64_t width = checked_width(setup.features, setup.graph.nodes());
  require(width == setup.architecture.inputs,
          "the features have {} columns, but the model was trained on {}", width,
          setup.architecture.inputs);
}

}  // namespace hopvec

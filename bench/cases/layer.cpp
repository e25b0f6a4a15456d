// GraphSAGE's layer: relu([x, mean of the neighbours' x] * weights + bias).
#include "hopvec/ops/layer.hpp"

#include <algorithm>
#include <cmath>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "host/graph/csr.hpp"

namespace hopvec::bench {
namespace {

constexpr Epilogue kEpilogue{Activation::Relu};

enum class Pass { Forward, Bf16Forward, Training };

template <typename View>
auto only_row(View view) {
  return Span<std::remove_pointer_t<decltype(view.data)>>{view.data, view.cols, view.device};
}

/// A layer with all its operands, on the device or on the reference back end.
struct Operands {
  Matrix<> x, weights, bias, y;
  Matrix<> y_gradient, x_gradient, weights_gradient, bias_gradient;

  /// The layer's own rows are the first of x.
  [[nodiscard]] LayerInputs<float> inputs() const {
    return {x.view(), x.view().row_block(0, y.rows()), weights.view(), only_row(bias.view())};
  }

  void allocate_gradients(Context& context) {
    y_gradient = Matrix<>(context, y.rows(), y.cols());
    x_gradient = Matrix<>(context, x.rows(), x.cols());
    weights_gradient = Matrix<>(context, weights.rows(), weights.cols());
    bias_gradient = Matrix<>(context, 1, bias.cols());
  }

  void backward(Context& context, Layer& layer) {
    layer.backward(context, inputs(), y.view(), y_gradient.view(),
                   {x_gradient.view(), x_gradient.view().row_block(0, y.rows()),
                    weights_gradient.view(), only_row(bias_gradient.view())});
  }
};

class LayerCase final : public Case {
 public:
  LayerCase(const Setting& setting, LayerShape shape, LayerStrategy strategy, Pass pass)
      : Case(setting),
        pass_(pass),
        shape_(shape),
        tolerance_(tolerance(setting, pass)),
        layer_(plan_layer(timed_plan<AggregationPlan>(graph_, plan_options()), strategy)),
        ours_{random_matrix(context_, graph_.rows, shape.in),
              random_matrix(context_, 2 * shape.in, shape.out, 1 / std::sqrt(shape.in)),
              random_matrix(context_, 1, shape.out, 0.1F),
              Matrix<>(context_, graph_.rows, shape.out)},
        sample_(sample_rows(graph_)),
        reference_layer_(reference_, {reference_, sample_.matrix.view(), plan_options()},
                         layer_options(LayerStrategy::AggregateFirst)) {
    if (pass == Pass::Training) ours_.allocate_gradients(context_);
    if (pass == Pass::Bf16Forward) {
      x_bf16_ = Matrix<Bf16>(context_, graph_.rows, shape.in);
      convert(context_, ours_.x.view(), x_bf16_.view());
      convert(context_, x_bf16_.view(), ours_.x.view());
    }
    solve_sample();
  }

  void refresh() override {
    if (pass_ == Pass::Training) randomize(context_, ours_.y_gradient.view());
  }

  void run() override {
    forward();
    if (pass_ == Pass::Training) ours_.backward(context_, layer_);
  }

  void check() override {
    check_baseline([this] { forward(); });
    if (pass_ == Pass::Training) check_backward();
  }

  void check_baseline(const Run& baseline) override {
    spoil(context_, ours_.y.view());
    baseline();
    compare("the layer's output", fetch(context_, ours_.y.view(), sample_.rows), expected_.y);
  }

  std::vector<Baseline> baselines() override {
    if (pass_ != Pass::Forward) return {};
    mean_weights_.resize(graph_.entries);
    for (std::int64_t row = 0; row < graph_.rows; ++row) {
      const std::int64_t degree = row_length(graph_, row);
      if (degree == 0) continue;
      std::fill_n(&mean_weights_[graph_.offsets[row]], degree, 1 / static_cast<float>(degree));
    }
    CsrView mean = graph_;
    mean.weights = mean_weights_.data();
    std::vector<Baseline> all;
    for (const auto& product : platform_.sparse_products(mean)) {
      all.push_back(
          {product.name + ", GEMM, epilogue", [=, this] { return aggregate_first(product); }});
      all.push_back(
          {"GEMM, " + product.name + ", epilogue", [=, this] { return transform_first(product); }});
    }
    return all;
  }

  [[nodiscard]] Work work() const override {
    const double in_bytes = shape_.in * (pass_ == Pass::Bf16Forward ? 2 : 4);
    const double passes = pass_ == Pass::Training ? 2 : 1;
    const double products = pass_ == Pass::Training ? 3 : 1;
    return {.items = entries(),
            .bytes = passes * (4 * entries() + nodes() * (in_bytes + 4 * shape_.out)),
            .flops = products * 4 * nodes() * shape_.in * shape_.out};
  }

 private:
  static double tolerance(const Setting& setting, Pass pass) {
    if (setting.context.device().kind == DeviceKind::Cpu) return kFp32Tolerance;
    if (setting.options.context.precision == Precision::StrictFp32) return kFp32Tolerance;
    return pass == Pass::Bf16Forward ? kBf16Tolerance : kTf32Tolerance;
  }

  [[nodiscard]] AggregationPlanOptions plan_options() const {
    return {.reduce = Reduce::Mean, .backward = pass_ == Pass::Training};
  }

  [[nodiscard]] LayerOptions layer_options(LayerStrategy strategy) const {
    return {.neighbor_width = shape_.in,
            .out_width = shape_.out,
            .epilogue = kEpilogue,
            .strategy = strategy,
            .backward = pass_ == Pass::Training};
  }

  Layer plan_layer(const AggregationPlan& plan, LayerStrategy strategy) {
    try {
      return timed_plan<Layer>(plan, layer_options(strategy));
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      if (strategy == LayerStrategy::Fused) throw Unsupported(error.what());
      throw;
    }
  }

  void forward() {
    const LayerInputs<float> inputs = ours_.inputs();
    if (pass_ == Pass::Bf16Forward) {
      const LayerInputs<Bf16> narrow{x_bf16_.view(), x_bf16_.view(), inputs.weights, inputs.bias};
      layer_.forward(context_, narrow, ours_.y.view());
    } else {
      layer_.forward(context_, inputs, ours_.y.view());
    }
  }

  void solve_sample() {
    expected_ = {{reference_, std::ssize(sample_.columns), shape_.in},
                 {reference_, to_host(context_, ours_.weights.view()).view()},
                 {reference_, to_host(context_, ours_.bias.view()).view()},
                 {reference_, std::ssize(sample_.rows), shape_.out}};
    fetch(context_, ours_.x.view(), sample_.columns, expected_.x.view());
    reference_layer_.forward(reference_, expected_.inputs(), expected_.y.view());
  }

  /// With a gradient on the sampled rows alone, the whole backward pass equals the sample's.
  void check_backward() {
    expected_.allocate_gradients(reference_);
    randomize(reference_, expected_.y_gradient.view());
    zero(context_, ours_.y_gradient.view());
    for (std::int64_t row = 0; row < expected_.y.rows(); ++row) {
      copy(context_, expected_.y_gradient.view().row_block(row, 1),
           ours_.y_gradient.view().row_block(sample_.rows[row], 1));
    }
    // Rounding can put an output on the other side of ReLU's corner, so both passes read one y.
    copy(reference_, fetch(context_, ours_.y.view(), sample_.rows).view(), expected_.y.view());
    expected_.backward(reference_, reference_layer_);

    for (Matrix<>* gradient : {&ours_.x_gradient, &ours_.weights_gradient, &ours_.bias_gradient}) {
      spoil(context_, gradient->view());
    }
    ours_.backward(context_, layer_);
    compare("the input's gradient", fetch(context_, ours_.x_gradient.view(), sample_.columns),
            expected_.x_gradient);
    compare("the weights' gradient", to_host(context_, ours_.weights_gradient.view()),
            expected_.weights_gradient);
    compare("the bias's gradient", to_host(context_, ours_.bias_gradient.view()),
            expected_.bias_gradient);
  }

  void compare(const char* what, const HostMatrix<>& actual, const Matrix<>& expected) {
    require_close(what, actual, to_host(reference_, expected.view()), tolerance_);
  }

  /// One GEMM. x is already in the left half of its input, as an earlier layer could leave it.
  Run aggregate_first(const Algorithm<SparseProduct>& product) {
    const auto joined = std::make_shared<Matrix<>>(context_, graph_.rows, 2 * shape_.in);
    const LayerInputs<float> inputs = ours_.inputs();
    copy(context_, inputs.self, joined->view().col_block(0, shape_.in));
    const Run multiply = product.prepare(
        context_, {inputs.neighbors, joined->view().col_block(shape_.in, shape_.in)});
    return [=, this] {
      multiply();
      matmul(context_, joined->view(), inputs.weights, ours_.y.view());
      activate(context_, kEpilogue, ours_.y.view(), inputs.bias);
    };
  }

  Run transform_first(const Algorithm<SparseProduct>& product) {
    const auto messages = std::make_shared<Matrix<>>(context_, graph_.rows, shape_.out);
    const LayerInputs<float> inputs = ours_.inputs();
    const Run multiply =
        product.prepare(context_, {std::as_const(*messages).view(), ours_.y.view(), true});
    return [=, this] {
      matmul(context_, inputs.self, inputs.weights.row_block(0, shape_.in), ours_.y.view());
      matmul(context_, inputs.neighbors, inputs.weights.row_block(shape_.in, shape_.in),
             messages->view());
      multiply();
      activate(context_, kEpilogue, ours_.y.view(), inputs.bias);
    };
  }

  Pass pass_;
  LayerShape shape_;
  double tolerance_;
  Layer layer_;
  Operands ours_;
  Matrix<Bf16> x_bf16_;
  std::vector<float> mean_weights_;
  RowSample sample_;
  Context reference_ = reference_context();
  Layer reference_layer_;
  Operands expected_;
};

}  // namespace

void add_layer_cases(const Options& options, std::vector<Recipe>& recipes) {
  for (const LayerShape shape : options.layers) {
    const auto add = [&](const char* family, LayerStrategy strategy, Pass pass) {
      const std::string name = std::to_string(shape.in) + "x" + std::to_string(shape.out);
      recipes.push_back(recipe<LayerCase>(family, name, shape, strategy, pass));
    };
    add("layer", LayerStrategy::Auto, Pass::Forward);
    add("layer_fused", LayerStrategy::Fused, Pass::Forward);
    add("layer_transform_first", LayerStrategy::TransformFirst, Pass::Forward);
    add("layer_aggregate_first", LayerStrategy::AggregateFirst, Pass::Forward);
    add("layer_bf16", LayerStrategy::Auto, Pass::Bf16Forward);
    add("layer_training", LayerStrategy::Auto, Pass::Training);
  }
}

}  // namespace hopvec::bench

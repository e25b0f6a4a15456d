#include "hopvec/ops/layer.hpp"

#include <algorithm>
#include <type_traits>

#include "host/ops/dense.hpp"
#include "host/ops/idle_rows.hpp"
#include "host/ops/layer_checks.hpp"
#include "host/ops/layer_strategy.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "kernels/common/layer.hpp"

namespace hopvec {
namespace {

using kernels::FusedLayerShape;
using kernels::Fusion;
using kernels::WeightBlock;

/// The plan of a sampled block shrinks to each sample.
struct Extent {
  std::int64_t now;
  std::int64_t most;
};

// For work space that only some uses of a layer need: the first such call allocates it.
template <typename T>
MatrixView<T> lazily(Context& context, Matrix<T>& memory, Extent rows, std::int64_t cols) {
  if (memory.view().empty()) memory = Matrix<T>(context, rows.most, cols);
  return memory.view().row_block(0, rows.now);
}

// For the gradients of edge values and of transposed weights, which no sampled block has.
template <typename T>
MatrixView<const float> as_fp32(Context& context, MatrixView<const T> x, Matrix<>& staging) {
  if constexpr (std::is_same_v<T, float>) {
    return x;
  } else {
    convert(context, x, lazily(context, staging, {x.rows, x.rows}, x.cols));
    return staging.view();
  }
}

}  // namespace

class Layer::State {
 public:
  State(const OpCall& call, const AggregationPlan& plan, const LayerOptions& options)
      : plan_(plan),
        options_(options),
        shape_(checked_layer_shape(call, plan, options)),
        full_(shape_),
        most_cols_(plan.cols()),
        strategy_(choose_strategy(call, plan, shape_, options)),
        fuses_after_gather_(strategy_ == LayerStrategy::AggregateFirst &&
                            call.backend().fusion(shape_) == Fusion::AfterGather) {
    if (options.strategy != LayerStrategy::Auto || aggregated_rows() == shape_.rows) return;
    if (strategy_ == LayerStrategy::Fused) strategy_ = LayerStrategy::AggregateFirst;
  }

  [[nodiscard]] LayerStrategy strategy() const { return strategy_; }

  template <typename T>
  void forward(Context& context, const LayerInputs<T>& in, MatrixView<float> y,
               const std::optional<LayerTape>& tape) {
    const OpCall call(context, "Layer::forward");
    follow_plan();
    check_layer_inputs(call, plan_, shape_, options_.transposed_weights, in);
    check_layer_result(call, shape_, in, "y", y);
    choose_tape(context, call, tape);
    has_run_ = has_run_ || !tape;
    if (y.empty()) return;
    if (strategy_ == LayerStrategy::Fused) return fuse(context, in, y);
    if (strategy_ == LayerStrategy::TransformFirst) {
      transform_first(context, in, y);
    } else {
      gather_apart(context, in);
      const std::int64_t rows = aggregated_rows();
      if (fuses_after_gather_ && rows == y.rows) return fuse(context, in, y);
      const bool has_self = multiplies_self_apart();
      const bool transposed = options_.transposed_weights;
      if (has_self) matmul(context, in.self, self_part(in), y, {.transpose_b = transposed});
      multiply_first_rows(context, tape_.aggregate.row_block(0, rows), neighbor_part(in), y,
                          {.transpose_b = transposed, .accumulate = has_self});
    }
    activate(context, options_.epilogue, y, in.bias, tape_.norms);
  }

  template <typename T>
  void backward(Context& context, const LayerInputs<T>& in, MatrixView<const float> y,
                MatrixView<float> y_gradient, const LayerGradients& gradients,
                const std::optional<LayerTape>& tape) {
    const OpCall call(context, "Layer::backward");
    follow_plan();
    call.require(options_.backward, "the layer was made with backward = false");
    call.require(has_run_ || tape, "there has been no forward pass");
    check_layer_inputs(call, plan_, shape_, options_.transposed_weights, in);
    check_layer_gradients(call, plan_, shape_, options_.transposed_weights, in, y, y_gradient,
                          gradients);
    choose_tape(context, call, tape);

    const MatrixView<float> z_gradient = y_gradient;
    const auto [activation, normalize] = options_.epilogue;
    if (!y.empty() || activation != Activation::Identity || normalize || !gradients.bias.empty()) {
      call.matrix("y", y, shape_.rows, shape_.out_width);
      activate_backward(context, options_.epilogue, y, tape_.norms, y_gradient, z_gradient,
                        gradients.bias);
    }
    LayerGradients owed = gradients;
    const MatrixView<const float> live = live_rows(z_gradient);
    if (strategy_ == LayerStrategy::Fused && live.rows == shape_.rows) {
      fuse_backward(context, in, z_gradient, owed);
    }
    if (strategy_ == LayerStrategy::TransformFirst) {
      backward_through_transform(context, in, z_gradient, owed);
    } else {
      backward_through_aggregate(context, in,
                                 live.row_block(0, std::min(live.rows, aggregated_rows())), owed);
    }
    backward_to_self(context, in, live, owed, share_memory(gradients));
  }

 private:
  void follow_plan() {
    shape_.rows = plan_.rows();
    shape_.entries = data_of(plan_).forward.rows.csr.entries;
  }

  /// The aggregate is zero from here on.
  [[nodiscard]] std::int64_t aggregated_rows() const {
    const bool skips = options_.skips_idle_rows && shape_.combine != Combine::Sum;
    return skips ? rows_before_idle(data_of(plan_).forward.rows.csr) : shape_.rows;
  }
  [[nodiscard]] MatrixView<const float> live_rows(MatrixView<const float> gradient) const {
    return options_.skips_idle_rows ? gradient.row_block(0, rows_before_idle(gradient)) : gradient;
  }

  void choose_tape(Context& context, const OpCall& call, const std::optional<LayerTape>& callers) {
    const auto part = [&]<typename T>(const char* name, bool needed, MatrixView<T> given,
                                      Matrix<T>& own, std::int64_t cols) -> MatrixView<T> {
      if (!needed) return {};
      if (!callers) return lazily(context, own, {shape_.rows, full_.rows}, cols);
      call.matrix(name, given, shape_.rows, cols);
      return given;
    };
    const LayerTape given = callers.value_or(LayerTape{});
    const bool keeps = options_.backward;
    const bool aggregates =
        strategy_ == LayerStrategy::AggregateFirst || (strategy_ == LayerStrategy::Fused && keeps);
    const MatrixView<float> norms = part("the tape's norms", keeps && options_.epilogue.normalize,
                                         as_matrix(given.norms, given.norms.size, 1), norms_, 1);
    tape_ = {part("the tape's aggregate", aggregates, given.aggregate, aggregate_,
                  shape_.neighbor_width),
             part("the tape's argmax", keeps && plan_.reduce() == Reduce::Max, given.argmax,
                  argmax_, shape_.neighbor_width),
             {norms.data, norms.rows, norms.device}};
  }

  MatrixView<float> transformed(Context& context) {
    return lazily(context, transformed_, {plan_.cols(), most_cols_}, shape_.out_width);
  }

  // Of the weights of some inputs or gradients. Empty if those are left out.
  template <typename Arrays>
  [[nodiscard]] auto neighbor_part(const Arrays& of) const {
    if (options_.transposed_weights || of.weights.empty()) return of.weights;
    return of.weights.row_block(shape_.neighbor_offset(), shape_.neighbor_width);
  }
  template <typename Arrays>
  [[nodiscard]] auto self_part(const Arrays& of) const {
    if (options_.transposed_weights)
      return shape_.combine == Combine::Concat ? of.self_weights : of.weights;
    return of.weights.empty() ? of.weights : of.weights.row_block(0, shape_.self_width);
  }
  [[nodiscard]] WeightBlock block_of(MatrixView<const float> part) const {
    const WeightBlock block = WeightBlock::of(part);
    return options_.transposed_weights ? block.transposed() : block;
  }

  // What a gather is to read of `values`: with bf16 inputs and precision, a rounded copy.
  template <typename T>
  StoredView for_gather(Context& context, MatrixView<const float> values) {
    if (std::is_same_v<T, float> || plan_.reduce() == Reduce::Max ||
        backend_of(context).options().precision != Precision::Bf16) {
      return values;
    }
    if (rounded_.size() == 0) {
      const std::int64_t widest = std::max(shape_.neighbor_width, shape_.out_width);
      rounded_ = Buffer<Bf16>(context, strategy_ == LayerStrategy::TransformFirst
                                           ? std::max(most_cols_, full_.rows) * shape_.out_width
                                           : full_.rows * widest);
    }
    const MatrixView<Bf16> rounded = as_matrix(rounded_.view(), values.rows, values.cols);
    convert(context, values, rounded);
    return rounded;
  }

  template <typename T>
  void gather_gradient(Context& context, MatrixView<const float> gradient, MatrixView<float> out,
                       const AggregateOptions& options) {
    std::visit([&](auto read) { aggregate_backward(context, plan_, read, out, options); },
               for_gather<T>(context, gradient));
  }

  // `gradient` may leave out last rows that are zeros.
  template <typename T>
  void differentiate(Context& context, MatrixView<const T> x, Matrix<>& staging,
                     MatrixView<const float> gradient, Activation activation,
                     MatrixView<float> part, bool accumulate = false) const {
    if (options_.transposed_weights) {
      return matmul(context, gradient, as_fp32(context, x, staging).row_block(0, gradient.rows),
                    part, {.transpose_a = true, .accumulate = accumulate});
    }
    weight_gradient(context, x.row_block(0, gradient.rows), gradient, activation, part, accumulate);
  }

  // Otherwise there is no self, or the aggregate already holds it.
  [[nodiscard]] bool multiplies_self_apart() const {
    return shape_.combine == Combine::Concat ||
           (shape_.combine == Combine::Sum && strategy_ == LayerStrategy::TransformFirst);
  }

  template <typename T>
  void fuse(Context& context, const LayerInputs<T>& in, MatrixView<float> y) {
    backend_of(context).fused_layer(
        {.shape = shape_,
         .rows = fuses_after_gather_ ? kernels::PlannedRows{}
                                     : data_of(plan_).for_call(context, false, in.edge_values).rows,
         .reduction = data_of(plan_).reduction(),
         .neighbors = in.neighbors,
         .self = in.self,
         .neighbor_weights = block_of(neighbor_part(in)),
         .self_weights = block_of(self_part(in)),
         .bias = in.bias.empty() ? nullptr : in.bias.data,
         .epilogue = options_.epilogue,
         .y = y,
         .aggregate = tape_.aggregate,
         .argmax = tape_.argmax,
         .norms = tape_.norms.data,
         .gathered = fuses_after_gather_});
  }

  template <typename T>
  MatrixView<const float> transform(Context& context, const LayerInputs<T>& in) {
    matmul(context, in.neighbors, neighbor_part(in), transformed(context),
           {.transpose_b = options_.transposed_weights});
    return transformed(context);
  }

  template <typename T>
  void transform_first(Context& context, const LayerInputs<T>& in, MatrixView<float> z) {
    std::visit([&](auto read) { aggregate(context, plan_, read, z, {.values = in.edge_values}); },
               for_gather<T>(context, transform(context, in)));
    if (!multiplies_self_apart()) return;
    matmul(context, in.self, self_part(in), z,
           {.transpose_b = options_.transposed_weights, .accumulate = true});
  }

  template <typename T>
  void gather_apart(Context& context, const LayerInputs<T>& in) {
    const bool adds_self = shape_.combine == Combine::Sum;
    if (adds_self) widen(context, in.self, tape_.aggregate);
    aggregate(context, plan_, in.neighbors, tape_.aggregate,
              {.accumulate = adds_self, .argmax = tape_.argmax, .values = in.edge_values});
  }

  // With a linear aggregator, the inputs' gradient is itself a layer: over the transposed matrix,
  // with transposed weights. Where fusing that pays, this writes it and strikes it from `owed`.
  template <typename T>
  void fuse_backward(Context& context, const LayerInputs<T>& in, MatrixView<const float> z_gradient,
                     LayerGradients& owed) {
    kernels::Backend& backend = backend_of(context);
    const bool with_self = share_memory(owed) && owed.self.rows == owed.neighbors.rows &&
                           owed.self.cols == owed.neighbors.cols;
    FusedLayerShape reverse{.rows = most_cols_,
                            .entries = full_.entries,
                            .neighbor_width = shape_.out_width,
                            .self_width = with_self ? shape_.out_width : 0,
                            .out_width = shape_.neighbor_width,
                            .combine = with_self ? shape_.combine : Combine::None,
                            .scattered_cols = full_.scattered_cols == 0 ? 0 : full_.rows};
    // It multiplies a row for each column, and a sampled block has many times more of those.
    const bool wide = most_cols_ > 2 * full_.rows;
    if (wide || owed.neighbors.empty() || plan_.reduce() == Reduce::Max ||
        backend.fusion(reverse) != Fusion::Worthwhile ||
        transform_first_moves_less(reverse, full_.rows, Fusion::Worthwhile)) {
      return;
    }
    reverse.rows = plan_.cols();
    reverse.entries = shape_.entries;
    const StoredView gathered = for_gather<T>(context, z_gradient);
    backend.fused_layer({.shape = reverse,
                         .rows = data_of(plan_).for_call(context, true, in.edge_values).rows,
                         .neighbors = gathered,
                         .self = gathered,
                         .neighbor_weights = block_of(neighbor_part(in)).transposed(),
                         .self_weights = block_of(self_part(in)).transposed(),
                         .y = owed.neighbors});
    owed.neighbors = {};
    if (with_self) owed.self = {};
  }

  template <typename T>
  void backward_through_transform(Context& context, const LayerInputs<T>& in,
                                  MatrixView<const float> z_gradient,
                                  const LayerGradients& gradients) {
    if (!gradients.edge_values.empty()) {
      aggregate_values_backward(context, plan_, transform(context, in), z_gradient,
                                gradients.edge_values, {.values = in.edge_values});
    }
    if (gradients.weights.empty() && gradients.neighbors.empty()) return;
    const MatrixView<float> transformed_gradient = transformed(context);
    gather_gradient<T>(context, z_gradient, transformed_gradient, {.values = in.edge_values});
    const MatrixView<const float> live = live_rows(transformed_gradient);
    if (!gradients.weights.empty()) {
      differentiate(context, in.neighbors, neighbors_fp32_, live, Activation::Identity,
                    neighbor_part(gradients));
    }
    if (!gradients.neighbors.empty()) {
      multiply_first_rows(context, live, neighbor_part(in), gradients.neighbors,
                          {.transpose_b = !options_.transposed_weights});
    }
  }

  template <typename T>
  void backward_through_aggregate(Context& context, const LayerInputs<T>& in,
                                  MatrixView<const float> z_gradient,
                                  const LayerGradients& gradients) {
    if (!gradients.weights.empty()) {
      differentiate<float>(context, tape_.aggregate, neighbors_fp32_, z_gradient,
                           options_.epilogue.activation, neighbor_part(gradients));
    }
    if (gradients.neighbors.empty() && gradients.edge_values.empty()) return;
    const MatrixView<float> gradient =
        lazily(context, aggregate_gradient_, {shape_.rows, full_.rows}, shape_.neighbor_width);
    multiply_first_rows(context, z_gradient, neighbor_part(in), gradient,
                        {.transpose_b = !options_.transposed_weights});
    const AggregateOptions pass{.argmax = tape_.argmax, .values = in.edge_values};
    if (!gradients.edge_values.empty()) {
      aggregate_values_backward(context, plan_, as_fp32(context, in.neighbors, neighbors_fp32_),
                                gradient, gradients.edge_values, pass);
    }
    if (!gradients.neighbors.empty())
      gather_gradient<T>(context, gradient, gradients.neighbors, pass);
  }

  // Runs after the neighbours' part, because it may add to what that wrote.
  template <typename T>
  void backward_to_self(Context& context, const LayerInputs<T>& in,
                        MatrixView<const float> z_gradient, const LayerGradients& gradients,
                        bool shared) {
    if (!self_part(gradients).empty() && multiplies_self_apart()) {
      differentiate(context, in.self, self_fp32_, z_gradient, options_.epilogue.activation,
                    self_part(gradients), shape_.combine == Combine::Sum);
    }
    if (!gradients.self.empty()) {
      multiply_first_rows(context, z_gradient, self_part(in), gradients.self,
                          {.transpose_b = !options_.transposed_weights, .accumulate = shared});
    }
  }

  AggregationPlan plan_;
  LayerOptions options_;
  FusedLayerShape shape_;
  FusedLayerShape full_;  // Of the plan before it shrinks. Every choice goes by it.
  std::int64_t most_cols_;
  LayerStrategy strategy_;
  bool fuses_after_gather_;
  bool has_run_ = false;
  LayerTape tape_;  // Of the pass that is running.

  Matrix<> transformed_;
  Matrix<> aggregate_;  // With self added for Combine::Sum.
  Matrix<std::int32_t> argmax_;
  Matrix<> norms_;

  Matrix<> aggregate_gradient_;
  Buffer<Bf16> rounded_;
  Matrix<> neighbors_fp32_;
  Matrix<> self_fp32_;
};

Layer::Layer(Context& context, const AggregationPlan& plan, const LayerOptions& options)
    : state_(std::make_unique<State>(OpCall(context, "Layer"), plan, options)) {}
Layer::Layer(Layer&&) noexcept = default;
Layer& Layer::operator=(Layer&&) noexcept = default;
Layer::~Layer() = default;

LayerStrategy Layer::strategy() const {
  return state_->strategy();
}

void Layer::forward(Context& context, const LayerInputs<float>& inputs, MatrixView<float> y,
                    const std::optional<LayerTape>& tape) {
  state_->forward(context, inputs, y, tape);
}

void Layer::forward(Context& context, const LayerInputs<Bf16>& inputs, MatrixView<float> y,
                    const std::optional<LayerTape>& tape) {
  state_->forward(context, inputs, y, tape);
}

void Layer::backward(Context& context, const LayerInputs<float>& inputs, MatrixView<const float> y,
                     MatrixView<float> y_gradient, const LayerGradients& gradients,
                     const std::optional<LayerTape>& tape) {
  state_->backward(context, inputs, y, y_gradient, gradients, tape);
}

void Layer::backward(Context& context, const LayerInputs<Bf16>& inputs, MatrixView<const float> y,
                     MatrixView<float> y_gradient, const LayerGradients& gradients,
                     const std::optional<LayerTape>& tape) {
  state_->backward(context, inputs, y, y_gradient, gradients, tape);
}

}  // namespace hopvec

// One GNN layer: y[v] = epilogue(COMBINE(self[v], AGGREGATE(neighbors)[v]) * weights + bias).
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hopvec/context.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/dense.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

enum class Combine {
  Concat,  ///< weights: (self_width + neighbor_width) x out_width, the rows for self first.
  Sum,     ///< weights: neighbor_width x out_width; both widths are equal.
  None     ///< The aggregate alone, as in GCN; there is no self input.
};

enum class LayerStrategy {
  Auto,            ///< Whichever of the others moves the least memory.
  Fused,           ///< One kernel; the aggregate is stored only for a backward pass.
  TransformFirst,  ///< Multiply, then aggregate. Not for Reduce::Max.
  AggregateFirst   ///< Aggregate, then multiply with a library's GEMM.
};

struct LayerOptions {
  std::int64_t neighbor_width = 0;
  std::int64_t self_width = 0;  ///< 0 means neighbor_width.
  std::int64_t out_width = 0;
  Combine combine = Combine::Concat;
  Epilogue epilogue = {};
  LayerStrategy strategy = LayerStrategy::Auto;
  bool backward = true;  ///< False keeps nothing for a backward pass.
  /// Weights lie as in PyTorch's Linear: `weights` is out_width x neighbor_width, and for
  /// Combine::Concat `self_weights` is out_width x self_width. So do their gradients.
  bool transposed_weights = false;
  /// On a CPU, leave the last rows out of products if half or more have no entries, or a gradient
  /// of zeros. A NeighborSample's last hop is such. It can change the last bits.
  bool skips_idle_rows = false;
};

/// neighbors: cols x neighbor_width. self: rows x self_width, usually the same matrix. With bf16
/// inputs and Precision::Bf16, the products and gradients that a layer gathers are rounded too.
template <typename T = float>
struct LayerInputs {
  MatrixView<const T> neighbors = {};
  MatrixView<const T> self = {};
  MatrixView<const float> weights = {};
  Span<const float> bias = {};         ///< Optional.
  Span<const float> edge_values = {};  ///< Optional, in place of the plan's: see AggregateOptions.
  MatrixView<const float> self_weights = {};  ///< Only with LayerOptions::transposed_weights.
};

/// Each is optional, shaped like its input, and overwritten. If `self` starts where `neighbors`
/// does, as when they are one matrix, it receives the sum of both gradients.
struct LayerGradients {
  MatrixView<float> neighbors = {};
  MatrixView<float> self = {};
  MatrixView<float> weights = {};
  Span<float> bias = {};
  Span<float> edge_values = {};  ///< One for each edge, whether or not the inputs have them.
  MatrixView<float> self_weights = {};
};

/// The caller's memory for what a forward pass leaves to its backward pass, so that several passes
/// can be in flight. A layer with the same plan and options may run the backward pass. A part that
/// the layer does not need is ignored.
struct LayerTape {
  MatrixView<float> aggregate = {};      ///< rows x neighbor_width, unless it transforms first.
  MatrixView<std::int32_t> argmax = {};  ///< rows x neighbor_width, for Reduce::Max.
  Span<float> norms = {};                ///< rows, if the epilogue normalises.
};

/// A layer's strategy for one graph, and the memory that carries a forward pass to its backward
/// pass. It owns no parameters. Only its first step allocates. Deterministic.
class Layer {
 public:
  /// Throws Error if a strategy other than Auto cannot run these shapes.
  HOPVEC_API Layer(Context& context, const AggregationPlan& plan, const LayerOptions& options);
  HOPVEC_API Layer(Layer&&) noexcept;
  HOPVEC_API Layer& operator=(Layer&&) noexcept;
  HOPVEC_API ~Layer();

  [[nodiscard]] HOPVEC_API LayerStrategy strategy() const;

  /// y: rows x out_width. Without a tape, the layer keeps its own, of the latest pass.
  HOPVEC_API void forward(Context& context, const LayerInputs<float>& inputs, MatrixView<float> y,
                          const std::optional<LayerTape>& tape = {});
  HOPVEC_API void forward(Context& context, const LayerInputs<Bf16>& inputs, MatrixView<float> y,
                          const std::optional<LayerTape>& tape = {});

  /// Takes the inputs, result and tape of a forward pass. y_gradient is used as work space. If the
  /// epilogue does nothing and the bias's gradient is left out, y may be too, and y_gradient is
  /// kept.
  HOPVEC_API void backward(Context& context, const LayerInputs<float>& inputs,
                           MatrixView<const float> y, MatrixView<float> y_gradient,
                           const LayerGradients& gradients,
                           const std::optional<LayerTape>& tape = {});
  HOPVEC_API void backward(Context& context, const LayerInputs<Bf16>& inputs,
                           MatrixView<const float> y, MatrixView<float> y_gradient,
                           const LayerGradients& gradients,
                           const std::optional<LayerTape>& tape = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hopvec

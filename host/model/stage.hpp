#pragma once

#include <cstdint>

#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"

namespace hopvec {

struct Pass {
  bool training = false;  ///< Applies dropout, and keeps what a backward pass needs.
  std::uint64_t seed = 0;
  Step step = {};
};

/// Dropout on a stage's input.
struct InputDropout {
  float training_rate = 0;
  std::uint32_t stage = 0;  ///< Keeps its masks apart from the other stages'.
  /// Of a batch's rows, if it is one. A node's mask is then the same wherever a batch lists it.
  Span<const NodeId> nodes = {};
  std::int64_t first_row = 0;  ///< In the whole graph, if it has a rank's rows.

  [[nodiscard]] float rate(const Pass& pass) const { return pass.training ? training_rate : 0; }
  [[nodiscard]] RandomKey key(const Pass& pass) const { return {pass.seed, stage, pass.step}; }
};

/// One link of a network, bound to its input and its parameters.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void forward(Context& context, const Pass& pass) = 0;
  /// Overwrites its parameters' gradients, and uses `gradient` as work space. `input_gradient` is
  /// empty for the first stage.
  virtual void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                        MatrixView<float> input_gradient) = 0;
  [[nodiscard]] virtual MatrixView<const float> output() const = 0;
  /// Whether it reads results back from the device, and so cannot be replayed.
  [[nodiscard]] virtual bool waits() const { return false; }
};

}  // namespace hopvec

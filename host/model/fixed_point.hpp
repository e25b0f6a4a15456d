#pragma once

#include <cstdint>
#include <functional>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"

namespace hopvec {

/// Solves h = own + P * tanh(h * W + sent) for the n x d states h. Row i of P shares the weight
/// `contraction` among the neighbours of i, so if W stretches no vector, the map contracts the
/// longest row of a difference by that factor, whatever the degrees. Its memory is a few matrices
/// like h, however many iterations it takes.
class FixedPoint {
 public:
  FixedPoint(Context& context, const Graph& graph, const FixedPointEncoder& encoder);

  /// Iterates from what `states` holds.
  void solve(MatrixView<const float> own, MatrixView<const float> sent,
             MatrixView<const float> mixing, MatrixView<float> states);

  /// Implicit differentiation at the latest solution. `own_gradient` solves the adjoint equation,
  /// which contracts as fast. The gradient of W is then transpose(h) * sent_gradient.
  void differentiate(MatrixView<const float> mixing, MatrixView<const float> states_gradient,
                     MatrixView<float> own_gradient, MatrixView<float> sent_gradient);

 private:
  /// Repeats `update`, which changes `values`, until they are within the tolerance.
  void iterate(MatrixView<float> values, const std::function<void()>& update);
  /// Uses its argument as work space.
  float longest_row(MatrixView<float> values);

  Context context_;
  AggregationPlan plan_;
  float settled_change_;
  int most_iterations_;
  Matrix<> messages_;
  Matrix<> work_;
  Buffer<float> lengths_;
};

}  // namespace hopvec

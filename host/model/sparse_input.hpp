#pragma once

#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/step.hpp"

namespace hopvec {

/// A sparse matrix X as a network's input, with dropout on its entries. Multiplying by it is an
/// aggregation over the rows of the other factor.
class SparseInput {
 public:
  /// `x` has weights. Without `trained` it can neither drop entries nor be transposed.
  SparseInput(Context& context, const Csr& x, bool trained);

  /// Chooses the entries that the products read: all of them if the rate is 0.
  void drop(Context& context, float rate, const RandomKey& key);
  /// out = X * weights.
  void multiply(Context& context, MatrixView<const float> weights, MatrixView<float> out) const;
  /// weights_gradient = transpose(X) * out_gradient.
  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const;

 private:
  struct Orientation {
    AggregationPlan plan;
    Buffer<float> kept;
  };
  void multiply(Context& context, const Orientation& orientation, MatrixView<const float> factor,
                MatrixView<float> out) const;

  Orientation by_row_;
  std::optional<Orientation> by_column_;
  Buffer<float> values_;
  Buffer<NodeId> entry_by_column_;
  bool dropping_ = false;
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// How row v reduces w * x[u] over its entries (u, w). An empty row gives 0.
enum class Reduce {
  Sum,
  Mean,  ///< The sum over the number of entries.
  Max,   ///< For each column. The first of tied entries takes the gradient.
  /// The sum of w * x[u] / sqrt(D[v] * D[u]), where D is a row's total weight, after a self-loop of
  /// weight 1 is added to each row that has none. Needs a square matrix and no negative weight.
  Gcn
};

struct AggregationPlanOptions {
  Reduce reduce = Reduce::Sum;
  bool backward = true;  ///< False saves the transpose, which only backward passes read.
};

/// An immutable copy of a sparse matrix on a context's device, prepared for aggregation. Row v
/// lists the nodes that v reads from. Copies of a plan share its memory.
class AggregationPlan {
 public:
  /// `rows` is on the host or the context's device. Throws Error if it is malformed.
  HOPVEC_API AggregationPlan(Context& context, CsrView rows,
                             const AggregationPlanOptions& options = {});

  [[nodiscard]] HOPVEC_API std::int64_t rows() const;
  [[nodiscard]] HOPVEC_API std::int64_t cols() const;
  [[nodiscard]] HOPVEC_API Reduce reduce() const;

  struct Data;

 private:
  friend struct Access;
  explicit AggregationPlan(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

struct AggregateOptions {
  bool accumulate = false;  ///< Add to the result instead of overwriting it.
  /// rows x d, for Reduce::Max: where in its row each maximum was. The forward pass writes it if
  /// given; the backward pass needs it.
  MatrixView<std::int32_t> argmax = {};
};

/// x: cols x d. out: rows x d. Deterministic.
HOPVEC_API void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const float> x,
                          MatrixView<float> out, const AggregateOptions& options = {});
HOPVEC_API void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const Bf16> x,
                          MatrixView<float> out, const AggregateOptions& options = {});

/// out_gradient: rows x d. x_gradient: cols x d. Deterministic.
HOPVEC_API void aggregate_backward(Context& context, const AggregationPlan& plan,
                                   MatrixView<const float> out_gradient,
                                   MatrixView<float> x_gradient,
                                   const AggregateOptions& options = {});

/// The edge-wise dot product (SDDMM): out[e] = a[v] . b[u] for each entry e = (v, u), in the order
/// that the plan was given. Weights are not read. a: rows x d. b: cols x d. Not for Reduce::Gcn,
/// which adds entries. Deterministic.
HOPVEC_API void edge_dot(Context& context, const AggregationPlan& plan, MatrixView<const float> a,
                         MatrixView<const float> b, Span<float> out);

}  // namespace hopvec

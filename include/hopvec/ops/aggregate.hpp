#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hopvec/context.hpp"
#include "hopvec/ops/topology.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// How row v reduces w * x[u] over its entries (u, w). An empty row gives 0.
enum class Reduce {
  Sum,
  Mean,  ///< The sum over the number of entries.
  Max,   ///< For each column. The first of tied entries takes the gradient.
  /// The sum of w * x[u] / sqrt(D[v] * D[u]), where D is a row's total weight, self-loops included.
  /// Needs a square matrix and no negative weight.
  Gcn
};

struct AggregationPlanOptions {
  Reduce reduce = Reduce::Sum;
  bool backward = true;   ///< False saves the transpose, which only backward passes read.
  float loop_weight = 1;  ///< The value of each loop that the topology adds.
  /// The caller vouches for the values, so a GPU is not waited for to check them. Otherwise the
  /// plan's own must be finite, and for Reduce::Gcn neither they nor a call's may be negative. A
  /// CPU checks all the same.
  bool trusted = false;
};

/// A topology with a reduction, and the values that its edges have unless a call gives others. Row
/// v lists the nodes that v reads from. It is immutable, and its copies share its memory.
class AggregationPlan {
 public:
  /// Copies `values`, which are on the host or the context's device: one for each edge, or none if
  /// all are 1. Without values it queues nothing, except to normalise for Reduce::Gcn. The first
  /// backward pass prepares what such passes read.
  HOPVEC_API AggregationPlan(Context& context, Topology topology, Span<const float> values,
                             const AggregationPlanOptions& options = {});
  /// Makes a topology that is `reused`, with SelfLoops::WhereMissing for Reduce::Gcn, and prepares
  /// everything before it returns. `rows` is on the host or the context's device. Throws Error if
  /// it is malformed.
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
  /// Optional: one for each edge, in the order that the topology was given, in place of the plan's.
  /// Give a backward pass those of its forward pass.
  Span<const float> values = {};
};

/// x: cols x d. out: rows x d. Deterministic.
HOPVEC_API void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const float> x,
                          MatrixView<float> out, const AggregateOptions& options = {});
HOPVEC_API void aggregate(Context& context, const AggregationPlan& plan, MatrixView<const Bf16> x,
                          MatrixView<float> out, const AggregateOptions& options = {});

/// out_gradient: rows x d, and fp32 for Reduce::Max. x_gradient: cols x d. Deterministic.
HOPVEC_API void aggregate_backward(Context& context, const AggregationPlan& plan,
                                   MatrixView<const Bf16> out_gradient,
                                   MatrixView<float> x_gradient,
                                   const AggregateOptions& options = {});
HOPVEC_API void aggregate_backward(Context& context, const AggregationPlan& plan,
                                   MatrixView<const float> out_gradient,
                                   MatrixView<float> x_gradient,
                                   const AggregateOptions& options = {});

/// The gradient of each edge's value, in the order that the topology was given, and through the
/// normalisation of Reduce::Gcn. x: cols x d. out_gradient: rows x d. Deterministic.
HOPVEC_API void aggregate_values_backward(Context& context, const AggregationPlan& plan,
                                          MatrixView<const float> x,
                                          MatrixView<const float> out_gradient,
                                          Span<float> values_gradient,
                                          const AggregateOptions& options = {});

/// The edge-wise dot product (SDDMM): out[e] = a[v] . b[u] for each edge e = (v, u), in the order
/// that the topology was given. Values are not read. a: rows x d. b: cols x d. Not for a topology
/// that adds self-loops. Deterministic.
HOPVEC_API void edge_dot(Context& context, const AggregationPlan& plan, MatrixView<const float> a,
                         MatrixView<const float> b, Span<float> out);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "host/sparse/topology.hpp"
#include "kernels/common/edge_values.hpp"

namespace hopvec {

/// What a kernel reads of a matrix or its transpose. The weights of a transpose include a mean's
/// divisor, which makes every linear backward pass a plain sum.
struct WeightedRows {
  kernels::PlannedRows rows;
  const ColumnBands* bands = nullptr;
  const float* band_weights = nullptr;
  const std::int32_t* positions = nullptr;  ///< For the transpose of a maximum.
  const double* scales = nullptr;           ///< For Reduce::Gcn.
  Buffer<std::byte> memory = {};            ///< Of these arrays, if they are a plan's own.
};

class SplitRows;

struct AggregationPlan::Data {
  AggregationPlanOptions options;
  std::optional<Topology> topology;  ///< A sampled block has none, and lends both sides instead.
  Buffer<float> values;
  WeightedRows forward;
  std::optional<WeightedRows> lent_transpose;
  Lazy<WeightedRows> own_transpose;
  Lazy<Buffer<std::byte>> routes[2];  ///< For a call's values, to the matrix and to its transpose.
  /// If it is set, the rows are one rank's, and so are those of every argument. The operations
  /// borrow the other columns.
  std::shared_ptr<SplitRows> split;
  Buffer<kernels::EdgeId> whole_edges;  ///< Then, for attention: as CoefficientDropout::edges.

  [[nodiscard]] kernels::Reduction reduction() const {
    if (options.reduce == Reduce::Max) return kernels::Reduction::Max;
    return options.reduce == Reduce::Mean ? kernels::Reduction::Mean : kernels::Reduction::Sum;
  }
  [[nodiscard]] std::int64_t edges() const { return topology ? topology->edges() : 0; }
  [[nodiscard]] const WeightedRows& transpose(Context& context) const;
  /// The plan's own, if none are `given`.
  [[nodiscard]] kernels::EdgeValues edge_values(Span<const float> given) const;
  /// Throws Error on one that the reduction cannot take, unless that would wait for a trusted GPU.
  void check_values(Context& context, Span<const float> given, const char* what) const;

  /// One side as a call reads it. With `given` values, it lasts until the staging is next used.
  /// Its bands are left out unless they suit a gather of `width` elements of `element_bytes`.
  [[nodiscard]] WeightedRows for_call(Context& context, bool transposed, Span<const float> given,
                                      std::int64_t width = 0, std::int64_t element_bytes = 0) const;
};

/// What AggregationPlan makes of a CsrView. One that is not `reused` does not pay for bands.
/// `with_loops` adds those that Reduce::Gcn would.
AggregationPlan plan_of(Context& context, const GivenMatrix& given,
                        const AggregationPlanOptions& options, bool reused,
                        bool with_loops = false);

/// For whoever adds to a plan before sharing it. It is ready for a backward pass, if it allows one.
std::shared_ptr<AggregationPlan::Data> plan_data(Context& context, const GivenMatrix& given,
                                                 const AggregationPlanOptions& options,
                                                 const TopologyOptions& structure);

/// Writes each row's total value at its first piece.
void sum_values(Context& context, const kernels::Entries& entries,
                const kernels::EdgeValues& values, double* totals);

/// `totals` is work space for each piece, and is not used if all values are 1.
void gcn_scales(Context& context, const kernels::Entries& entries,
                const kernels::EdgeValues& values, double* totals, double* scales);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "host/sparse/column_bands.hpp"
#include "host/sparse/scheduled_rows.hpp"

namespace hopvec {

struct AggregationPlan::Data {
  Reduce reduce;
  ScheduledRows forward;
  /// Its weights include a mean's divisor, which makes every linear backward pass a plain sum.
  std::optional<ScheduledRows> transpose = {};
  Buffer<std::int32_t> positions = {};  ///< For Reduce::Max: see MaxBackwardArgs.
  ColumnBands forward_bands = {};
  ColumnBands transpose_bands = {};

  [[nodiscard]] kernels::Reduction reduction() const {
    if (reduce == Reduce::Max) return kernels::Reduction::Max;
    return reduce == Reduce::Mean ? kernels::Reduction::Mean : kernels::Reduction::Sum;
  }
};

/// For a plan whose entries will be rewritten, or that is used too little to repay its bands.
AggregationPlan plan_without_bands(Context& context, CsrView rows,
                                   const AggregationPlanOptions& options);

}  // namespace hopvec

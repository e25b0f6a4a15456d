#pragma once

#include <cstdint>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "kernels/common/aggregate.hpp"

namespace hopvec {

/// Owns a copy of a sparse matrix, and its schedule, on a context's device.
class ScheduledRows {
 public:
  /// `csr` is on the host and well formed.
  ScheduledRows(Context& context, CsrView csr);

  [[nodiscard]] const kernels::PlannedRows& view() const { return view_; }

 private:
  Buffer<std::int64_t> offsets_;
  Buffer<NodeId> indices_;
  Buffer<float> weights_;
  Buffer<kernels::Hub> hubs_;
  Buffer<kernels::Segment> segments_;
  kernels::PlannedRows view_;
};

struct AggregationPlan::Data {
  Reduce reduce;
  ScheduledRows forward;
  /// Its weights include a mean's divisor, which makes every linear backward pass a plain sum.
  std::optional<ScheduledRows> transpose = {};
  Buffer<std::int32_t> positions = {};  ///< For Reduce::Max: see MaxBackwardArgs.

  [[nodiscard]] kernels::Reduction reduction() const {
    if (reduce == Reduce::Max) return kernels::Reduction::Max;
    return reduce == Reduce::Mean ? kernels::Reduction::Mean : kernels::Reduction::Sum;
  }
};

}  // namespace hopvec

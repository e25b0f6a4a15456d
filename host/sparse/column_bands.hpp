#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/sparse/scheduled_rows.hpp"
#include "kernels/common/bands.hpp"

namespace hopvec {

/// Owns a second copy of a sparse matrix, as kernels::BandedRows, where that makes sums faster.
class ColumnBands {
 public:
  ColumnBands() = default;
  /// `csr` is on the host and well formed. It stays empty on a GPU, for Reduction::Max, and for a
  /// matrix whose columns are read rarely or are still in the cache when they are read again.
  ColumnBands(Context& context, CsrView csr, kernels::Reduction reduction);

  /// Null if it is empty.
  [[nodiscard]] const kernels::BandedRows* view() const { return rest_ ? &view_ : nullptr; }

 private:
  struct Arrays {
    Buffer<NodeId> columns;
    Buffer<kernels::Segment> segments;
    Buffer<std::uint16_t> places;
    Buffer<float> weights;
  };

  std::vector<Arrays> arrays_;
  std::vector<kernels::Band> bands_;
  std::optional<ScheduledRows> rest_;
  kernels::BandedRows view_;
};

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/topology.hpp"
#include "kernels/common/bands.hpp"
#include "kernels/common/topology.hpp"

namespace hopvec {

inline bool has_long_rows(CsrView csr) {
  constexpr std::int64_t kLongRow = 25;
  return csr.entries > kLongRow * csr.rows;
}

/// Owns a second copy of a matrix's structure, as kernels::BandedRows, where that makes sums
/// faster. Its weights are one array: those of the rest, and then those of the bands.
class ColumnBands {
 public:
  /// `csr` is on the host and well formed. It stays empty for a matrix whose columns are read
  /// rarely or are still in the cache when they are read again.
  ColumnBands(Context& context, CsrView csr);

  [[nodiscard]] bool empty() const { return !rest_; }
  /// Without weights: `rest` takes what weigh() wrote.
  [[nodiscard]] const kernels::BandedRows& view() const { return view_; }

  /// A mean without weights needs them only for the rest.
  [[nodiscard]] std::int64_t weight_count(bool weighted, bool mean) const {
    return weighted ? origins_.size() : mean ? view_.rest.csr.entries : 0;
  }
  /// From the matrix's weights, and for a mean its offsets. Either may be null.
  void weigh(Context& context, const float* whole, const std::int64_t* mean_offsets,
             float* weights) const;

 private:
  struct Arrays {
    Buffer<NodeId> columns;
    Buffer<kernels::Segment> segments;
    Buffer<std::uint16_t> places;
  };

  std::vector<Arrays> arrays_;
  std::vector<kernels::Band> bands_;
  std::optional<Topology> rest_;
  Buffer<kernels::EdgeId> origins_;  ///< Each weight's entry in the matrix.
  kernels::BandedRows view_;
};

}  // namespace hopvec

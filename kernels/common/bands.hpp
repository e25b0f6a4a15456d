// A sparse matrix rearranged for a CPU's shared cache. Its most-read columns are dealt into bands,
// so that a slice of the rows of x that one band reads stays in the cache while it is gathered.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/common/aggregate.hpp"

namespace hopvec::kernels {

/// These make 6 MiB of floats, which leaves most shared caches room for what streams past.
inline constexpr std::int64_t kBandColumns = 49152;
inline constexpr std::int64_t kSliceWidth = 32;

/// This many valid segments follow a band's last, so that a kernel may look ahead unchecked.
inline constexpr int kSegmentPadding = 12;

struct Band {
  Span<const NodeId> columns;  ///< Rising.
  /// One for each row that has entries here, or in the first band for every row. Neighbouring
  /// segments have similar lengths.
  Span<const Segment> segments;
  const std::uint16_t* places = nullptr;  ///< Of each entry's column in `columns`. It is padded.
  std::int64_t first_weight = 0;          ///< If the matrix has weights, its own follow the rest's.
};

/// The bands and the rest add up to the matrix.
struct BandedRows {
  std::span<const Band> bands;  ///< At least one, and none has more columns than the first.
  PlannedRows rest;             ///< Always a sum: its weights include a mean's divisor.
  /// Then the gather is nearly all the work, and the bands' own passes over the result are cheap.
  bool has_long_rows = false;

  /// Whether they are faster for an x of this width. A small x mostly stays in the cache as it is.
  [[nodiscard]] bool suit(std::int64_t width, std::int64_t element_bytes) const {
    // Where the two ways were measured to break even. A band holds bf16 widened, and few rows of
    // one size are wide ones, which memory delivers faster.
    const std::int64_t float_mib = rest.csr.cols < 2 * kBandColumns ? 60 : 36;
    const std::int64_t least_mib = has_long_rows                    ? 12
                                   : element_bytes == sizeof(float) ? float_mib
                                                                    : 96;
    return width >= kSliceWidth && rest.csr.cols * width * element_bytes > least_mib << 20;
  }
};

}  // namespace hopvec::kernels

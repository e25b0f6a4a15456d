#pragma once

#include <limits>

#include "hopvec/ops/aggregate.hpp"
#include "host/bindings/c/boundary.hpp"
#include "host/graph/csr.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct hopvec_topology : hopvec::Topology {};
struct hopvec_aggregation_plan : hopvec::AggregationPlan {};
// NOLINTEND(readability-identifier-naming)

namespace hopvec::c {

inline IndexSpan index_span(const void* data, std::int32_t type, std::int64_t size, Device device) {
  if (type == HOPVEC_INT32)
    return Span<const std::int32_t>{static_cast<const std::int32_t*>(data), size, device};
  require(type == HOPVEC_INT64,
          "offset_type and index_type must each be HOPVEC_INT32 or HOPVEC_INT64");
  return Span<const std::int64_t>{static_cast<const std::int64_t*>(data), size, device};
}

inline GivenMatrix matrix_of(const hopvec_csr* given, Device own, const char* what) {
  const hopvec_csr& csr = present(given, "rows");
  const Device device = csr.on_host != 0 ? Device{} : own;
  require(csr.rows >= 0 && csr.rows <= std::numeric_limits<NodeId>::max(), "the matrix has {} rows",
          csr.rows);
  return {what,
          csr.rows,
          csr.cols,
          index_span(csr.offsets, csr.offset_type, csr.rows + 1, device),
          index_span(csr.indices, csr.index_type, csr.entries, device),
          optional_span(csr.weights, csr.entries, device)};
}

}  // namespace hopvec::c

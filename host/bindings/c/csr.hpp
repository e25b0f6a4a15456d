#pragma once

#include <limits>

#include "hopvec/graph.hpp"
#include "host/bindings/c/boundary.hpp"

namespace hopvec::c {

struct CsrArrays {
  std::int64_t cols;
  IndexSpan offsets;
  IndexSpan indices;
  Span<const float> weights;
};

inline IndexSpan index_span(const void* data, std::int32_t type, std::int64_t size, Device device) {
  if (type == HOPVEC_INT32)
    return Span<const std::int32_t>{static_cast<const std::int32_t*>(data), size, device};
  require(type == HOPVEC_INT64,
          "offset_type and index_type must each be HOPVEC_INT32 or HOPVEC_INT64");
  return Span<const std::int64_t>{static_cast<const std::int64_t*>(data), size, device};
}

inline CsrArrays arrays_of(const Context& context, const hopvec_csr* given) {
  const hopvec_csr& csr = present(given, "rows");
  const Device device = csr.on_host != 0 ? Device{} : context.device();
  require(csr.rows >= 0 && csr.rows <= std::numeric_limits<NodeId>::max(), "the matrix has {} rows",
          csr.rows);
  return {csr.cols, index_span(csr.offsets, csr.offset_type, csr.rows + 1, device),
          index_span(csr.indices, csr.index_type, csr.entries, device),
          optional_span(csr.weights, csr.entries, device)};
}

}  // namespace hopvec::c

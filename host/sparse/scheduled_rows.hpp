#pragma once

#include "hopvec/buffer.hpp"
#include "kernels/common/aggregate.hpp"

namespace hopvec {

inline constexpr std::int32_t kCpuChunkLength = 1024;

/// Owns a copy of a sparse matrix, and its schedule, on a context's device.
class ScheduledRows {
 public:
  /// `csr` is on the host and well formed.
  ScheduledRows(Context& context, CsrView csr);

  [[nodiscard]] const kernels::PlannedRows& view() const { return view_; }

  /// On the host, for rows that were made without hubs. The arrays keep their first sizes, which
  /// these must not exceed.
  void resize(std::int64_t rows, std::int64_t cols) {
    view_.csr.rows = rows;
    view_.csr.cols = cols;
    view_.csr.entries = view_.csr.offsets[rows];
  }

 private:
  Buffer<std::int64_t> offsets_;
  Buffer<NodeId> indices_;
  Buffer<float> weights_;
  Buffer<kernels::Hub> hubs_;
  Buffer<kernels::Segment> segments_;
  kernels::PlannedRows view_;
};

}  // namespace hopvec

#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "host/graph/csr.hpp"
#include "host/sparse/device_array.hpp"
#include "kernels/common/walkable_rows.hpp"

namespace hopvec {

/// A matrix on a context's device. What was given must outlive it.
struct DeviceCsr {
  /// Checks its sizes and its first and last offsets, and nothing else.
  DeviceCsr(Context& context, const GivenMatrix& matrix);

  [[nodiscard]] kernels::CutRows cut() const {
    return {given.rows, given.entries(), offsets.data()};
  }

  GivenMatrix given;
  DeviceArray<std::int64_t> offsets;
  DeviceArray<NodeId> indices;
  DeviceArray<float> weights;
};

struct WalkableRows {
  DeviceArray<std::int64_t> offsets;
  DeviceArray<NodeId> nodes;
  Buffer<float> weights;  ///< Empty if all of them are 1.
  kernels::RowFindings findings;
};

/// Sorts each row, adds up its repeats, drops its weights of 0 and scales it to a largest weight of
/// 1. Rows that need none of this stay where they are. Throws Error, naming the first fault, if the
/// matrix is malformed or a weight is negative.
WalkableRows walkable_rows(Context& context, DeviceCsr rows);

}  // namespace hopvec

#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "host/sparse/device_csr.hpp"
#include "kernels/common/walkable_rows.hpp"

namespace hopvec {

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

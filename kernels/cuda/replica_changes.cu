// The changes of a table's replicas: kernels/common/replica_changes.hpp has the rule.
//
// A warp takes a row, with its lanes on adjacent columns. A row of changes is two floats wider than
// the table's, so it is not read in vectors. Deterministic.
#include "kernels/common/replica_changes.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

/// Of the row whose columns `change` gives, in every lane.
template <typename Change>
__device__ __forceinline__ ChangeSize warp_size_of(const Change& change, const float* direction,
                                                   std::int64_t width) {
  ChangeSize size;
#pragma unroll 4
  for (std::int64_t c = threadIdx.x % kWarpSize; c < width; c += kWarpSize) {
    const float value = change(c);
    size = {size.along + value * direction[c], size.square + value * value};
  }
  return {warp_sum(size.along), warp_sum(size.square)};
}

__global__ void measure_changes_kernel(const MeasureChangesArgs args) {
  const std::int64_t row = grid_thread() / kWarpSize;
  if (row >= args.table.rows) return;
  float* change = args.changes.row(row);
  const auto write = [&](std::int64_t c) {
    return change[c] = __ldg(args.table.row(row) + c) - __ldg(args.agreed.row(row) + c);
  };
  const ChangeSize size = warp_size_of(write, args.direction, args.table.cols);
  if (threadIdx.x % kWarpSize == 0) size.store(change + args.table.cols);
}

__global__ void merge_changes_kernel(const MergeChangesArgs args) {
  const std::int64_t row = grid_thread() / kWarpSize;
  if (row >= args.table.rows) return;
  const std::int64_t width = args.table.cols;
  const float* summed = args.summed.row(row);
  const auto read = [&](std::int64_t c) { return __ldg(summed + c); };
  const ChangeBlend blend(warp_size_of(read, args.direction, width), summed + width);
#pragma unroll 4
  for (std::int64_t c = threadIdx.x % kWarpSize; c < width; c += kWarpSize) {
    const float before = args.agreed.row(row)[c];
    const float since = args.table.row(row)[c] - before - __ldg(args.own.row(row) + c);
    const float after = before + blend(read(c), args.direction[c]);
    args.agreed.row(row)[c] = after;
    args.table.row(row)[c] = after + since;
  }
}

}  // namespace
}  // namespace cuda

void CudaBackend::measure_changes(const MeasureChangesArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::measure_changes_kernel,
               cuda::warp_for_each(args.table.rows, tuning_.dense_threads), stream_, args);
}

void CudaBackend::merge_changes(const MergeChangesArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::merge_changes_kernel,
               cuda::warp_for_each(args.table.rows, tuning_.dense_threads), stream_, args);
}

}  // namespace hopvec::kernels

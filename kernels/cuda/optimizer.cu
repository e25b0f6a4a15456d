// Parameter updates. Over a whole matrix a thread takes an element; over listed rows a warp takes
// a row, if it is the first to stamp it. Deterministic: any of them would make the same update.
#include "kernels/common/optimizer.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

__global__ void update_elements(const OptimizerArgs args) {
  const std::int64_t row = grid_thread() / args.parameters.cols;
  if (row >= args.parameters.rows) return;
  Update<float>(args).apply(args, row, grid_thread() % args.parameters.cols);
}

__global__ void update_listed_rows(const OptimizerArgs args) {
  const std::int64_t listed = grid_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (listed >= args.rows.size) return;
  const NodeId row = args.rows.data[listed];
  if (!in_range(row, args.parameters.rows)) return;
  const std::uint32_t stamp = row_stamp(args.step);
  const bool first = lane == 0 && atomicExch(args.row_stamps + row, stamp) != stamp;
  if (__any_sync(kAllLanes, first) == 0) return;
  const Update<float> update(args);
  for (std::int64_t c = lane; c < args.parameters.cols; c += kWarpSize) update.apply(args, row, c);
}

__global__ void add_one(std::uint64_t* counter) {
  ++*counter;
}

}  // namespace
}  // namespace cuda

void CudaBackend::optimize(const OptimizerArgs& args) {
  const cuda::DeviceScope scope(device_);
  if (args.rows.empty()) {
    const std::int64_t elements = args.parameters.rows * args.parameters.cols;
    cuda::launch(cuda::update_elements, cuda::thread_for_each(elements, tuning_.dense_threads),
                 stream_, args);
  } else {
    cuda::launch(cuda::update_listed_rows,
                 cuda::warp_for_each(args.rows.size, tuning_.dense_threads), stream_, args);
  }
}

void CudaBackend::advance(std::uint64_t* counter) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::add_one, {1, 1}, stream_, counter);
}

}  // namespace hopvec::kernels

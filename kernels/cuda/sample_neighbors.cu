// A thread samples one node's neighbours, because Floyd's algorithm is serial and a fan-out is
// small. It moves 12 bytes for a slot, where the gather that follows moves a whole row of features.
// Deterministic.
#include "kernels/common/sample_neighbors.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

__global__ void sample_each(const SampleNeighborsArgs args) {
  if (grid_thread() < args.nodes.size) sample_row(args, grid_thread());
}

}  // namespace
}  // namespace cuda

void CudaBackend::sample_neighbors(const SampleNeighborsArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::sample_each, cuda::thread_for_each(args.nodes.size, tuning_.dense_threads),
               stream_, args);
}

}  // namespace hopvec::kernels

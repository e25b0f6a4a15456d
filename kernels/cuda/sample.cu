// Independent draws from an alias table, one for each thread. Deterministic.
#include "kernels/common/sample.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

__global__ void draw_each(const DrawNodesArgs args) {
  if (grid_thread() < args.out.size) args.out.data[grid_thread()] = drawn_node(args, grid_thread());
}

}  // namespace
}  // namespace cuda

void CudaBackend::draw_nodes(const DrawNodesArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::draw_each, cuda::thread_for_each(args.out.size, tuning_.dense_threads),
               stream_, args);
}

}  // namespace hopvec::kernels

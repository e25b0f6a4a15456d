#include "bench/platforms/plain_walk.hpp"

#include "kernels/cuda/launch.cuh"

namespace hopvec::bench {
namespace {

__global__ void plain_walk_kernel(PlainWalkArgs args) {
  const std::int64_t walk = kernels::cuda::grid_thread();
  if (walk < args.walks.rows) plain_walk(args, walk);
}

}  // namespace

void launch_plain_walks(const PlainWalkArgs& args, void* stream) {
  constexpr int kThreads = 256;
  kernels::cuda::launch(plain_walk_kernel, {kernels::ceil_div(args.walks.rows, kThreads), kThreads},
                        static_cast<cudaStream_t>(stream), args);
}

}  // namespace hopvec::bench

#include "kernels/cuda/plugin.hpp"
#include "kernels/cuda/runtime.hpp"

std::size_t hopvec_free_cuda_memory(int device) {
  namespace cuda = hopvec::kernels::cuda;
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  {
    const cuda::DeviceScope scope(device);
    cuda::check(cudaMemGetInfo(&free_bytes, &all_bytes), "measure the free memory");
  }
  cudaGetLastError();  // Going back to the default device fails if another process has claimed it.
  return free_bytes;
}

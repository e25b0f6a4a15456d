#include "kernels/cuda/plugin.hpp"
#include "kernels/cuda/runtime.hpp"

void hopvec_cuda_versions(int& driver, int& runtime) {
  using hopvec::kernels::cuda::check;
  check(cudaDriverGetVersion(&driver), "read the driver's version");
  check(cudaRuntimeGetVersion(&runtime), "read the runtime's version");
}

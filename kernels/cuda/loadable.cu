#include "kernels/cuda/loadable.hpp"

namespace hopvec::kernels::cuda {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(do_nothing));
}

}  // namespace hopvec::kernels::cuda

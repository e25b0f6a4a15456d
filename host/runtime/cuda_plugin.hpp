#pragma once

#include "host/runtime/plugin.hpp"
#include "kernels/cuda/plugin.hpp"

namespace hopvec {

template <typename Function>
Function* load_cuda_plugin(const char* name) {
  constexpr bool kBuiltWithCuda = HOPVEC_WITH_CUDA;
  require(kBuiltWithCuda, "this build of hopvec has no CUDA back end; build it where nvcc is");
  return load_plugin<Function>("the CUDA back end", "libhopvec_cuda.so", name);
}

}  // namespace hopvec

#pragma once

#include "host/runtime/plugin.hpp"
#include "kernels/cuda/plugin.hpp"

namespace hopvec {

template <typename Function>
Function* load_cuda_plugin(const char* name) {
  constexpr bool kBuiltWithCuda = HOPVEC_WITH_CUDA;
  require(kBuiltWithCuda,
          "this build of hopvec has no CUDA back end; install the wheel, or build it where a GPU "
          "and nvcc 13 are");
  return load_plugin<Function>(
      "the CUDA back end, which needs the libraries of CUDA 13 or of hopvec[cuda],",
      "libhopvec_cuda.so", name);
}

}  // namespace hopvec

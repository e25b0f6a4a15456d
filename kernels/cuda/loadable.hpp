#pragma once

#include <cuda_runtime.h>

namespace hopvec::kernels::cuda {

/// Fails if the build has no code for the current device, or only PTX that the driver is too old
/// for. Every kernel is built for the same architectures, so one stands for all.
cudaError_t load_a_kernel();

}  // namespace hopvec::kernels::cuda

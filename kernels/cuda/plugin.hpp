// What the CUDA library exports. It is loaded on demand, because linking cuBLAS would slow the
// start of every program that only uses the CPU.
#pragma once

#include "kernels/backend.hpp"

// Both throw hopvec::Error, with the reason, if the device cannot be used.
extern "C" {
/// The caller owns the result.
__attribute__((visibility("default"))) hopvec::kernels::Backend* hopvec_make_cuda_backend(
    const hopvec::ContextOptions& options);
__attribute__((visibility("default"))) std::size_t hopvec_free_cuda_memory(int device);
/// The latest CUDA that the driver supports, and the linked runtime's, as 1000 * major + 10 *
/// minor.
__attribute__((visibility("default"))) void hopvec_cuda_versions(int& driver, int& runtime);
}

// What the CUDA library exports. It is loaded on demand, because linking cuBLAS would slow the
// start of every program that only uses the CPU.
#pragma once

#include "kernels/backend.hpp"

// Each throws hopvec::Error, with the reason, if the device cannot be used.
extern "C" {
/// The caller owns the result.
__attribute__((visibility("default"))) hopvec::kernels::Backend* hopvec_make_cuda_backend(
    const hopvec::ContextOptions& options);
__attribute__((visibility("default"))) std::size_t hopvec_free_cuda_memory(int device);
/// Neither opens a context on any other device.
__attribute__((visibility("default"))) int hopvec_count_cuda_devices();
__attribute__((visibility("default"))) void hopvec_select_cuda_device(int device);
/// The latest CUDA that the driver supports, and the linked runtime's, as 1000 * major + 10 *
/// minor.
__attribute__((visibility("default"))) void hopvec_cuda_versions(int& driver, int& runtime);
}

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <type_traits>

#include "hopvec/error.hpp"

namespace hopvec::kernels::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Otherwise the next launch would report this failure as its own.
    throw Error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
  }
}

struct Destroy {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  void operator()(void* memory) const { cudaFree(memory); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "describe the device");
  return value;
}

struct DeviceLimits {
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;  ///< With opt-in, which launch() takes care of.
  std::size_t l2_bytes = 0;
};

/// Makes a device current, and puts the caller's back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : device_(device) {
    check(cudaGetDevice(&previous_), "read the current device");
    if (previous_ != device_) check(cudaSetDevice(device_), "select the device");
  }
  /// For destructors, which may run after the device has failed or CUDA has shut down.
  DeviceScope(int device, std::nothrow_t) noexcept : device_(device), previous_(device) {
    if (cudaGetDevice(&previous_) == cudaSuccess && previous_ != device_) cudaSetDevice(device_);
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }

 private:
  int device_;
  int previous_ = 0;
};

}  // namespace hopvec::kernels::cuda

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>

#include "hopvec/error.hpp"

namespace hopvec::kernels::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Otherwise the next launch would report this failure as its own.
    throw Error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
  }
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

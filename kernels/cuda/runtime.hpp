#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <type_traits>

#include "hopvec/error.hpp"
#include "hopvec/view.hpp"

namespace hopvec::kernels::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Otherwise the next launch would report this failure as its own.
    throw Error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
  }
}

struct Destroy {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  void operator()(void* memory) const { cudaFree(memory); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

inline Owned<cudaStream_t> new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Owned<cudaStream_t>(stream);
}

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "describe the device");
  return value;
}

inline cudaMemcpyKind copy_kind(Device from, Device to) {
  const bool to_host = to.kind == DeviceKind::Cpu;
  if (from.kind == DeviceKind::Cpu) return to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

inline void queue_copy(MatrixView<const std::byte> from, MatrixView<std::byte> to,
                       cudaStream_t stream) {
  const cudaMemcpyKind kind = copy_kind(from.device, to.device);
  // A 2-D copy is slower, and a row may be longer than its largest pitch.
  const bool packed = to.rows == 1 || (from.stride == to.cols && to.stride == to.cols);
  check(packed ? cudaMemcpyAsync(to.data, from.data, to.rows * to.cols, kind, stream)
               : cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, to.cols, to.rows,
                                   kind, stream),
        "copy");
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
    // Going back fails if another process has filled or claimed that device, and the next launch
    // must not report that as its own failure.
    if (previous_ != device_ && cudaSetDevice(previous_) != cudaSuccess) cudaGetLastError();
  }

 private:
  int device_;
  int previous_ = 0;
};

}  // namespace hopvec::kernels::cuda

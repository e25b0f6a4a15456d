// The CUDA runtime's devices, errors and memory.
#include <cuda_runtime.h>

#include <cstring>
#include <utility>

#include "tests/simt/memory.hpp"
#include "tests/simt/pinned.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/simt.hpp"
#include "tests/simt/streams.hpp"

namespace hopvec::simt {
namespace {

constexpr std::size_t kLargestPitch = (std::size_t{1} << 31) - 1;

thread_local int selected_device = 0;
cudaError_t last_error = cudaSuccess;

struct Rows {
  std::size_t width;
  std::size_t height;

  [[nodiscard]] std::size_t extent(std::size_t pitch) const { return (height - 1) * pitch + width; }
  [[nodiscard]] bool allows(std::size_t pitch) const {
    return pitch >= width && pitch <= kLargestPitch;
  }
};

void require_place(int device, bool on_device, const void* address, std::size_t bytes) {
  if (on_device) {
    require_allocated(device, address, bytes);
  } else if (device_holding(address)) {
    fail("a device pointer was given as host memory");
  }
}

void count_copy(Traffic& traffic, std::size_t bytes, int device) {
  ++traffic.copies;
  traffic.bytes += static_cast<std::int64_t>(bytes);
  traffic.sizes.insert(static_cast<std::int64_t>(bytes));
  if (has_waiting_work(device)) counts().bytes_moved_beside_work += bytes;
}

cudaError_t copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      Rows rows, cudaMemcpyKind kind, cudaStream_t stream) {
  if (rows.width == 0 || rows.height == 0) return cudaSuccess;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (kind == cudaMemcpyDeviceToHost) spoil_if_pinned(to, to_pitch, rows.width, rows.height);
  return submit(stream, [=, device = selected_device] {
    require_place(device, to_device, to, rows.extent(to_pitch));
    require_place(device, from_device, from, rows.extent(from_pitch));
    if (to_device != from_device) {
      count_copy(to_device ? counts().to_device : counts().to_host, rows.width * rows.height,
                 device);
    }
    for (std::size_t r = 0; r < rows.height; ++r) {
      std::memcpy(static_cast<std::byte*>(to) + r * to_pitch,
                  static_cast<const std::byte*>(from) + r * from_pitch, rows.width);
    }
  });
}

cudaError_t fill_rows(void* to, std::size_t pitch, int value, Rows rows, cudaStream_t stream) {
  if (rows.width == 0 || rows.height == 0) return cudaSuccess;
  return submit(stream, [=, device = selected_device] {
    require_allocated(device, to, rows.extent(pitch));
    for (std::size_t r = 0; r < rows.height; ++r) {
      std::memset(static_cast<std::byte*>(to) + r * pitch, value, rows.width);
    }
  });
}

}  // namespace

Machine& machine() {
  static Machine settings;
  return settings;
}

Counts& counts() {
  static Counts totals;
  return totals;
}

int current_device() {
  return selected_device;
}

cudaError_t note(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

}  // namespace hopvec::simt

using namespace hopvec::simt;

cudaError_t cudaGetLastError() {
  return std::exchange(last_error, cudaSuccess);
}

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    default:
      return "the emulated call failed";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (!machine().has_driver) return cudaErrorInsufficientDriver;
  if (machine().devices == 0) return cudaErrorNoDevice;
  *count = machine().devices;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().has_driver ? CUDART_VERSION : 0;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = selected_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= machine().devices) return note(cudaErrorInvalidDevice);
  if (machine().claimed_devices.contains(device)) return note(cudaErrorDevicesUnavailable);
  selected_device = device;
  counts().opened_devices |= 1U << device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.name = "Emulated GPU"};
  properties->major = machine().compute_capability / 10;
  properties->minor = machine().compute_capability % 10;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  for (const auto& [known, answer] :
       {std::pair{cudaDevAttrComputeCapabilityMajor, machine().compute_capability / 10},
        {cudaDevAttrMultiProcessorCount, machine().multiprocessors},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, machine().shared_bytes_per_block},
        {cudaDevAttrL2CacheSize, machine().l2_bytes}}) {
    if (known != attribute) continue;
    *value = answer;
    return cudaSuccess;
  }
  fail("device attribute " + std::to_string(attribute) + " is not emulated");
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = machine().memory_bytes;
  *free = *total - allocated_bytes(selected_device);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  ++counts().allocations;
  *memory = allocate(selected_device, bytes);
  return note(*memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess);
}

cudaError_t cudaFree(void* memory) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  if (memory == nullptr) return cudaSuccess;
  require_allocated(selected_device, memory, 0);
  ++counts().waits;
  finish_device(selected_device);
  release(memory);
  return cudaSuccess;
}

// The pool's calls go by the stream's device, and not by the current one.
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  ++counts().allocations;
  *memory = allocate(device_of(stream), bytes);
  return note(*memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const int current = std::exchange(selected_device, device_of(stream));
  require_allocated(selected_device, memory, 0);
  const cudaError_t status = submit(stream, [memory] { release(memory); });
  selected_device = current;
  return status;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy_rows(to, bytes, from, bytes, {bytes, 1}, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  const Rows rows{width, height};
  if (!rows.allows(to_pitch) || !rows.allows(from_pitch)) return note(cudaErrorInvalidPitchValue);
  return copy_rows(to, to_pitch, from, from_pitch, rows, kind, stream);
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return fill_rows(to, bytes, value, {bytes, 1}, stream);
}

cudaError_t cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                              std::size_t height, cudaStream_t stream) {
  if (pitch < width) return note(cudaErrorInvalidValue);
  return fill_rows(to, pitch, value, {width, height}, stream);
}

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hopvec/error.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

namespace kernels {
class Backend;
}

/// How CUDA multiplies fp32 matrices. The CPU never rounds them.
enum class Precision {
  Tf32,        ///< Tensor cores: inputs rounded to tf32, or to bf16 in skip-gram; sums in fp32.
  StrictFp32,  ///< No rounding of inputs.
  /// As Tf32. Besides, on any device, an aggregation encoder keeps its dense features and each
  /// layer's input in bf16. Sums, parameters and results stay fp32.
  Bf16
};

/// The caller's source of device memory. Whichever thread destroys an owner calls `release`.
struct Allocator {
  /// Memory that is aligned to 64 bytes, or null if there is no room.
  std::function<void*(std::size_t bytes)> allocate = {};
  /// Must not throw. Work that is queued on the context's stream may still use the memory.
  std::function<void(void* memory, std::size_t bytes)> release = {};
  /// In place of those two, for a pool that orders memory by stream, such as cudaMallocAsync or
  /// RMM. Each is also given Context::stream().
  std::function<void*(std::size_t bytes, void* stream)> allocate_async = {};
  std::function<void(void* memory, std::size_t bytes, void* stream)> release_async = {};
};

struct ContextOptions {
  Device device = {};
  int threads = 0;  ///< CPU threads; 0 takes OpenMP's default.
  /// The same bits on every run on one kind of device, at any thread count. Only the pair loss and
  /// skip-gram pay for it: every other operation is always deterministic.
  bool deterministic = false;
  Precision precision = Precision::Tf32;
  std::size_t memory_limit = 0;  ///< Most bytes held on the device at once; 0 is no limit.
  /// The caller's cudaStream_t, null being CUDA's default stream. Unset, the context makes its own.
  std::optional<void*> stream = {};
  Allocator allocator = {};  ///< Unset, the context uses the C library or cudaMalloc.
  /// Lets a Trainer do what tune() does, where that pays back. No result depends on it.
  bool tune = true;
};

struct MemoryUsage {
  std::size_t bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t allocations = 0;  ///< Made since the context was created.
};

/// One device, one stream and their memory. Operations are queued in order on the stream. Copies
/// of a context share all three, so use a context and its copies from one thread at a time.
class Context {
 public:
  /// Throws Error, with the reason, if the device cannot be used.
  HOPVEC_API explicit Context(const ContextOptions& options = {});

  [[nodiscard]] HOPVEC_API Device device() const;
  /// The processor and its instruction set or compute capability, for people to read.
  [[nodiscard]] HOPVEC_API std::string description() const;
  [[nodiscard]] HOPVEC_API MemoryUsage memory() const;
  /// Waits for every queued operation.
  HOPVEC_API void synchronize();
  /// The cudaStream_t that operations are queued on. Null on the CPU.
  [[nodiscard]] HOPVEC_API void* stream() const;
  /// Queues later operations on this cudaStream_t. It follows what is queued on the old one, which
  /// must still exist, and the host does not wait. While either is captured, the order is yours.
  HOPVEC_API void set_stream(void* stream);

 private:
  friend struct ContextAccess;
  explicit Context(std::shared_ptr<kernels::Backend> backend);

  std::shared_ptr<kernels::Backend> backend_;
};

struct DeviceChoice {
  Device device;
  std::string reason;  ///< Why "auto" did not take a GPU; otherwise empty.
};

/// Resolves "cpu", "cuda", "cuda:N" or "auto", which is the first GPU that works, or else the CPU.
HOPVEC_API DeviceChoice choose_device(std::string_view name);

/// "cpu" or "cuda:N".
HOPVEC_API std::string to_string(Device device);

}  // namespace hopvec

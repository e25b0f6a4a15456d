#pragma once

#include <cstddef>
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

/// How CUDA multiplies fp32 matrices. The CPU always computes in strict fp32.
enum class Precision {
  Tf32,       ///< Tensor cores: inputs rounded to 10 mantissa bits, sums in fp32.
  StrictFp32  ///< No rounding of inputs.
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
  explicit Context(const ContextOptions& options = {});

  [[nodiscard]] Device device() const;
  /// The processor and its instruction set or compute capability, for people to read.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] MemoryUsage memory() const;
  /// Waits for every queued operation.
  void synchronize();

 private:
  friend struct ContextAccess;
  explicit Context(std::shared_ptr<kernels::Backend> backend);

  std::shared_ptr<kernels::Backend> backend_;
};

struct DeviceChoice {
  Device device;
  std::string reason;  ///< Why "auto" did not take a GPU; otherwise empty.
};

/// Resolves "cpu", "cuda", "cuda:N" or "auto", which is the first GPU if one works.
DeviceChoice choose_device(std::string_view name);

/// "cpu" or "cuda:N".
std::string to_string(Device device);

}  // namespace hopvec

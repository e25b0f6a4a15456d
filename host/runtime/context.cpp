#include "hopvec/context.hpp"

#include <charconv>
#include <utility>

#include "host/runtime/cuda_plugin.hpp"
#include "host/runtime/devices.hpp"
#include "host/runtime/require.hpp"
#include "kernels/cpu/backend.hpp"

namespace hopvec {
namespace {

constexpr int kMostThreads = 4096;

std::shared_ptr<kernels::Backend> load_cuda_backend(const ContextOptions& options) {
  return std::shared_ptr<kernels::Backend>(
      load_cuda_plugin<decltype(hopvec_make_cuda_backend)>("hopvec_make_cuda_backend")(options));
}

std::shared_ptr<kernels::Backend> make_backend(const ContextOptions& options) {
  require(options.threads >= 0 && options.threads <= kMostThreads,
          "threads must be from 0 to {}, not {}", kMostThreads, options.threads);
  const Allocator& pool = options.allocator;
  require(!pool.allocate == !pool.release && !pool.allocate_async == !pool.release_async,
          "an allocator needs both allocate and release");
  require(!pool.allocate || !pool.allocate_async,
          "an allocator has allocate or allocate_async, not both");
  if (options.device.kind == DeviceKind::Cuda) return load_cuda_backend(options);
  require(options.device.index == 0, "the CPU's device index is 0, not {}", options.device.index);
  require(!options.stream, "a stream was given, but the device is the CPU");
  return std::make_shared<kernels::CpuBackend>(options);
}

}  // namespace

Context::Context(const ContextOptions& options) : backend_(make_backend(options)) {}

Context::Context(std::shared_ptr<kernels::Backend> backend) : backend_(std::move(backend)) {}

Device Context::device() const {
  return backend_->options().device;
}

std::string Context::description() const {
  return backend_->description();
}

MemoryUsage Context::memory() const {
  return backend_->memory();
}

void Context::synchronize() {
  backend_->synchronize();
}

void* Context::stream() const {
  return backend_->stream();
}

void Context::set_stream(void* stream) {
  backend_->set_stream(stream);
}

DeviceChoice choose_device(std::string_view name) {
  Device gpu{DeviceKind::Cuda};
  if (name == "cpu") return {};
  if (name == "cuda") return {gpu, ""};
  if (name == "auto") {
    return first_gpu_that_opens([](Device device) { load_cuda_backend({.device = device}); });
  }
  require(name != "cuda:all",
          "cuda:all is for the commands embed and train; a program gives each GPU a process");
  constexpr std::string_view kPrefix = "cuda:";
  if (name.starts_with(kPrefix)) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + kPrefix.size(), end, gpu.index);
    if (parsed.ec == std::errc{} && parsed.ptr == end && gpu.index >= 0) return {gpu, ""};
  }
  fail("the device must be auto, cpu, cuda or cuda:N, not '{}'", name);
}

std::string to_string(Device device) {
  return device.kind == DeviceKind::Cpu ? "cpu" : fmt::format("cuda:{}", device.index);
}

}  // namespace hopvec

#include "kernels/cuda/backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <iterator>

#include "kernels/common/elementwise.hpp"
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/loadable.hpp"
#include "kernels/cuda/pinned_ring.hpp"
#include "kernels/cuda/plugin.hpp"

namespace hopvec::kernels {
namespace {

using cuda::check;
using cuda::device_attribute;
using cuda::DeviceScope;
using cuda::new_stream;

constexpr int kOldestComputeCapability = 8;

std::string describe(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the device");
  return std::string(properties.name) + ", compute capability " + std::to_string(properties.major) +
         "." + std::to_string(properties.minor);
}

int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error("the NVIDIA driver is missing, or too old for CUDA " +
                std::to_string(CUDART_VERSION / 1000));
  }
  if (status == cudaErrorNoDevice) throw Error("the NVIDIA driver sees no GPU");
  check(status, "count the devices");
  return count;
}

int usable_device(int device) {
  const int count = count_devices();
  const std::string name = "cuda:" + std::to_string(device);
  if (device < 0 || device >= count) {
    throw Error("there is no device " + name + "; the last is cuda:" + std::to_string(count - 1));
  }
  if (device_attribute(cudaDevAttrComputeCapabilityMajor, device) < kOldestComputeCapability) {
    throw Error(name + " (" + describe(device) + ") is too old: hopvec needs compute capability " +
                std::to_string(kOldestComputeCapability) + ".0 or later");
  }
  return device;
}

cuda::DeviceLimits limits_of(int device) {
  const auto bytes = [&](cudaDeviceAttr attribute) {
    return static_cast<std::size_t>(device_attribute(attribute, device));
  };
  return {.multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount, device),
          .shared_bytes_per_block = bytes(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .l2_bytes = bytes(cudaDevAttrL2CacheSize)};
}

bool is_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status ==
      cudaErrorStreamCaptureImplicit) {  // The legacy stream, beside a blocking one's capture.
    cudaGetLastError();
    return true;
  }
  check(status, "query the stream");
  return capture != cudaStreamCaptureStatusNone;
}

std::vector<int> candidates_of(const cuda::TuningRow& row) {
  std::vector<int> candidates;
  std::ranges::remove_copy(row.candidates, std::back_inserter(candidates), -1);
  return candidates;
}

/// With rows that start on 16 bytes, as tensor cores like them.
template <typename T>
MatrixView<T> scratch_matrix(Backend& backend, std::int64_t rows, std::int64_t cols) {
  const std::int64_t stride = round_up(cols, 16 / sizeof(T));
  return {reinterpret_cast<T*>(backend.scratch(rows * stride * sizeof(T))), rows, cols, stride,
          backend.options().device};
}

}  // namespace

CudaBackend::CudaBackend(const ContextOptions& options)
    : Backend(options),
      device_(usable_device(options.device.index)),
      limits_(limits_of(device_)),
      ring_(std::make_unique<cuda::PinnedRing>(options.threads)) {
  const DeviceScope scope(device_);
  own_stream_ = new_stream();
  stream_ = static_cast<cudaStream_t>(options.stream.value_or(own_stream_.get()));
  given_stream_ = stream_;
  // A caller's stream may be in a capture, and its owner has chosen the device already.
  if (options.stream) return;
  if (const cudaError_t status = cuda::load_a_kernel(); status != cudaSuccess) {
    cudaGetLastError();
    throw Error("the NVIDIA driver cannot run this build of hopvec on " + describe(device_) + ": " +
                cudaGetErrorString(status));
  }
}

void CudaBackend::move_to(void* stream) {
  const DeviceScope scope(device_);
  auto* const next = static_cast<cudaStream_t>(stream);
  // The work space is the same on both.
  if (next != stream_ && !is_captured(next) && !is_captured(stream_)) {
    cudaEvent_t queued = nullptr;
    check(cudaEventCreateWithFlags(&queued, cudaEventDisableTiming), "create an event");
    const cuda::Owned<cudaEvent_t> owner(queued);
    check(cudaEventRecord(queued, stream_), "mark the queued work");
    check(cudaStreamWaitEvent(next, queued, 0), "order two streams");
  }
  stream_ = next;
}

CudaBackend::~CudaBackend() {
  release_scratch();
  const DeviceScope scope(device_, std::nothrow);
  blas_.reset();
  ring_.reset();
  own_stream_.reset();
  copy_stream_.reset();
}

std::string CudaBackend::description() const {
  return describe(device_);
}

void* CudaBackend::try_allocate(std::size_t bytes) {
  const DeviceScope scope(device_);
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocate memory");
  return memory;
}

void CudaBackend::deallocate(void* memory) noexcept {
  const DeviceScope scope(device_, std::nothrow);
  // This waits for queued work that may still use the memory.
  if (cudaFree(memory) != cudaSuccess) cudaGetLastError();
}

void CudaBackend::copy(MatrixView<const std::byte> from, MatrixView<std::byte> to) {
  const DeviceScope scope(device_);
  if (from.device.kind != to.device.kind) return ring_->copy(from, to, stream_);
  cuda::queue_copy(from, to, stream_);
  if (to.device.kind == DeviceKind::Cpu) synchronize();
}

void CudaBackend::copy_aside(MatrixView<const std::byte> from, MatrixView<std::byte> to) {
  const DeviceScope scope(device_);
  if (!copy_stream_) copy_stream_ = new_stream();
  ring_->copy(from, to, copy_stream_.get());
}

void CudaBackend::read_rows(MatrixView<const std::byte> from, const TakeRows& take) {
  if (from.device.kind == DeviceKind::Cpu || !ring_->opens_to_read(from)) {
    return Backend::read_rows(from, take);
  }
  const DeviceScope scope(device_);
  ring_->read_rows(from, take, stream_);
}

void CudaBackend::zero(MatrixView<std::byte> target) {
  const DeviceScope scope(device_);
  check(target.rows == 1
            ? cudaMemsetAsync(target.data, 0, target.cols, stream_)
            : cudaMemset2DAsync(target.data, target.stride, 0, target.cols, target.rows, stream_),
        "zero memory");
}

void CudaBackend::synchronize() {
  const DeviceScope scope(device_);
  check(cudaStreamSynchronize(stream_), "finish the queued work");
}

void CudaBackend::take_handles(Backend& other) {
  if (blas_ || other.options().device != options().device) return;
  blas_ = std::move(static_cast<CudaBackend&>(other).blas_);
}

std::shared_ptr<Backend> CudaBackend::sibling() const {
  return std::make_shared<CudaBackend>(ContextOptions{options().device, options().threads});
}

void CudaBackend::matmul(const MatmulArgs& args) {
  const DeviceScope scope(device_);
  if (!blas_) blas_ = std::make_unique<cuda::Blas>(device_);
  const Precision precision = options().precision;
  if (const auto* floats = std::get_if<Matmul<float>>(&args.typed)) {
    return blas_->multiply(floats->a, floats->b, floats->out, floats->options, precision, stream_);
  }
  // cuBLAS takes one type for both factors.
  const auto& [a, b, out, how, b_has_zeros] = std::get<Matmul<Bf16>>(args.typed);
  if (precision == Precision::Bf16) {
    const MatrixView<Bf16> rounded = scratch_matrix<Bf16>(*this, b.rows, b.cols);
    convert({b, rounded, nullptr, rounded.data});
    blas_->multiply<Bf16>(a, rounded, out, how, precision, stream_);
  } else {
    const MatrixView<float> widened = scratch_matrix<float>(*this, a.rows, a.cols);
    convert({widened, a, widened.data, nullptr});
    blas_->multiply<float>(widened, b, out, how, precision, stream_);
  }
}

void CudaBackend::begin_range(const char* name) {
  nvtxRangePushA(name);
}

void CudaBackend::end_range() {
  nvtxRangePop();
}

std::vector<TuningChoice> CudaBackend::tuning_choices() const {
  std::vector<TuningChoice> choices;
  choices.reserve(cuda::kTuningTable.size());
  for (const cuda::TuningRow& row : cuda::kTuningTable) {
    choices.push_back({std::string(row.name), tuning_.*row.field, candidates_of(row)});
  }
  return choices;
}

void CudaBackend::tune(std::string_view name, int value) {
  const auto* row = std::ranges::find(cuda::kTuningTable, name, &cuda::TuningRow::name);
  if (row == cuda::kTuningTable.end()) return Backend::tune(name, value);
  if (std::ranges::count(candidates_of(*row), value) == 0) {
    throw Error(std::to_string(value) + " is not a candidate for " + std::string(name));
  }
  tuning_.*row->field = value;
  ++generation_;
}

}  // namespace hopvec::kernels

hopvec::kernels::Backend* hopvec_make_cuda_backend(const hopvec::ContextOptions& options) {
  return new hopvec::kernels::CudaBackend(options);
}

int hopvec_count_cuda_devices() {
  return hopvec::kernels::count_devices();
}

void hopvec_select_cuda_device(int device) {
  hopvec::kernels::check(cudaSetDevice(hopvec::kernels::usable_device(device)),
                         "select the device");
}

std::size_t hopvec_free_cuda_memory(int device) {
  using namespace hopvec::kernels;
  const DeviceScope scope(usable_device(device));
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &all_bytes), "measure the free memory");
  return free_bytes;
}

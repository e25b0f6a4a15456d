// The CUDA runtime's streams, launches and graphs.
#include "tests/simt/streams.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"
#include "tests/simt/simt.hpp"

struct CUgraph_st {
  int device = 0;
  std::vector<hopvec::simt::Work> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  int device = 0;
  std::vector<hopvec::simt::Work> queued;
  std::vector<hopvec::simt::Work> recorded;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
};

namespace hopvec::simt {
namespace {

constexpr std::size_t kMostQueued = 1024;
constexpr std::size_t kSharedBytesWithoutOptIn = 48 << 10;
constexpr std::size_t kMostArgumentBytes = 4096;

/// Starts with each device's legacy stream.
std::list<CUstream_st> streams{{.device = 0}, {.device = 1}};
std::map<std::pair<int, const void*>, std::size_t> opted_shared_bytes;

bool is_legacy(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy;
}

CUstream_st& find_stream(cudaStream_t handle) {
  if (is_legacy(handle)) {
    if (!machine().allows_legacy_stream) fail("work went to the legacy stream, not the context's");
    return *std::next(streams.begin(), current_device());
  }
  if (std::ranges::none_of(streams, [&](const CUstream_st& known) { return &known == handle; })) {
    fail("the stream does not exist");
  }
  return *handle;
}

void finish(CUstream_st& stream) {
  if (stream.queued.empty()) return;
  const DeviceAtWork at_work(stream.device);
  for (const Work& work : std::exchange(stream.queued, {})) work();
}

void queue(CUstream_st& stream, Work work) {
  stream.queued.push_back(std::move(work));
  if (stream.queued.size() >= kMostQueued) finish(stream);
}

bool is_valid(const Launch& launch) {
  const auto& [gx, gy, gz] = launch.grid;
  const auto& [bx, by, bz] = launch.block;
  const std::uint64_t threads = std::uint64_t{bx} * by * bz;
  return gx >= 1 && gx < 1U << 31 && gy >= 1 && gy < 1U << 16 && gz >= 1 && gz < 1U << 16 &&
         threads >= 1 && threads <= kMostThreads && bz <= 64;
}

std::size_t shared_bytes_allowed(const void* kernel) {
  const auto found = opted_shared_bytes.find({current_device(), kernel});
  return found == opted_shared_bytes.end() ? kSharedBytesWithoutOptIn : found->second;
}

}  // namespace

int device_of(cudaStream_t stream) {
  return find_stream(stream).device;
}

cudaError_t submit(cudaStream_t handle, Work work) {
  CUstream_st& stream = find_stream(handle);
  if (stream.device != current_device()) fail("the stream's device is not the current one");
  if (stream.capture == cudaStreamCaptureStatusInvalidated) {
    return note(cudaErrorStreamCaptureInvalidated);
  }
  if (stream.capture == cudaStreamCaptureStatusActive) {
    stream.recorded.push_back(std::move(work));
  } else {
    ++counts().launches;
    queue(stream, std::move(work));
  }
  return cudaSuccess;
}

cudaError_t refuse_in_capture() {
  cudaError_t status = cudaSuccess;
  for (CUstream_st& stream : streams) {
    if (stream.capture == cudaStreamCaptureStatusNone) continue;
    stream.capture = cudaStreamCaptureStatusInvalidated;
    status = cudaErrorStreamCaptureUnsupported;
  }
  return note(status);
}

void finish_device(int device) {
  for (CUstream_st& stream : streams) {
    if (stream.device == device) finish(stream);
  }
}

void run_until(cudaStream_t handle, const bool& done) {
  CUstream_st& stream = find_stream(handle);
  const DeviceAtWork at_work(stream.device);
  const std::vector<Work> queued = std::exchange(stream.queued, {});
  auto next = queued.begin();
  while (!done && next != queued.end()) (*next++)();
  stream.queued.assign(next, queued.end());
}

bool has_waiting_work(int device) {
  return std::ranges::any_of(streams, [&](const CUstream_st& stream) {
    return stream.device == device && !stream.queued.empty();
  });
}

void enqueue(const Launch& launch, cudaStream_t stream) {
  if (!is_valid(launch)) {
    note(cudaErrorInvalidConfiguration);
  } else if (launch.shared_bytes > shared_bytes_allowed(launch.kernel) ||
             launch.argument_bytes > kMostArgumentBytes) {
    note(cudaErrorInvalidValue);
  } else {
    const auto* bytes = static_cast<const std::byte*>(launch.arguments);
    submit(stream, [launch, arguments = std::vector(bytes, bytes + launch.argument_bytes)] {
      Launch copy = launch;
      copy.arguments = arguments.data();
      run_grid(copy);
    });
  }
}

}  // namespace hopvec::simt

using namespace hopvec::simt;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (value > machine().shared_bytes_per_block) return note(cudaErrorInvalidValue);
  opted_shared_bytes[{current_device(), kernel}] = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*kernel*/) {
  return note(machine().loads_kernels ? cudaSuccess : cudaErrorUnsupportedPtxVersion);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &streams.emplace_back(CUstream_st{.device = current_device()});
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = *greatest = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return machine().finishes_queried_work ? cudaStreamSynchronize(stream) : cudaErrorNotReady;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  finish(find_stream(stream));
  streams.remove_if([&](const CUstream_st& known) { return &known == stream; });
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  ++counts().waits;
  finish(find_stream(stream));
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = find_stream(stream).capture;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode /*mode*/) {
  if (is_legacy(handle)) return note(cudaErrorStreamCaptureUnsupported);
  CUstream_st& stream = find_stream(handle);
  if (stream.capture != cudaStreamCaptureStatusNone) return note(cudaErrorIllegalState);
  stream.capture = cudaStreamCaptureStatusActive;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  CUstream_st& stream = find_stream(handle);
  std::vector<Work> work = std::exchange(stream.recorded, {});
  const bool intact =
      std::exchange(stream.capture, cudaStreamCaptureStatusNone) == cudaStreamCaptureStatusActive;
  *graph = intact ? new CUgraph_st{stream.device, std::move(work)} : nullptr;
  return note(intact ? cudaSuccess : cudaErrorStreamCaptureInvalidated);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t handle) {
  CUstream_st& stream = find_stream(handle);
  if (graph->device != current_device()) fail("the graph's device is not the current one");
  if (stream.device != current_device()) fail("the stream's device is not the current one");
  if (stream.capture != cudaStreamCaptureStatusNone) return refuse_in_capture();
  for (const Work& work : graph->work) queue(stream, work);
  ++counts().launches;
  ++counts().graphs_launched;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  delete graph;
  return cudaSuccess;
}

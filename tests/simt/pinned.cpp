// The CUDA runtime's pinned memory, and the events that say when a copy of it has ended.
#include "tests/simt/pinned.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/simt.hpp"
#include "tests/simt/streams.hpp"

struct CUevent_st {
  int device = 0;
  cudaStream_t stream = nullptr;
  /// Of the latest record. Queued work shares it, as an event may be destroyed before it happens.
  std::shared_ptr<bool> happened = std::make_shared<bool>(true);
};

namespace hopvec::simt {
namespace {

std::map<const void*, std::vector<std::byte>> blocks;

bool is_pinned(const void* address) {
  return std::ranges::any_of(blocks,
                             [&](const auto& block) { return contains(block.second, address, 1); });
}

}  // namespace

std::size_t pinned_bytes() {
  std::size_t bytes = 0;
  for (const auto& block : blocks) bytes += block.second.size();
  return bytes;
}

void spoil_if_pinned(void* to, std::size_t pitch, std::size_t width, std::size_t height) {
  if (!is_pinned(to)) return;
  for (std::size_t r = 0; r < height; ++r) {
    std::fill_n(static_cast<std::byte*>(to) + r * pitch, width, kPoison);
  }
}

}  // namespace hopvec::simt

using namespace hopvec::simt;

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  if (!machine().pins_memory) return cudaErrorMemoryAllocation;
  std::vector<std::byte> block(bytes, kPoison);
  *memory = block.data();
  blocks.emplace(*memory, std::move(block));
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  if (blocks.erase(memory) == 0) fail("freed host memory that is not pinned");
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const cudaMemoryType on_host =
      is_pinned(address) ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered;
  *attributes = {.type = device_holding(address) ? cudaMemoryTypeDevice : on_host};
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{.device = current_device()};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->device != current_device()) fail("the event's device is not the current one");
  event->stream = stream;
  event->happened = std::make_shared<bool>(false);
  return submit(stream, [happened = event->happened] { *happened = true; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (const cudaError_t refused = refuse_in_capture()) return refused;
  if (*event->happened) return cudaSuccess;
  ++counts().waits;
  run_until(event->stream, *event->happened);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return submit(stream, [earlier = event->stream, happened = event->happened] {
    if (!*happened) run_until(earlier, *happened);
  });
}

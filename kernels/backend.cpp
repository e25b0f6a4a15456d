// The handling of memory that every back end shares.
#include "kernels/backend.hpp"

#include <utility>

namespace hopvec::kernels {

void* Backend::allocate(std::size_t bytes) {
  constexpr std::uintptr_t kAlignment = 64;
  const std::size_t limit = options_.memory_limit;
  const bool allowed = limit == 0 || bytes <= limit - bytes_;
  const Allocator& callers = options_.allocator;
  void* memory = nullptr;
  if (allowed) {
    memory = callers.allocate_async ? callers.allocate_async(bytes, stream())
             : callers.allocate     ? callers.allocate(bytes)
                                    : try_allocate(bytes);
  }
  if (memory == nullptr) {
    throw OutOfMemory("out of memory: " + std::to_string(bytes) + " bytes are needed, with " +
                          std::to_string(bytes_) + " already in use" +
                          (allowed ? "" : " and a limit of " + std::to_string(limit)),
                      bytes);
  }
  peak_bytes_ = std::max(peak_bytes_, bytes_ += bytes);
  ++allocations_;
  if (reinterpret_cast<std::uintptr_t>(memory) % kAlignment != 0) {
    release(memory, bytes);
    throw Error("the allocator gave memory that is not aligned to 64 bytes");
  }
  return memory;
}

void Backend::release(void* memory, std::size_t bytes) noexcept {
  const Allocator& callers = options_.allocator;
  if (callers.release_async) {
    callers.release_async(memory, bytes, stream());
  } else {
    callers.release ? callers.release(memory, bytes) : deallocate(memory);
  }
  bytes_ -= bytes;
}

void Backend::read_rows(MatrixView<const std::byte> from, const TakeRows& take) {
  if (from.device.kind == DeviceKind::Cpu) return take(from);
  constexpr std::int64_t kBlockBytes = 4 << 20;
  const std::int64_t block_rows = std::clamp<std::int64_t>(kBlockBytes / from.cols, 1, from.rows);
  std::vector<std::byte> room(block_rows * from.cols);
  for (std::int64_t first = 0; first < from.rows; first += block_rows) {
    const MatrixView<std::byte> block{room.data(), std::min(block_rows, from.rows - first),
                                      from.cols, from.cols};
    copy(from.row_block(first, block.rows), block);
    take(block);
  }
}

void Backend::grow(Allocation& block, std::size_t bytes) {
  // A caller may have captured the old block in a graph on its stream, and freeing it would wait
  // for the device. So it is kept, and doubling keeps all such blocks below the latest in total.
  if (options_.stream && block.memory != nullptr) {
    bytes = std::max(bytes, 2 * block.bytes);
    const Allocation larger{static_cast<std::byte*>(allocate(bytes)), bytes};
    outgrown_.push_back(std::exchange(block, larger));
    return;
  }
  discard(block);
  block = {static_cast<std::byte*>(allocate(bytes)), bytes};
}

void Backend::discard(Allocation& block) noexcept {
  if (block.memory == nullptr) return;
  release(block.memory, block.bytes);
  block = {};
  ++generation_;
}

void Backend::release_scratch() noexcept {
  for (Allocation& block : outgrown_) discard(block);
  outgrown_.clear();
  discard(scratch_);
  discard(staging_);
}

}  // namespace hopvec::kernels

// Tells AddressSanitizer about device memory, shared memory and the fibres' stacks.
#include <sanitizer/asan_interface.h>

#include "tests/simt/checker.hpp"
#include "tests/simt/report.hpp"

namespace hopvec::simt::checker {

void set_addressable(std::span<std::byte> memory, bool addressable) {
  (addressable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory.data(),
                                                                              memory.size());
}

void access(const void* address, std::size_t bytes, Access /*kind*/, const void* /*site*/) {
  if (__asan_region_is_poisoned(const_cast<void*>(address), bytes) != nullptr) {
    fail("an access is out of bounds");
  }
}

bool was_written_in_launch(const void* /*address*/, std::size_t /*bytes*/) {
  return false;
}

void begin_launch() {}
void begin_block() {}
void block_barrier() {}
void warp_barrier(int /*warp*/, unsigned /*lanes*/) {}
void warp_converged(int /*warp*/) {}

void leave_stack(std::span<std::byte> next) {
  __sanitizer_start_switch_fiber(nullptr, next.data(), next.size());
}

std::span<std::byte> enter_stack() {
  const void* bottom = nullptr;
  std::size_t size = 0;
  __sanitizer_finish_switch_fiber(nullptr, &bottom, &size);
  return {static_cast<std::byte*>(const_cast<void*>(bottom)), size};
}

}  // namespace hopvec::simt::checker

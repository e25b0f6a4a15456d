// Lets the kernels that were compiled for the race checker run unwatched.
#include "tests/simt/checker.hpp"

namespace hopvec::simt::checker {

void set_addressable(std::span<std::byte> /*memory*/, bool /*addressable*/) {}
void access(const void* /*address*/, std::size_t /*bytes*/, Access /*kind*/, const void* /*site*/) {
}
bool was_written_in_launch(const void* /*address*/, std::size_t /*bytes*/) {
  return false;
}

void begin_launch() {}
void begin_block() {}
void block_barrier() {}
void warp_barrier(int /*warp*/, unsigned /*lanes*/) {}
void warp_converged(int /*warp*/) {}

void leave_stack(std::span<std::byte> /*next*/) {}
std::span<std::byte> enter_stack() {
  return {};
}

// The compiler chooses these names.
extern "C" {
void __tsan_init() {}
void __tsan_vptr_update(void** /*address*/, void* /*value*/) {}
void __tsan_read1(void* /*address*/) {}
void __tsan_read2(void* /*address*/) {}
void __tsan_read4(void* /*address*/) {}
void __tsan_read8(void* /*address*/) {}
void __tsan_read16(void* /*address*/) {}
void __tsan_read_range(void* /*address*/, std::size_t /*bytes*/) {}
void __tsan_write1(void* /*address*/) {}
void __tsan_write2(void* /*address*/) {}
void __tsan_write4(void* /*address*/) {}
void __tsan_write8(void* /*address*/) {}
void __tsan_write16(void* /*address*/) {}
void __tsan_write_range(void* /*address*/, std::size_t /*bytes*/) {}
char __tsan_atomic8_load(const char* address, int /*order*/) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}
}

}  // namespace hopvec::simt::checker

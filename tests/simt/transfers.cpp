// Atomics and asynchronous copies.
#include <cstring>
#include <vector>

#include "tests/simt/checker.hpp"
#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"

namespace hopvec::simt {
namespace {

constexpr std::size_t kCopyBytes = 16;

struct PendingCopy {
  void* to;
  const void* from;
  int later_commits = 0;
};

std::array<std::vector<PendingCopy>, kMostThreads> pending_copies;

void check_access(const void* address, std::size_t bytes, Access kind, const void* site) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0) {
    fail("misaligned address for an access of " + std::to_string(bytes) + " bytes");
  }
  checker::access(address, bytes, kind, site);
}

}  // namespace

void require_global(const void* address) {
  const EmulatorCall call;
  if (!device_holding(address)) fail("an instruction for global memory was given another address");
}

void require_read_only(const void* address, std::size_t bytes) {
  require_global(address);
  const EmulatorCall call;
  if (checker::was_written_in_launch(address, bytes)) {
    fail("__ldg reads memory that this kernel has written");
  }
}

void load_atomic(const void* address, void* value, std::size_t bytes) {
  const EmulatorCall call;
  check_access(address, bytes, Access::AtomicRead, __builtin_return_address(0));
  std::memcpy(value, address, bytes);
}

void store_atomic(void* address, const void* value, std::size_t bytes) {
  const EmulatorCall call;
  check_access(address, bytes, Access::AtomicWrite, __builtin_return_address(0));
  std::memcpy(address, value, bytes);
}

// The target holds poison from the start of a copy until the wait that covers it.
void copy_async_16(void* shared, const void* global) {
  const EmulatorCall call;
  if (!contains(block_memory(), shared, kCopyBytes) || !device_holding(global)) {
    fail("an asynchronous copy is out of bounds: it must go from global to shared memory");
  }
  check_access(global, kCopyBytes, Access::Read, __builtin_return_address(0));
  check_access(shared, kCopyBytes, Access::Write, __builtin_return_address(0));
  std::memset(shared, static_cast<int>(kPoison), kCopyBytes);
  pending_copies[running_thread].push_back({shared, global});
}

void commit_copies() {
  const EmulatorCall call;
  for (PendingCopy& copy : pending_copies[running_thread]) ++copy.later_commits;
}

void wait_for_copies(int pending_groups) {
  const EmulatorCall call;
  const void* site = __builtin_return_address(0);
  std::erase_if(pending_copies[running_thread], [&](const PendingCopy& copy) {
    if (copy.later_commits <= pending_groups) return false;
    checker::access(copy.to, kCopyBytes, Access::Write, site);
    std::memcpy(copy.to, copy.from, kCopyBytes);
    return true;
  });
}

void drop_copies() {
  pending_copies[running_thread].clear();
}

}  // namespace hopvec::simt

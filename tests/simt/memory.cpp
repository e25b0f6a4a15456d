#include "tests/simt/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "tests/simt/checker.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"
#include "tests/simt/simt.hpp"

namespace hopvec::simt {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr std::size_t kGuardBytes = 4096;

/// Addresses are not reused while anything is allocated, so a stale pointer finds no other buffer.
struct Heap {
  std::map<const std::byte*, std::size_t> live;
  std::size_t live_bytes = 0;
  std::size_t end = kGuardBytes;
};

std::array<Heap, kMostDevices> heaps;
std::array<int, kMostDevices> streams_at_work{};  // One that waits for another runs it.
std::span<std::byte> shared;
struct sigaction earlier_handler;

std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

std::byte* base_of(int device) {
  return global_addresses().data() + device * kAddressesPerDevice;
}

void explain_fault(int signal, siginfo_t* info, void* /*context*/) {
  sigaction(signal, &earlier_handler, nullptr);
  in_device_code = false;
  if (!device_holding(info->si_addr)) return;
  fail(running_launch == nullptr ? "host code touched device memory"
                                 : "a kernel went out of bounds, or to another device's memory");
}

void give_pages_back(std::span<std::byte> memory) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::size_t skipped = round_up(address, page) - address;
  if (memory.size() < skipped + page) return;
  madvise(memory.data() + skipped, (memory.size() - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace

std::span<std::byte> reserve_addresses(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("the system refused " + std::to_string(bytes) + " addresses");
  return {static_cast<std::byte*>(start), bytes};
}

std::span<std::byte> global_addresses() {
  static const std::span<std::byte> addresses = [] {
    const auto reserved = reserve_addresses(kMostDevices * kAddressesPerDevice);
    mprotect(reserved.data(), reserved.size(), PROT_NONE);
    struct sigaction handler {};
    handler.sa_sigaction = explain_fault;
    handler.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &handler, &earlier_handler);
    return reserved;
  }();
  return addresses;
}

std::optional<int> device_holding(const void* address) {
  if (!contains(global_addresses(), address, 1)) return std::nullopt;
  return (static_cast<const std::byte*>(address) - base_of(0)) / kAddressesPerDevice;
}

void* allocate(int device, std::size_t bytes) {
  Heap& heap = heaps[device];
  const std::size_t cap = machine().memory_bytes;
  if (bytes > cap || heap.live_bytes > cap - bytes) return nullptr;
  const std::size_t padded = round_up(bytes, kAlignment) + kGuardBytes;
  if (heap.end + padded > kAddressesPerDevice) fail("the emulator has run out of addresses");
  std::byte* start = base_of(device) + heap.end;
  heap.end += padded;
  heap.live_bytes += bytes;
  heap.live[start] = bytes;
  checker::set_addressable({start - kGuardBytes, kGuardBytes + padded}, false);
  checker::set_addressable({start, bytes}, true);
  const DeviceAtWork at_work(device);
  std::fill_n(start, bytes, kPoison);
  return start;
}

std::size_t allocated_bytes(int device) {
  return heaps[device].live_bytes;
}

void release(void* memory) {
  Heap& heap = heaps[device_holding(memory).value_or(0)];
  auto* start = static_cast<std::byte*>(memory);
  const auto allocation = heap.live.extract(start);
  if (allocation.empty()) fail("freed memory that is not allocated");
  checker::set_addressable({start, allocation.mapped()}, false);
  give_pages_back({start, allocation.mapped()});
  heap.live_bytes -= allocation.mapped();
  if (heap.live.empty()) heap.end = kGuardBytes;
}

void require_allocated(int device, const void* address, std::size_t bytes) {
  const std::optional<int> holder = device_holding(address);
  if (!holder) fail("a host pointer was given as device memory");
  if (holder != device) fail("the memory is on another device");
  const auto& live = heaps[device].live;
  auto found = live.upper_bound(static_cast<const std::byte*>(address));
  if (found != live.begin()) --found;
  if (found == live.end() || !contains({found->first, found->second}, address, bytes)) {
    fail("an access is out of bounds, or to freed memory");
  }
}

DeviceAtWork::DeviceAtWork(int device) : device_(device) {
  ++streams_at_work[device_];
  mprotect(base_of(device_), heaps[device_].end, PROT_READ | PROT_WRITE);
}

DeviceAtWork::~DeviceAtWork() {
  if (--streams_at_work[device_] == 0) mprotect(base_of(device_), heaps[device_].end, PROT_NONE);
}

std::span<std::byte> block_memory() {
  return shared;
}

void resize_block_memory(std::size_t bytes) {
  static const std::span<std::byte> addresses = [] {
    const auto reserved = reserve_addresses(2 * kSharedAddresses);
    checker::set_addressable(reserved, false);
    return reserved;
  }();
  checker::set_addressable(shared, false);
  // No better aligned than the product's header promises.
  shared = addresses.subspan(kSharedAddresses + 16, bytes);
  checker::set_addressable(shared, true);
}

std::byte* shared_memory() {
  return shared.data();
}

}  // namespace hopvec::simt

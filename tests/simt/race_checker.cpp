// Receives every memory access of code compiled with -fsanitize=thread, in place of libtsan, and
// fails on two accesses to one byte, not both reads or both atomic, that no barrier orders.
//
// Blocks run one at a time, so one clock is enough: it ticks at each launch, block and barrier, and
// an access's time tells whether it was in this launch, in this block, and before which barriers.
#include <algorithm>
#include <array>
#include <cstdint>

#include "tests/simt/checker.hpp"
#include "tests/simt/fibre.hpp"
#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"
#include "tests/simt/sectors.hpp"

extern "C" const std::byte __executable_start[], _end[];

namespace hopvec::simt::checker {
namespace {

using Time = std::uint32_t;
constexpr std::size_t kWordBytes = 4;

struct Record {
  Time time;
  std::uint32_t site;  ///< From the start of the program.
  std::uint16_t thread;
  std::uint8_t bytes;  ///< A bit for each byte of the word.
  Access kind;
};

/// A record is kept for as long as it could race, except that the second read is the latest.
struct Word {
  Record write;
  Record atomic_write;
  std::array<Record, 2> reads;
};

Time now = 0;
Time launch_start = 0;
Time block_start = 0;
Time last_barrier = 0;
/// The thread is ordered after what each lane of its warp did before this time.
std::array<std::array<Time, warpSize>, kMostThreads> seen_until;

Word* make_shadow(std::size_t bytes) {
  return reinterpret_cast<Word*>(reserve_addresses(bytes / kWordBytes * sizeof(Word)).data());
}

const std::span<std::byte> global = global_addresses();
Word* const global_shadow = make_shadow(global.size());
Word* const shared_shadow = make_shadow(kSharedAddresses);

bool writes(Access kind) {
  return kind == Access::Write || kind == Access::AtomicWrite;
}

bool is_atomic(Access kind) {
  return kind == Access::AtomicRead || kind == Access::AtomicWrite;
}

/// Accesses before `start` were to an earlier launch's or block's memory.
bool is_ordered(const Record& earlier, Time start) {
  if (earlier.time < start) return true;
  if (earlier.time < block_start) return false;
  if (earlier.time < last_barrier || earlier.thread == running_thread) return true;
  return earlier.thread / warpSize == running_thread / warpSize &&
         earlier.time < seen_until[running_thread][earlier.thread % warpSize];
}

[[noreturn]] void report_race(const Record& earlier, const Record& current, bool shared) {
  constexpr std::array kNames{"read", "write", "atomic read", "atomic write"};
  fail(std::string("race in ") + (shared ? "shared" : "global") + " memory: this " +
       kNames[static_cast<int>(current.kind)] + " is not ordered after the " +
       kNames[static_cast<int>(earlier.kind)] + " by thread " + std::to_string(earlier.thread) +
       (earlier.time < block_start ? " of another block" : " of this block") + " in\n" +
       source_of(__executable_start + earlier.site));
}

void check_word(Word& word, const Record& current, bool shared) {
  const Time start = shared ? block_start : launch_start;
  const auto check = [&](const Record& earlier) {
    if ((earlier.bytes & current.bytes) != 0 && !is_ordered(earlier, start) &&
        !(is_atomic(earlier.kind) && is_atomic(current.kind))) {
      report_race(earlier, current, shared);
    }
  };
  check(word.write);
  check(word.atomic_write);
  if (writes(current.kind)) {
    for (const Record& read : word.reads) check(read);
    Record& kept = is_atomic(current.kind) ? word.atomic_write : word.write;
    if (is_ordered(kept, start)) kept = current;
  } else {
    word.reads[!is_atomic(current.kind) && is_ordered(word.reads[0], start) ? 0 : 1] = current;
  }
}

void check_words(bool shared, std::size_t offset, std::size_t bytes, Access kind,
                 const void* site) {
  Word* shadow = shared ? shared_shadow : global_shadow;
  Record current{
      now, static_cast<std::uint32_t>(static_cast<const std::byte*>(site) - __executable_start),
      static_cast<std::uint16_t>(running_thread), 0, kind};
  for (const std::size_t end = offset + bytes; offset < end;) {
    const std::size_t count = std::min(end - offset, kWordBytes - offset % kWordBytes);
    current.bytes = ((1U << count) - 1) << offset % kWordBytes;
    check_word(shadow[offset / kWordBytes], current, shared);
    offset += count;
  }
}

/// Arguments, constants and the thread indices.
bool is_constant(const void* address, std::size_t bytes) {
  const auto* arguments = static_cast<const std::byte*>(running_launch->arguments);
  return contains({__executable_start, _end}, address, bytes) ||
         contains({arguments, running_launch->argument_bytes}, address, bytes);
}

void observe(const void* address, std::size_t bytes, Access kind, const void* site) {
  if (!in_device_code || contains(Fibre::running().stack(), address, bytes)) return;
  const EmulatorCall call;
  access(address, bytes, kind, site);
}

}  // namespace

void access(const void* address, std::size_t bytes, Access kind, const void* site) {
  const auto* first = static_cast<const std::byte*>(address);
  if (contains(global, address, bytes)) {
    check_words(false, first - global.data(), bytes, kind, site);
    count_sectors(first, bytes, writes(kind), site);
  } else if (writes(kind) || !is_constant(address, bytes)) {
    const std::span<std::byte> shared = block_memory();
    if (!contains(shared, address, bytes)) {
      fail("a kernel touched host memory, or went out of bounds");
    }
    check_words(true, first - shared.data(), bytes, kind, site);
  }
}

bool was_written_in_launch(const void* address, std::size_t bytes) {
  const std::size_t offset = static_cast<const std::byte*>(address) - global.data();
  return std::ranges::any_of(
      std::span(global_shadow + offset / kWordBytes, bytes / kWordBytes), [](const Word& word) {
        return std::max(word.write.time, word.atomic_write.time) >= launch_start;
      });
}

void begin_launch() {
  launch_start = ++now;
}

void begin_block() {
  block_start = last_barrier = ++now;
}

void block_barrier() {
  last_barrier = ++now;
}

void warp_barrier(int warp, unsigned lanes) {
  auto* members = &seen_until[warp * warpSize];
  std::array<Time, warpSize> joined{};
  ++now;
  for_each_lane(~lanes, [&](int absent) {
    for_each_lane(
        lanes, [&](int lane) { joined[absent] = std::max(joined[absent], members[lane][absent]); });
  });
  for_each_lane(lanes, [&](int lane) { joined[lane] = now; });
  for_each_lane(lanes, [&](int lane) { members[lane] = joined; });
}

void warp_converged(int warp) {
  close_requests(warp);
}

void set_addressable(std::span<std::byte> /*memory*/, bool /*addressable*/) {}
void leave_stack(std::span<std::byte> /*next*/) {}
std::span<std::byte> enter_stack() {
  return {};
}

// The compiler chooses these names.
extern "C" {
void __tsan_init() {}
void __tsan_vptr_update(void** /*address*/, void* /*value*/) {}
void __tsan_read1(void* address) {
  observe(address, 1, Access::Read, __builtin_return_address(0));
}
void __tsan_read2(void* address) {
  observe(address, 2, Access::Read, __builtin_return_address(0));
}
void __tsan_read4(void* address) {
  observe(address, 4, Access::Read, __builtin_return_address(0));
}
void __tsan_read8(void* address) {
  observe(address, 8, Access::Read, __builtin_return_address(0));
}
void __tsan_read16(void* address) {
  observe(address, 16, Access::Read, __builtin_return_address(0));
}
void __tsan_read_range(void* address, std::size_t bytes) {
  observe(address, bytes, Access::Read, __builtin_return_address(0));
}
void __tsan_write1(void* address) {
  observe(address, 1, Access::Write, __builtin_return_address(0));
}
void __tsan_write2(void* address) {
  observe(address, 2, Access::Write, __builtin_return_address(0));
}
void __tsan_write4(void* address) {
  observe(address, 4, Access::Write, __builtin_return_address(0));
}
void __tsan_write8(void* address) {
  observe(address, 8, Access::Write, __builtin_return_address(0));
}
void __tsan_write16(void* address) {
  observe(address, 16, Access::Write, __builtin_return_address(0));
}
void __tsan_write_range(void* address, std::size_t bytes) {
  observe(address, bytes, Access::Write, __builtin_return_address(0));
}
// For the guards of static variables in launchers.
char __tsan_atomic8_load(const char* address, int /*order*/) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}
}

}  // namespace hopvec::simt::checker

// Operations of several lanes. As on a GPU, only the barrier among them orders memory.
#include <algorithm>
#include <bit>

#include "tests/simt/checker.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"

namespace hopvec::simt {
namespace {

struct Exchange {
  std::uint64_t value = 0;
  int operand = 0;
  std::uint64_t result = 0;
};

Exchange& exchange_of(const Slots& slots, int lane) {
  return *static_cast<Exchange*>(slots[lane]);
}

std::uint64_t exchange(unsigned mask, Exchange slot, Combine combine) {
  const EmulatorCall call;
  meet_lanes(mask, combine, &slot);
  return slot.result;
}

void give_all(const Slots& slots, unsigned lanes, std::uint64_t result) {
  for_each_lane(lanes, [&](int lane) { exchange_of(slots, lane).result = result; });
}

int source_lane(Shuffle kind, int operand, int width) {
  const int lane = running_thread % warpSize;
  const int first = lane & ~(width - 1);
  const int end = first + width;
  operand &= warpSize - 1;
  if (kind == Shuffle::Index) return first + (operand & (width - 1));
  if (kind == Shuffle::Up) return lane - operand >= first ? lane - operand : lane;
  const int source = kind == Shuffle::Down ? lane + operand : lane ^ operand;
  return source < end ? source : lane;
}

std::int64_t apply(Reduction kind, std::int64_t a, std::int64_t b) {
  if (kind == Reduction::Add) return a + b;
  if (kind == Reduction::Min) return std::min(a, b);
  if (kind == Reduction::Max) return std::max(a, b);
  if (kind == Reduction::And) return a & b;
  return kind == Reduction::Or ? a | b : a ^ b;
}

}  // namespace

void warp_barrier(unsigned mask) {
  exchange(mask, {}, [](const Slots& /*slots*/, unsigned lanes) {
    checker::warp_barrier(running_thread / warpSize, lanes);
  });
}

std::uint64_t shuffle(Shuffle kind, unsigned mask, std::uint64_t value, int operand, int width) {
  if (width <= 0 || width > warpSize || (width & (width - 1)) != 0) {
    fail("a shuffle's width must be a power of two, up to 32");
  }
  const Exchange slot{value, source_lane(kind, operand, width)};
  return exchange(mask, slot, [](const Slots& slots, unsigned lanes) {
    for_each_lane(lanes, [&](int lane) {
      Exchange& own = exchange_of(slots, lane);
      if ((lanes >> own.operand & 1) == 0) {
        fail("a shuffle reads a lane that has exited or is not in the mask");
      }
      own.result = exchange_of(slots, own.operand).value;
    });
  });
}

unsigned ballot(unsigned mask, bool predicate) {
  return exchange(mask, {predicate}, [](const Slots& slots, unsigned lanes) {
    std::uint64_t votes = 0;
    for_each_lane(lanes, [&](int lane) { votes |= exchange_of(slots, lane).value << lane; });
    give_all(slots, lanes, votes);
  });
}

unsigned match_any(unsigned mask, std::uint64_t value) {
  return exchange(mask, {value}, [](const Slots& slots, unsigned lanes) {
    for_each_lane(lanes, [&](int lane) {
      Exchange& own = exchange_of(slots, lane);
      for_each_lane(lanes, [&](int other) {
        if (exchange_of(slots, other).value == own.value) own.result |= 1U << other;
      });
    });
  });
}

std::int64_t reduce(Reduction kind, unsigned mask, std::int64_t value) {
  const Exchange slot{static_cast<std::uint64_t>(value), static_cast<int>(kind)};
  return exchange(mask, slot, [](const Slots& slots, unsigned lanes) {
    const Exchange& first = exchange_of(slots, std::countr_zero(lanes));
    std::int64_t total = first.value;
    for_each_lane(lanes & (lanes - 1), [&](int lane) {
      total = apply(static_cast<Reduction>(first.operand), total, exchange_of(slots, lane).value);
    });
    give_all(slots, lanes, total);
  });
}

}  // namespace hopvec::simt

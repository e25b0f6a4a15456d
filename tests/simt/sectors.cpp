// Lanes run one after another, so requests are put together afterwards: the nth time that each lane
// reaches an instruction, since its warp last converged, belongs to one request.
#include "tests/simt/sectors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <map>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/scheduler.hpp"

namespace hopvec::simt {
namespace {

constexpr std::size_t kSectorBytes = 32;

/// For each sector, a bit for each byte that was asked for.
using Request = std::map<std::uintptr_t, std::uint32_t>;

struct Instruction {
  bool store = false;
  std::array<std::size_t, warpSize> visits{};
  std::vector<Request> requests;
};

struct Watch {
  SectorCounter* counter;
  std::span<const std::byte> range;
  std::array<std::map<const void*, Instruction>, kMostThreads / warpSize> open;
};

std::list<Watch> watches;

}  // namespace

SectorCounter::SectorCounter(const void* first, std::size_t bytes) {
  watches.push_back({this, {static_cast<const std::byte*>(first), bytes}});
}

SectorCounter::~SectorCounter() {
  watches.remove_if([&](const Watch& watch) { return watch.counter == this; });
}

void count_sectors(const std::byte* address, std::size_t bytes, bool store, const void* site) {
  for (Watch& watch : watches) {
    if (!contains(watch.range, address, bytes)) continue;
    Instruction& instruction = watch.open[running_thread / warpSize][site];
    instruction.store = store;
    const std::size_t visit = instruction.visits[running_thread % warpSize]++;
    if (visit == instruction.requests.size()) instruction.requests.emplace_back();
    const auto first = reinterpret_cast<std::uintptr_t>(address);
    for (std::uintptr_t at = first, count = 0; at < first + bytes; at += count) {
      count = std::min(first + bytes - at, kSectorBytes - at % kSectorBytes);
      instruction.requests[visit][at / kSectorBytes] |= ~0U >> (kSectorBytes - count)
                                                                   << at % kSectorBytes;
    }
  }
}

void close_requests(int warp) {
  for (Watch& watch : watches) {
    for (const auto& [site, instruction] : watch.open[warp]) {
      Requests& traffic = instruction.store ? watch.counter->stores : watch.counter->loads;
      for (const Request& request : instruction.requests) {
        ++traffic.requests;
        traffic.sectors += std::ssize(request);
        for (const auto& [sector, asked] : request) traffic.bytes += std::popcount(asked);
      }
    }
    watch.open[warp].clear();
  }
}

}  // namespace hopvec::simt

// Measures coalescing, in the program that links the race checker.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hopvec::simt {

/// A request is one execution of a load or store by a warp.
struct Requests {
  std::int64_t requests = 0;
  std::int64_t sectors = 0;  ///< The 32-byte sectors that each request touched, added up.
  std::int64_t bytes = 0;    ///< The distinct bytes that each request asked for, added up.

  /// 1 is perfectly coalesced.
  [[nodiscard]] double overfetch() const { return 32.0 * sectors / bytes; }
};

/// Counts the kernels' traffic to a range of device memory. Work runs when it is waited for, so
/// synchronise before making a counter and before reading it.
class SectorCounter {
 public:
  SectorCounter(const void* first, std::size_t bytes);
  SectorCounter(const SectorCounter&) = delete;
  SectorCounter& operator=(const SectorCounter&) = delete;
  ~SectorCounter();

  Requests loads;
  Requests stores;
};

/// For the race checker.
void count_sectors(const std::byte* address, std::size_t bytes, bool store, const void* site);
void close_requests(int warp);

}  // namespace hopvec::simt

#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "kernels/backend.hpp"
#include "kernels/common/shuffle.hpp"

namespace hopvec::kernels {

/// The memory of the back ends that compute on the host.
class HostBackend : public Backend {
 public:
  using Backend::Backend;
  ~HostBackend() override { release_scratch(); }

  void copy(MatrixView<const std::byte> from, MatrixView<std::byte> to) final {
    for (std::int64_t r = 0; r < to.rows; ++r) std::memmove(to.row(r), from.row(r), to.cols);
  }
  void zero(MatrixView<std::byte> target) final {
    for (std::int64_t r = 0; r < target.rows; ++r) std::memset(target.row(r), 0, target.cols);
  }
  void synchronize() final {}
  void advance(std::uint64_t* counter) final { ++*counter; }
  void shuffle(const ShuffleArgs& args) final { shuffle_serially(args); }

 protected:
  void* try_allocate(std::size_t bytes) final {
    constexpr std::size_t kCacheLine = 64;
    constexpr std::size_t kHugePage = std::size_t{2} << 20;
    const bool huge = bytes >= kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes) != 0) return nullptr;
    // Random row gathers otherwise miss the TLB on nearly every row.
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void deallocate(void* memory) noexcept final { std::free(memory); }
};

}  // namespace hopvec::kernels

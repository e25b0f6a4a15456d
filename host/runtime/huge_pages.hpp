#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

namespace hopvec {

/// As values.reserve(), on huge pages. Filling gigabytes otherwise takes a fault for every 4 KiB.
template <typename T>
void reserve_huge(std::vector<T>& values, std::size_t count) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (count <= values.capacity()) return;
  std::vector<T> larger;
  larger.reserve(count);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(larger.data()) % kHugePage;
  if (const std::size_t bytes = count * sizeof(T); bytes >= lead + kHugePage) {
    madvise(reinterpret_cast<char*>(larger.data()) + lead, (bytes - lead) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
  larger.assign(std::move_iterator(values.begin()), std::move_iterator(values.end()));
  values.swap(larger);
}

template <typename T>
void resize_huge(std::vector<T>& values, std::size_t count) {
  reserve_huge(values, count);
  values.resize(count);
}

}  // namespace hopvec

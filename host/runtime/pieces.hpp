// Work that has no context, cut into pieces for OpenMP's default threads. A single piece starts no
// thread. If pieces throw, the caller gets the exception of the earliest, as it would from a loop.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "host/runtime/huge_pages.hpp"

namespace hopvec {

/// Covers [0, count) with calls for `length` items each, or fewer at the end. `threads`, unless
/// it is 0, takes the place of the default.
void for_each_piece(std::int64_t count, std::int64_t length,
                    const std::function<void(std::int64_t first, std::int64_t last)>& work,
                    int threads = 0);

/// Likewise. What the calls return is run one at a time and in order, while later calls go on.
void for_each_piece_in_order(
    std::int64_t count, std::int64_t length,
    const std::function<std::function<void()>(std::int64_t first, std::int64_t last)>& prepare);

/// For items that each take nanoseconds.
template <typename Work>
void for_each_item(std::int64_t count, const Work& work) {
  for_each_piece(count, 1 << 17, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t item = first; item < last; ++item) work(item);
  });
}

template <typename T, typename Less>
void sort_on_threads(std::vector<T>& items, const Less& less) {
  const auto begin = items.begin();
  std::int64_t run = 1 << 16;
  for_each_piece(std::ssize(items), run, [&](std::int64_t first, std::int64_t last) {
    std::sort(begin + first, begin + last, less);
  });
  for (; run < std::ssize(items); run *= 2) {
    for_each_piece(std::ssize(items), 2 * run, [&](std::int64_t first, std::int64_t last) {
      std::inplace_merge(begin + first, begin + std::min(first + run, last), begin + last, less);
    });
  }
}

/// Takes the page faults of memory that holds nothing yet. They cost more than filling it does.
void touch_pages(void* unused, std::size_t bytes);

template <typename T>
void reserve_on_threads(std::vector<T>& values, std::size_t count) {
  reserve_huge(values, count);
  if (count <= values.size()) return;
  touch_pages(values.data() + values.size(), (count - values.size()) * sizeof(T));
}

template <typename T>
void resize_on_threads(std::vector<T>& values, std::size_t count) {
  reserve_on_threads(values, count);
  values.resize(count);
}

}  // namespace hopvec

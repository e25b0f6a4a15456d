#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/scalar.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec::kernels {

struct Block {
  std::int64_t index;
  std::int64_t first;
  std::int64_t last;
};

/// Items cut into blocks by their number alone, so that no sum depends on the thread count.
class Blocks {
 public:
  /// `cost` is an item's work in elements; a block has enough of it to be worth handing out.
  Blocks(std::int64_t items, std::int64_t cost) : items_(items) {
    constexpr std::int64_t kLeastWork = 16384;
    constexpr std::int64_t kMostBlocks = 512;
    const std::int64_t least_size = ceil_div(kLeastWork, cost);
    size_ = std::max(least_size, ceil_div(items, kMostBlocks));
    bound_ = std::min(ceil_div(items, least_size), kMostBlocks);
  }

  [[nodiscard]] std::int64_t count() const { return ceil_div(items_, size_); }
  /// At least count(), and never less for more items.
  [[nodiscard]] std::int64_t bound() const { return bound_; }

  template <typename Body>
  void for_each(int threads, const Body& body) const {
    const std::int64_t blocks = count();
    // Even a parallel region of one thread costs an allocation and a system call.
    if (blocks == 1) return body(Block{0, 0, items_});
    const Interruption interruption;
#pragma omp parallel for schedule(static) num_threads(threads)
    for (std::int64_t index = 0; index < blocks; ++index) {
      if (interruption.pending()) continue;
      body(Block{index, index * size_, std::min(items_, (index + 1) * size_)});
    }
    interruption.check();
  }

 private:
  std::int64_t items_;
  std::int64_t size_;
  std::int64_t bound_;
};

/// Calls body(row, first, last) on runs of columns that cover a matrix, even one of a single row.
template <typename Body>
void for_each_run(int threads, std::int64_t rows, std::int64_t cols, const Body& body) {
  Blocks(rows * cols, 1).for_each(threads, [&](Block elements) {
    for (std::int64_t row = elements.first / cols; row * cols < elements.last; ++row) {
      body(row, std::max<std::int64_t>(elements.first - row * cols, 0),
           std::min(elements.last - row * cols, cols));
    }
  });
}

}  // namespace hopvec::kernels

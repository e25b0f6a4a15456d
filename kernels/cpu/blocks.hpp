#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/scalar.hpp"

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
    size_ = std::max(ceil_div(kLeastWork, cost), ceil_div(items, kMostBlocks));
  }

  [[nodiscard]] std::int64_t count() const { return ceil_div(items_, size_); }

  template <typename Body>
  void for_each(int threads, const Body& body) const {
    const std::int64_t blocks = count();
#pragma omp parallel for schedule(static) num_threads(threads) if (blocks > 1)
    for (std::int64_t index = 0; index < blocks; ++index) {
      body(Block{index, index * size_, std::min(items_, (index + 1) * size_)});
    }
  }

 private:
  std::int64_t items_;
  std::int64_t size_;
};

}  // namespace hopvec::kernels

#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/random.hpp"

namespace hopvec {

/// The order depends on the seed and the length alone, so lists of one length stay aligned.
template <typename T>
std::vector<T> shuffled(std::vector<T> items, std::uint64_t seed) {
  const std::uint64_t key = kernels::philox_key(seed, kernels::Purpose::Shuffle);
  for (std::size_t last = 1; last < items.size(); ++last) {
    const kernels::RandomWords random = kernels::philox(key, last, 0);
    const std::uint64_t bits = std::uint64_t{random.word[0]} << 32 | random.word[1];
    std::swap(items[bits % (last + 1)], items[last]);
  }
  return items;
}

}  // namespace hopvec

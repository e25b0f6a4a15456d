#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/shuffle.hpp"

namespace hopvec {

/// The order depends on the seed and the length alone, so lists of one length stay aligned.
template <typename T>
std::vector<T> shuffled(std::vector<T> items, std::uint64_t seed) {
  kernels::shuffle_in_place(std::span(items), kernels::philox_key(seed, kernels::Purpose::Shuffle));
  return items;
}

}  // namespace hopvec

// The shuffle of Fisher and Yates: for each step from 1, the item in that place trades places with
// its partner, which is not after it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/common/random.hpp"

namespace hopvec::kernels {

struct ShuffleArgs {
  Span<const NodeId> items;
  NodeId* out = nullptr;
  std::uint64_t key = 0;
};

HOPVEC_HOST_DEVICE std::uint64_t shuffle_partner(std::uint64_t key, std::uint64_t step) {
  const RandomWords random = philox(key, step, 0);
  return (std::uint64_t{random.word[0]} << 32 | random.word[1]) % (step + 1);
}

template <typename T>
void shuffle_in_place(std::span<T> items, std::uint64_t key) {
  for (std::size_t step = 1; step < items.size(); ++step) {
    std::swap(items[shuffle_partner(key, step)], items[step]);
  }
}

inline void shuffle_serially(const ShuffleArgs& args) {
  std::copy_n(args.items.data, args.items.size, args.out);
  shuffle_in_place(std::span(args.out, args.items.size), args.key);
}

}  // namespace hopvec::kernels

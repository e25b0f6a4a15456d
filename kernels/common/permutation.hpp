// A keyed shuffle of [0, count) that needs no memory: a Feistel network over the next power of two,
// applied again until the result is in range (Black and Rogaway's cycle walking, 2002).
#pragma once

#include <cstdint>

#include "kernels/common/random.hpp"

namespace hopvec::kernels {

class Permutation {
 public:
  /// `count` is from 1 to 2^31.
  HOPVEC_HOST_DEVICE Permutation(std::uint32_t count, const RandomWords& keys)
      : keys_(keys), count_(count) {
    // Narrower halves than the smallest here would reach few of the orders of a small set.
    int bits = 6;
    while ((count - 1) >> bits != 0) ++bits;
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
  }

  HOPVEC_HOST_DEVICE std::uint32_t operator()(std::uint32_t index) const {
    std::uint32_t high = index >> low_bits_;
    std::uint32_t low = index - (high << low_bits_);
    do {
      high ^= scramble(low + keys_.word[0], high_bits_);
      low ^= scramble(high + keys_.word[1], low_bits_);
      high ^= scramble(low + keys_.word[2], high_bits_);
      low ^= scramble(high + keys_.word[3], low_bits_);
      index = high << low_bits_ | low;
    } while (index >= count_);
    return index;
  }

 private:
  HOPVEC_HOST_DEVICE static std::uint32_t scramble(std::uint32_t value, int bits) {
    value *= 0x9E3779B1U;
    return (value ^ value >> 15) * 0x85EBCA6BU >> (32 - bits);
  }

  RandomWords keys_;
  std::uint32_t count_;
  int low_bits_ = 0;
  int high_bits_ = 0;
};

}  // namespace hopvec::kernels

#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/random.hpp"

namespace hopvec::analysis {

/// A stream of random choices that is the same on every machine.
class Draws {
 public:
  explicit Draws(std::uint64_t seed, std::uint32_t stream = 0)
      : key_(kernels::philox_key(seed, kernels::Purpose::Analysis, stream)) {}

  /// Uniform in [0, count), for a count below 2^63.
  std::int64_t below(std::int64_t count) {
    const kernels::RandomWords words = kernels::philox(key_, next_++, 0);
    const std::uint64_t bits = std::uint64_t{words.word[0]} << 32 | words.word[1];
    return static_cast<std::int64_t>(bits % static_cast<std::uint64_t>(count));
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::int64_t left = std::ssize(items); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t key_;
  std::uint64_t next_ = 0;
};

}  // namespace hopvec::analysis

// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011). A draw
// depends on what it is for, never on the thread that makes it.
#pragma once

#include <cstdint>

#include "hopvec/ops/step.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

struct RandomWords {
  std::uint32_t word[4];
};

inline constexpr std::uint32_t kPhiloxMultiplier0 = 0xD2511F53U;
inline constexpr std::uint32_t kPhiloxMultiplier1 = 0xCD9E8D57U;
inline constexpr std::uint32_t kPhiloxKeyStep0 = 0x9E3779B9U;
inline constexpr std::uint32_t kPhiloxKeyStep1 = 0xBB67AE85U;
inline constexpr int kPhiloxRounds = 10;

/// 128 random bits for the counter (low, high).
HOPVEC_HOST_DEVICE RandomWords philox(std::uint64_t key, std::uint64_t low, std::uint64_t high) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  RandomWords state{{static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(low >> 32),
                     static_cast<std::uint32_t>(high), static_cast<std::uint32_t>(high >> 32)}};
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t product0 = std::uint64_t{kPhiloxMultiplier0} * state.word[0];
    const std::uint64_t product1 = std::uint64_t{kPhiloxMultiplier1} * state.word[2];
    state = {{static_cast<std::uint32_t>(product1 >> 32) ^ state.word[1] ^ key0,
              static_cast<std::uint32_t>(product1),
              static_cast<std::uint32_t>(product0 >> 32) ^ state.word[3] ^ key1,
              static_cast<std::uint32_t>(product0)}};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return state;
}

/// Keeps the uses of one seed independent. Append only: the values decide what a seed gives.
enum class Purpose : std::uint32_t {
  WalkStep,
  WalkStart,
  SkipGram,
  DrawNodes,
  Dropout,
  FillUniform,
  Shuffle,
  Generate,
  Analysis,
  SampleNeighbors,
  Attention,
  Links
};

HOPVEC_HOST_DEVICE std::uint64_t philox_key(std::uint64_t seed, Purpose purpose,
                                            std::uint32_t stream = 0) {
  const RandomWords mixed = philox(seed, static_cast<std::uint32_t>(purpose), stream);
  return std::uint64_t{mixed.word[1]} << 32 | mixed.word[0];
}

/// Call it where the counter lives.
HOPVEC_HOST_DEVICE std::uint64_t step_number(const Step& step) {
  return step.value + (step.counter.size == 0 ? 0 : *step.counter.data);
}

/// Uniform in [0, 1).
HOPVEC_HOST_DEVICE float unit_float(std::uint32_t word) {
  return static_cast<float>(word >> 8) * 0x1p-24F;
}

/// Uniform in [0, count), from 64 bits so that the bias stays below 2^-32.
HOPVEC_HOST_DEVICE std::uint32_t below(std::uint32_t count, std::uint32_t high, std::uint32_t low) {
  const std::uint64_t carry = std::uint64_t{low} * count >> 32;
  return static_cast<std::uint32_t>((std::uint64_t{high} * count + carry) >> 32);
}

}  // namespace hopvec::kernels

// What interleaved walks keep for each lane. Highway includes it once for each target.
#if defined(HOPVEC_WALK_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_WALK_LANES_INL
#undef HOPVEC_WALK_LANES_INL
#else
#define HOPVEC_WALK_LANES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/common/random.hpp"
#include "kernels/common/sample.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Enough walks to cover a read from memory, and one for each bit of a LaneSet.
inline constexpr int kLanes = 64;

// Every value has 64 bits, as offsets and the products of random words need.
using Words = hn::CappedTag<std::uint64_t, 8>;
using WordVec = hn::Vec<Words>;
using WordMask = hn::Mask<Words>;

HWY_INLINE WordVec words(std::uint64_t value) {
  return hn::Set(Words(), value);
}
HWY_INLINE WordVec low_half(WordVec value) {
  return hn::And(value, words(0xFFFFFFFFU));
}
HWY_INLINE WordVec high_half(WordVec value) {
  return hn::ShiftRight<32>(value);
}

/// The whole product of the low halves.
HWY_INLINE WordVec product(WordVec a, WordVec b) {
#if HWY_TARGET == HWY_SCALAR
  const hn::ScalableTag<std::uint32_t> d32;
#else
  const hn::Repartition<std::uint32_t, Words> d32;
#endif
  return hn::MulEven(hn::BitCast(d32, a), hn::BitCast(d32, b));
}

/// A value for each lane, to use one by one or as the vector that starts at a lane.
struct alignas(64) PerLane : std::array<std::uint64_t, kLanes> {
  [[nodiscard]] HWY_INLINE WordVec load(int lane) const { return hn::Load(Words(), data() + lane); }
  HWY_INLINE void store(int lane, WordVec value) { hn::Store(value, Words(), data() + lane); }
  HWY_INLINE void store_if(WordMask mask, int lane, WordVec value) {
    store(lane, hn::IfThenElse(mask, value, load(lane)));
  }
};

class LaneSet {
 public:
  void add_if(bool condition, int lane) { bits_ |= std::uint64_t{condition} << lane; }
  void remove(int lane) { bits_ &= ~(std::uint64_t{1} << lane); }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  /// One past the last lane.
  [[nodiscard]] int extent() const { return static_cast<int>(std::bit_width(bits_)); }

  // For the vector that starts at `lane`.
  HWY_INLINE void add(WordMask mask, int lane) {
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(Words(), mask, bytes.data());
    bits_ |= std::uint64_t{bytes[0]} << lane;
  }
  [[nodiscard]] HWY_INLINE WordMask mask(int lane) const {
    const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(bits_ >> lane)};
    return hn::LoadMaskBits(Words(), bytes.data());
  }

  // It is its own iterator.
  [[nodiscard]] LaneSet begin() const { return *this; }
  [[nodiscard]] static LaneSet end() { return {}; }
  [[nodiscard]] int operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }
  bool operator==(const LaneSet&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

/// philox() for every lane.
struct LaneRandom {
  PerLane low = {};
  PerLane high = {};
  std::array<PerLane, 4> word = {};  ///< Only the low halves count.

  void generate(std::uint64_t key, int lanes) {
    for (int lane = 0; lane < lanes; lane += hn::Lanes(Words())) {
      WordVec word0 = low.load(lane);
      WordVec word1 = high_half(word0);
      WordVec word2 = high.load(lane);
      WordVec word3 = high_half(word2);
#pragma GCC unroll 10
      for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
        const WordVec product0 = product(word0, words(kPhiloxMultiplier0));
        const WordVec product1 = product(word2, words(kPhiloxMultiplier1));
        word0 = hn::Xor3(high_half(product1), word1, words(key + round * kPhiloxKeyStep0));
        word2 = hn::Xor3(high_half(product0), word3, words((key >> 32) + round * kPhiloxKeyStep1));
        word1 = product1;
        word3 = product0;
      }
      word[0].store(lane, word0);
      word[1].store(lane, word1);
      word[2].store(lane, word2);
      word[3].store(lane, word3);
    }
  }

  [[nodiscard]] RandomWords of(int lane) const {
    const auto half = [&](int index) { return static_cast<std::uint32_t>(word[index][lane]); };
    return {{half(0), half(1), half(2), half(3)}};
  }

  /// below() of the first two words.
  [[nodiscard]] HWY_INLINE WordVec below(int lane, WordVec count) const {
    const WordVec carry = high_half(product(word[1].load(lane), count));
    return high_half(hn::Add(product(word[0].load(lane), count), carry));
  }

  /// Ends an alias table's draw(), given the position drawn and the bytes of its AliasSlot.
  [[nodiscard]] HWY_INLINE WordVec resolve(int lane, WordVec position, WordVec slot) const {
    return hn::IfThenElse(hn::Lt(low_half(word[2].load(lane)), low_half(slot)), position,
                          high_half(slot));
  }
};

/// Starts reading table[index] for each lane.
template <typename T>
HWY_INLINE void prefetch(const T* table, const PerLane& index, int lanes) {
#pragma GCC unroll 4
  for (int lane = 0; lane < lanes; ++lane) __builtin_prefetch(table + index[lane]);
}

HWY_INLINE void read_slots(const AliasSlot* slots, const PerLane& index, int lanes, PerLane& out) {
  static_assert(std::endian::native == std::endian::little);
  prefetch(slots, index, lanes);
#pragma GCC unroll 4
  for (int lane = 0; lane < lanes; ++lane)
    out[lane] = std::bit_cast<std::uint64_t>(slots[index[lane]]);
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

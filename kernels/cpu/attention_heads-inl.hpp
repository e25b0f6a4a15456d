// The columns of a group of attention's heads. Highway includes it once for each target.
#if defined(HOPVEC_ATTENTION_HEADS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_ATTENTION_HEADS_INL
#undef HOPVEC_ATTENTION_HEADS_INL
#else
#define HOPVEC_ATTENTION_HEADS_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>

#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

/// Replaces differences that are not positive by their exponentials, in whole vectors. The least
/// become 0, so that no product with one is subnormal, which is slow.
HWY_INLINE void exponentiate(float* values, int count) {
  constexpr Floats d;
  hn::StoreU(hn::Zero(d), d, values + count);
  for (int i = 0; i < count; i += kFloatLanes) {
    const auto given = hn::LoadU(d, values + i);
    const auto negligible = hn::Lt(given, hn::Set(d, -64));
    const auto x = hn::IfThenZeroElse(negligible, given);
    const auto nan_or_zero = hn::Mul(x, hn::Zero(d));  // Highway's Exp takes NaN to 0.
    hn::StoreU(hn::IfThenZeroElse(negligible, hn::Add(hn::Exp(d, x), nan_or_zero)), d, values + i);
  }
}

/// One head, or four side by side. A head has no columns, or at least a vector of D. A number for
/// each of the heads is a vector of Numbers, and a column counts from the group's first.
template <class D, int kHeads>
class HeadColumns {
 public:
  using Vector = hn::Vec<D>;
  using Numbers = hn::CappedTag<float, kHeads>;

  HWY_INLINE explicit HeadColumns(std::int64_t width) : width_(width), columns_(width) {}

  static HWY_INLINE Vector at(const float* row, std::int64_t col) {
    return hn::LoadU(D(), row + col);
  }

  HWY_INLINE void prefetch(const float* row) const {
    for (std::int64_t col = 0; col < kHeads * width_; col += kLineFloats) prefetch_line(row + col);
  }

  HWY_INLINE void clear(float* row) const {
    for (int head = 0; head < kHeads; ++head) {
      for (std::int64_t index = 0; index < columns_.vectors; ++index) {
        hn::StoreU(hn::Zero(D()), D(), row + head * width_ + columns_.start(index));
      }
    }
  }

  /// For each head, the sum over its columns of a(col) * b(col).
  template <typename A, typename B>
  [[nodiscard]] HWY_INLINE hn::Vec<Numbers> dots(const A& a, const B& b) const {
    if (kHeads == 1 && width_ == 0) return hn::Zero(Numbers());
    const std::int64_t last = columns_.last_start;
    Vector sums[kHeads];
    for (int head = 0; head < kHeads; ++head) {
      sums[head] = hn::Mul(a(head * width_ + last), b(head * width_ + last));
      if constexpr (kHeads == 1) sums[0] = columns_.once(sums[0], columns_.vectors - 1);
    }
    for (std::int64_t col = 0; col < last; col += kLanes<D>) {
      for (int head = 0; head < kHeads; ++head) {
        sums[head] = hn::MulAdd(a(head * width_ + col), b(head * width_ + col), sums[head]);
      }
    }
    return totals(sums);
  }

  /// Sums over `count` entries, kVectors of each head at a time. `step(entry, head, col, sums)`
  /// adds to a column's kSums sums, and `finish(col, sums)` takes them.
  template <int kSums, int kVectors = (kHeads == 1 ? 4 : 2) / kSums, typename Step, typename Finish>
  HWY_INLINE void sum_entries(int count, const Step& step, const Finish& finish,
                              std::int64_t index = 0) const {
    for (; index + kVectors <= columns_.vectors; index += kVectors) {
      const auto start = [&](int head, int k) HWY_ATTR {
        return head * width_ + (kHeads == 1 ? columns_.start(index + k) : (index + k) * kLanes<D>);
      };
      Vector sums[kHeads * kVectors][kSums];
      for (auto& own : sums) {
        for (Vector& sum : own) sum = hn::Zero(D());
      }
      for (int entry = 0; entry < count; ++entry) {
#pragma GCC unroll 8
        for (int place = 0; place < kHeads * kVectors; ++place) {
          step(entry, place / kVectors, start(place / kVectors, place % kVectors), sums[place]);
        }
      }
#pragma GCC unroll 8
      for (int place = 0; place < kHeads * kVectors; ++place) {
        if constexpr (kHeads == 1) {
          for (Vector& sum : sums[place]) sum = columns_.once(sum, index + place);
        }
        finish(start(place / kVectors, place % kVectors), sums[place]);
      }
    }
    if constexpr (kVectors > 1) sum_entries<kSums, 1>(count, step, finish, index);
  }

 private:
  static HWY_INLINE hn::Vec<Numbers> totals(const Vector (&sums)[kHeads]) {
    if constexpr (kHeads == 1) {
      return hn::Set(Numbers(), hn::GetLane(hn::SumOfLanes(D(), sums[0])));
    } else {
#if HWY_TARGET != HWY_SCALAR
      constexpr hn::Repartition<double, D> kPairs;
      const auto fold = [](auto d, auto a, auto b) HWY_ATTR {
        return hn::Add(
            hn::BitCast(D(), hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b))),
            hn::BitCast(D(), hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b))));
      };
      const Vector halves = fold(kPairs, fold(D(), sums[0], sums[1]), fold(D(), sums[2], sums[3]));
      return hn::Add(hn::LowerHalf(Numbers(), halves), hn::UpperHalf(Numbers(), halves));
#endif
    }
  }

  std::int64_t width_;  // Whole vectors, if there are four heads.
  Columns<D> columns_;
};

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Vector maths that the pair loss, skip-gram and the softmax share. Highway includes it once for
// each target.
#if defined(HOPVEC_PAIR_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_PAIR_MATH_INL
#undef HOPVEC_PAIR_MATH_INL
#else
#define HOPVEC_PAIR_MATH_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "kernels/common/scalar.hpp"
#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

/// For rows that are narrower than Floats.
using Single = hn::CappedTag<float, 1>;

template <class D>
constexpr int kLanes = static_cast<int>(hn::MaxLanes(D()));

template <class D>
HWY_INLINE void add_to(D d, float* address, hn::Vec<D> value) {
  hn::StoreU(hn::Add(hn::LoadU(d, address), value), d, address);
}

/// Covers a row, at least a vector wide, with whole vectors. The last may overlap the one before.
template <class D>
struct Columns {
  std::int64_t last_start;
  std::int64_t vectors;

  HWY_INLINE explicit Columns(std::int64_t width)
      : last_start(width - kLanes<D>), vectors(ceil_div(width, kLanes<D>)) {}

  [[nodiscard]] HWY_INLINE std::int64_t start(std::int64_t index) const {
    return std::min(index * kLanes<D>, last_start);
  }
  /// Zeroes the lanes of vector `index` that the one before it has covered.
  [[nodiscard]] HWY_INLINE hn::Vec<D> once(hn::Vec<D> value, std::int64_t index) const {
    const std::int64_t overlap = index * kLanes<D> - last_start;
    return overlap <= 0 ? value : hn::IfThenZeroElse(hn::FirstN(D(), overlap), value);
  }
  [[nodiscard]] HWY_INLINE hn::Vec<D> load_once(const float* row, std::int64_t index) const {
    return once(hn::LoadU(D(), row + start(index)), index);
  }
};

inline constexpr float kLog2E = 1.44269504F;

HWY_INLINE hn::Vec<Floats> all(float value) {
  return hn::Set(Floats(), value);
}

template <typename... Higher>
HWY_INLINE hn::Vec<Floats> polynomial(hn::Vec<Floats> x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return all(lowest);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, all(lowest));
  }
}

/// To about 2e-7 relative, for a power from -125 to 125.
HWY_INLINE hn::Vec<Floats> power_of_two(hn::Vec<Floats> power) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  constexpr hn::RebindToUnsigned<Floats> du;
  const auto rounded = hn::Add(power, all(kRounder));
  const auto fraction = polynomial(hn::Sub(power, hn::Sub(rounded, all(kRounder))), 1, 0.69314698F,
                                   0.24022242F, 0.05550734F, 0.00967151F, 0.00132647F);
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(du, rounded));
  return hn::BitCast(Floats(), hn::Add(hn::BitCast(du, fraction), exponent));
}

/// e^x for x up to 0, and 0 where products with it might be subnormal. NaN stays NaN.
HWY_INLINE hn::Vec<Floats> small_exp(hn::Vec<Floats> x) {
  const auto power = hn::Mul(x, all(kLog2E));
  return hn::IfThenZeroElse(hn::Lt(power, all(-60)), power_of_two(power));
}

/// softplus(-margin) and minus its derivative, to about 3e-7 relative, from one exponential.
class LogisticLoss {
 public:
  using Vector = hn::Vec<Floats>;

  HWY_INLINE explicit LogisticLoss(Vector margin) : margin_(margin), tail_(tail_of(margin)) {}

  /// sigmoid(-margin).
  [[nodiscard]] HWY_INLINE Vector miss() const {
    const auto odds = hn::IfThenElse(hn::Gt(margin_, all(0)), tail_, all(1));
    return hn::Div(odds, hn::Add(all(1), tail_));
  }

  /// softplus(-|margin|).
  [[nodiscard]] HWY_INLINE Vector least_loss() const {
    // log(1 + x) = 2 atanh(z), and z is at most 1/3.
    const auto z = hn::Div(tail_, hn::Add(all(2), tail_));
    return hn::Mul(z, polynomial(hn::Mul(z, z), 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 0.2F));
  }

  [[nodiscard]] HWY_INLINE Vector loss() const {
    // Unlike a maximum, this passes NaN on.
    return hn::MulAdd(all(0.5F), hn::Sub(hn::Abs(margin_), margin_), least_loss());
  }

 private:
  /// e^-|margin|. It stops at 2^-40, so that no product with it is subnormal, which is slow.
  static HWY_INLINE Vector tail_of(Vector margin) {
    return power_of_two(hn::Max(hn::Mul(hn::Abs(margin), all(-kLog2E)), all(-40)));
  }

  Vector margin_;
  Vector tail_;
};

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

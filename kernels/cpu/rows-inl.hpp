// Reading and writing rows of features. Highway includes it once for each target.
#if defined(HOPVEC_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_ROWS_INL
#undef HOPVEC_ROWS_INL
#else
#define HOPVEC_ROWS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "hopvec/view.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
inline constexpr int kFloatLanes = static_cast<int>(hn::MaxLanes(Floats()));
inline constexpr int kCacheLine = 64;
inline constexpr int kLineFloats = kCacheLine / sizeof(float);
/// How far gathers prefetch: about what one core can read during one trip to memory.
inline constexpr int kLinesAhead = 144;
/// The same for what is needed once for each row, where rows are taken out of order.
inline constexpr int kRowsAhead = 4;

HWY_INLINE void prefetch_line(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

template <typename T>
HWY_INLINE void prefetch_span(const T* first, std::int64_t count) {
  if (count == 0) return;
  for (std::int64_t i = 0; i < count; i += kCacheLine / sizeof(T)) prefetch_line(first + i);
  prefetch_line(first + count - 1);
}

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const float* from) {
  return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const Bf16* from) {
  const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), halves)));
}

/// Only such a matrix may be written with `stream`.
template <typename T>
HWY_INLINE bool has_whole_lines(MatrixView<T> matrix) {
  const auto row_bits = static_cast<std::uintptr_t>(matrix.cols | matrix.stride) * sizeof(T);
  return (reinterpret_cast<std::uintptr_t>(matrix.data) | row_bits) % kCacheLine == 0;
}

/// A streaming store neither reads the line first nor evicts the rows that are being gathered.
template <class D>
HWY_INLINE void store_floats(D d, hn::Vec<D> value, float* to, bool stream) {
  if constexpr (hn::MaxLanes(d) >= 4) {
    if (stream) return hn::Stream(value, d, to);
  }
  hn::StoreU(value, d, to);
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

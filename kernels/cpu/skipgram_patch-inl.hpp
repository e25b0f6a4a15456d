// How the products of a skip-gram tile are cut up. Highway includes it once for each target.
#if defined(HOPVEC_SKIPGRAM_PATCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_SKIPGRAM_PATCH_INL
#undef HOPVEC_SKIPGRAM_PATCH_INL
#else
#define HOPVEC_SKIPGRAM_PATCH_INL
#endif

#include "kernels/common/skipgram.hpp"
#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

/// Each product works on patches of four vectors of sums by this many.
template <class D>
constexpr int kPatch = kLanes<D> > kTilePositions ? 4 : 3;

/// Where vector `index` of position `position` lies in TileWork's centres and steps.
template <class D>
HWY_INLINE std::int64_t packed(std::int64_t index, int position) {
  return (index * kTilePositions + position) * kLanes<D>;
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

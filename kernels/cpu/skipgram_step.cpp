// Takes a measured tile's steps: V += P U for its targets, with the rates folded into the pulls P,
// and the steps that were measured for its positions. A row's steps are added in the tile's order.
#include <algorithm>

#include "kernels/cpu/skipgram_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/skipgram_step.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/highway.h>

#include "kernels/cpu/skipgram_patch-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Adds kCount vectors, from `first`, of the steps of the listed targets.
template <int kTargets, int kCount, class D>
HWY_INLINE void step_patch(D d, const Columns<D> columns, const float* centres,
                           const float* const* pulls, float* const* rows, std::int64_t first) {
  hn::Vec<D> sums[kTargets][kCount];
#pragma GCC unroll 8
  for (int i = 0; i < kTilePositions; ++i) {
    hn::Vec<D> factors[kTargets];
    for (int t = 0; t < kTargets; ++t) factors[t] = hn::Set(d, pulls[t][i]);
    for (int b = 0; b < kCount; ++b) {
      const auto u = hn::Load(d, centres + packed<D>(first + b, i));
      for (int t = 0; t < kTargets; ++t) {
        sums[t][b] = i == 0 ? hn::Mul(factors[t], u) : hn::MulAdd(factors[t], u, sums[t][b]);
      }
    }
  }
  const std::int64_t last = columns.start(first + kCount - 1);
#pragma GCC unroll 4
  for (int t = 0; t < kTargets; ++t) {
#pragma GCC unroll 4
    for (int b = 0; b < kCount; ++b) {
      add_to(d, rows[t] + (b + 1 < kCount ? (first + b) * kLanes<D> : last), sums[t][b]);
    }
  }
}

template <int kTargets, class D>
HWY_INLINE void step_targets(D d, const Columns<D> columns, const TileWork& work,
                             const int* listed) {
  const float* centres = work.centres;
  const float* pulls[kTargets];
  float* rows[kTargets];
  for (int t = 0; t < kTargets; ++t) {
    pulls[t] = work.pulls + listed[t] * kTilePositions;
    rows[t] = work.target_rows[listed[t]];
  }
  std::int64_t k = 0;
  for (; k + 4 <= columns.vectors; k += 4)
    step_patch<kTargets, 4>(d, columns, centres, pulls, rows, k);
  for (; k < columns.vectors; ++k) step_patch<kTargets, 1>(d, columns, centres, pulls, rows, k);
}

template <class D>
HWY_INLINE void step(D d, const TileTables& tables, const TileWork& work, RowShare share) {
  const Columns<D> columns(tables.contexts.cols);
  constexpr int kListed = 64;
  for (int begin = 0; begin < work.tile.targets; begin += kListed) {
    int listed[kListed];
    const int end = std::min(begin + kListed, work.tile.targets);
    const int count = share.list(work.target_nodes, begin, end, listed);
    int index = 0;
    for (; index + kPatch<D> <= count; index += kPatch<D>) {
      step_targets<kPatch<D>>(d, columns, work, listed + index);
    }
    for (; index < count; ++index) step_targets<1>(d, columns, work, listed + index);
  }
  const float* steps = work.steps;
  for (int i = 0; i < work.tile.positions; ++i) {
    if (!share.holds(work.centre_nodes[i])) continue;
    float* row = tables.embeddings.row(work.centre_nodes[i]);
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      add_to(d, row + columns.start(k), hn::Load(d, steps + packed<D>(k, i)));
    }
  }
}

void step_any(const TileTables& tables, const TileWork& work, RowShare share) {
  if (tables.contexts.cols < kFloatLanes) return step(Single(), tables, work, share);
  step(Floats(), tables, work, share);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(step_any);

void step_tile(const TileTables& tables, const TileWork& work, RowShare share) {
  HWY_DYNAMIC_DISPATCH(step_any)(tables, work, share);
}

}  // namespace hopvec::kernels::cpu
#endif

// With U the tile's embeddings (8 x d) and V its targets' contexts (targets x d):
//
//   P = weights * (labels - sigmoid(V U^T)),   U += rate * P^T V,   V += rate * P U.
//
// Each product keeps 8 to 16 vectors in registers and reads V where it lies. Rows are never padded
// or masked: a row's last vector overlaps the one before it, and U is zero in the overlap.
#include "kernels/cpu/skipgram_tile.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/skipgram_tile.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/highway.h>

#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Vectors of a row that a step holds at once.
template <class D>
constexpr int kBlock = kLanes<D> > kTilePositions ? 2 : 1;
/// Targets that are scored at once, against half the positions at a time.
template <class D>
constexpr int kScored = kLanes<D> > kTilePositions ? 4 : 3;
constexpr int kHalf = kTilePositions / 2;

/// Where vector `index` of position `position` lies in TileWork's centres and steps.
template <class D>
HWY_INLINE std::int64_t packed(std::int64_t index, int position) {
  return (index * kTilePositions + position) * kLanes<D>;
}

template <class D>
HWY_INLINE void pack_centres(D d, const SkipGramArgs& args, const TileWork& work) {
  const Columns<D> columns(args.embeddings.cols);
  float* centres = work.centres;
  for (int i = 0; i < kTilePositions; ++i) {
    const float* row = args.embeddings.row(work.centre_nodes[i]);
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      hn::Store(columns.load_once(row, k), d, centres + packed<D>(k, i));
    }
  }
}

/// Scores the targets from `first` against one half of the positions. The sums of target b go to
/// sums[b * kTilePositions] on. This prefetches `next`'s even targets and gather_steps its odd
/// ones, which spreads the misses over the tile.
template <class D>
HWY_INLINE void score_half(D d, const SkipGramArgs& args, const TileWork& work,
                           const TileWork& next, int first, int half, hn::Vec<D>* sums) {
  const Columns<D> columns(args.contexts.cols);
  const float* rows[kScored<D>];
  const float* ahead = next.target_rows[(first + 2 * half) & ~1];
  for (int b = 0; b < kScored<D>; ++b) {
    rows[b] = work.target_rows[first + b];
    for (int i = 0; i < kHalf; ++i) sums[b * kTilePositions + i] = hn::Zero(d);
  }
  for (std::int64_t k = 0; k < columns.vectors; ++k) {
    const std::int64_t column = columns.start(k);
    hn::Vec<D> v[kScored<D>];
    for (int b = 0; b < kScored<D>; ++b) v[b] = hn::LoadU(d, rows[b] + column);
    prefetch_line(ahead + column);
    for (int i = 0; i < kHalf; ++i) {
      const auto u = hn::Load(d, work.centres + packed<D>(k, half * kHalf + i));
      for (int b = 0; b < kScored<D>; ++b) {
        sums[b * kTilePositions + i] = hn::MulAdd(u, v[b], sums[b * kTilePositions + i]);
      }
    }
  }
}

template <class D>
HWY_INLINE void score(D d, const SkipGramArgs& args, const TileWork& work, const TileWork& next) {
  for (int t = 0; t < work.tile.targets; t += kScored<D>) {
    hn::Vec<D> sums[kScored<D> * kTilePositions];
    score_half(d, args, work, next, t, 0, sums);
    score_half(d, args, work, next, t, 1, sums + kHalf);
    store_sums(d, sums, work.pulls + t * kTilePositions);
  }
}

/// Turns scores into pulls, and returns the loss if it is wanted.
template <bool kLoss>
HWY_INLINE float pull(const TileWork& work) {
  constexpr Floats d;
  const float* weights = work.weights;
  float* pulls = work.pulls;
  auto loss = hn::Zero(d);
  for (int e = 0, terms = work.tile.targets * kTilePositions; e < terms; e += kFloatLanes) {
    const auto weight = hn::Load(d, weights + e);
    const auto margin = hn::Xor(hn::Load(d, pulls + e), hn::And(weight, hn::SignBit(d)));
    const LogisticLoss term(margin);
    hn::Store(hn::Mul(weight, term.miss()), d, pulls + e);
    if (kLoss) loss = hn::MulAdd(hn::Abs(weight), term.loss(), loss);
  }
  return hn::GetLane(hn::SumOfLanes(d, loss));
}

/// Vectors `first` to `first` + kCount of every position's step.
template <int kCount, class D>
HWY_INLINE void gather_steps(D d, const SkipGramArgs& args, const TileWork& work,
                             const TileWork& next, const float* rates, std::int64_t first) {
  const Columns<D> columns(args.contexts.cols);
  hn::Vec<D> sums[kTilePositions][kCount];
  for (auto& position : sums) {
    for (auto& sum : position) sum = hn::Zero(d);
  }
  for (int t = 0; t < work.tile.targets; ++t) {
    const float* row = work.target_rows[t];
    prefetch_line(next.target_rows[t | 1] + columns.start(first) + t % kCount * kLanes<D>);
    hn::Vec<D> v[kCount];
    for (int b = 0; b < kCount; ++b) v[b] = hn::LoadU(d, row + columns.start(first + b));
    for (int i = 0; i < kTilePositions; ++i) {
      const auto factor = hn::Set(d, work.pulls[t * kTilePositions + i]);
      for (int b = 0; b < kCount; ++b) sums[i][b] = hn::MulAdd(factor, v[b], sums[i][b]);
    }
  }
  float* steps = work.steps;
  for (int i = 0; i < kTilePositions; ++i) {
    for (int b = 0; b < kCount; ++b) {
      const auto step = columns.once(hn::Mul(sums[i][b], hn::Set(d, rates[i])), first + b);
      hn::Store(step, d, steps + packed<D>(first + b, i));
    }
  }
}

template <class D>
HWY_INLINE void measure(D d, const SkipGramArgs& args, const RateCap& cap, TileWork& work,
                        const TileWork& next) {
  const Columns<D> columns(args.contexts.cols);
  for (int t = 0; t < next.tile.targets; ++t) prefetch_line(cap.visits + next.target_nodes[t]);
  pack_centres(d, args, work);
  score(d, args, work, next);
  work.loss += args.totals != nullptr ? pull<true>(work) : pull<false>(work);

  float rates[kTilePositions];
  const NodeId* nodes = work.centre_nodes;
  for (int i = 0; i < kTilePositions; ++i) {
    const auto copies = static_cast<int>(std::count(nodes, nodes + work.tile.positions, nodes[i]));
    rates[i] = cap(work.rate, nodes[i], copies);
  }
  for (std::int64_t k = 0; k < columns.vectors; k += kBlock<D>) {
    for (int i = 0; i < kTilePositions; ++i) {
      for (int b = 0; b < kBlock<D>; ++b) {
        prefetch_line(args.embeddings.row(next.centre_nodes[i]) + columns.start(k + b));
      }
    }
    if (k + kBlock<D> <= columns.vectors) {
      gather_steps<kBlock<D>>(d, args, work, next, rates, k);
    } else {
      gather_steps<1>(d, args, work, next, rates, k);
    }
  }
  // From here on the pulls move only the targets.
  for (int t = 0; t < work.tile.targets; ++t) {
    const float rate = cap(work.rate, work.target_nodes[t]);
    float* pulls = work.pulls + t * kTilePositions;
    for (int i = 0; i < kTilePositions; ++i) pulls[i] *= rate;
  }
}

/// It writes a row in one go, because each line may have to be taken from another core.
template <class D>
HWY_INLINE void step_target(D d, const Columns<D>& columns, const float* centres,
                            const float* pulls, float* row) {
  hn::Vec<D> factors[kTilePositions];
  for (int i = 0; i < kTilePositions; ++i) factors[i] = hn::Set(d, pulls[i]);
  for (std::int64_t k = 0; k < columns.vectors; ++k) {
    // Two short chains of products keep more of them in flight than one long one.
    hn::Vec<D> sums[2];
    for (int i = 0; i < kTilePositions; ++i) {
      const auto u = hn::Load(d, centres + packed<D>(k, i));
      sums[i % 2] = i < 2 ? hn::Mul(factors[i], u) : hn::MulAdd(factors[i], u, sums[i % 2]);
    }
    add_to(d, row + columns.start(k), hn::Add(sums[0], sums[1]));
  }
}

template <class D>
HWY_INLINE void step(D d, const SkipGramArgs& args, const TileWork& work, RowShare share) {
  const Columns<D> columns(args.contexts.cols);
  constexpr int kListed = 64;
  for (int begin = 0; begin < work.tile.targets; begin += kListed) {
    int listed[kListed];
    const int end = std::min(begin + kListed, work.tile.targets);
    const int count = share.list(work.target_nodes, begin, end, listed);
    for (int index = 0; index < count; ++index) {
      const std::int64_t t = listed[index];
      step_target(d, columns, work.centres, work.pulls + t * kTilePositions, work.target_rows[t]);
    }
  }
  const float* steps = work.steps;
  for (int i = 0; i < work.tile.positions; ++i) {
    if (!share.holds(work.centre_nodes[i])) continue;
    float* row = args.embeddings.row(work.centre_nodes[i]);
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      add_to(d, row + columns.start(k), hn::Load(d, steps + packed<D>(k, i)));
    }
  }
}

void measure_any(const SkipGramArgs& args, const RateCap& cap, TileWork& work,
                 const TileWork& next) {
  if (args.contexts.cols < kFloatLanes) return measure(Single(), args, cap, work, next);
  measure(Floats(), args, cap, work, next);
}

void step_any(const SkipGramArgs& args, const TileWork& work, RowShare share) {
  if (args.contexts.cols < kFloatLanes) return step(Single(), args, work, share);
  step(Floats(), args, work, share);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(measure_any);
HWY_EXPORT(step_any);

void measure_tile(const SkipGramArgs& args, const RateCap& cap, TileWork& work,
                  const TileWork& next) {
  HWY_DYNAMIC_DISPATCH(measure_any)(args, cap, work, next);
}

void step_tile(const SkipGramArgs& args, const TileWork& work, RowShare share) {
  HWY_DYNAMIC_DISPATCH(step_any)(args, work, share);
}

}  // namespace hopvec::kernels::cpu
#endif

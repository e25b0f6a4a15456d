// With U the tile's embeddings (8 x d) and V its targets' contexts (targets x d):
//
//   the pulls P = weights * (labels - sigmoid(V U^T)),   and U's step, rate * P^T V.
//
// Each product keeps a patch of sums in registers and reads V where it lies. Rows are never padded
// or masked: a row's last vector overlaps the one before it, and U is zero in the overlap.
#include <algorithm>

#include "kernels/cpu/skipgram_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/skipgram_measure.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/highway.h>

#include "kernels/cpu/skipgram_patch-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int kHalf = kTilePositions / 2;

/// Prefetches the rows that the next tile adds to this one's, a row at a time, which spreads the
/// misses over the products.
class Lookahead {
 public:
  HWY_INLINE Lookahead(const TileTables& tables, const Tile& tile, const TileWork& next,
                       bool to_write)
      : embeddings_(tables.embeddings), next_(next), to_write_(to_write) {
    target_ = next.tile.walk == tile.walk ? next.repeated : 0;
  }

  HWY_INLINE void fetch_row() {
    if (centre_ < next_.tile.positions) {
      fetch(embeddings_.row(next_.centre_nodes[centre_++]));
    } else if (target_ < next_.tile.targets) {
      fetch(next_.target_rows[target_++]);
    }
  }

  HWY_INLINE void fetch_rest() {
    while (target_ < next_.tile.targets) fetch_row();
  }

 private:
  HWY_INLINE void fetch(const float* row) const {
    for (std::int64_t col = 0; col < embeddings_.cols; col += kLineFloats) {
      // Taking a line from another core for good saves a second trip when it is stepped.
      to_write_ ? __builtin_prefetch(row + col, 1) : prefetch_line(row + col);
    }
  }

  MatrixView<const float> embeddings_;
  const TileWork& next_;
  bool to_write_;
  int centre_ = 0;
  int target_ = 0;
};

template <class D>
HWY_INLINE void pack_centres(D d, const TileTables& tables, const TileWork& work) {
  const Columns<D> columns(tables.embeddings.cols);
  float* centres = work.centres;
  for (int i = 0; i < kTilePositions; ++i) {
    const float* row = tables.embeddings.row(work.centre_nodes[i]);
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      hn::Store(columns.load_once(row, k), d, centres + packed<D>(k, i));
    }
  }
}

/// Stores the sum of the four-lane blocks of a vector.
template <class D>
HWY_INLINE void store_block_sum(D d, hn::Vec<D> blocks, float* out) {
  if constexpr (kLanes<D> == 4) {
    hn::StoreU(blocks, d, out);
  } else {
    const hn::Half<D> half;
    store_block_sum(half, hn::Add(LowerHalf(half, blocks), UpperHalf(half, blocks)), out);
  }
}

/// out[i] = the sum of the lanes of v[i]. Shuffles within blocks are the cheap ones. They are
/// unqualified, because the one-lane target does not declare them.
template <class D>
HWY_INLINE void store_four_sums(D d, const hn::Vec<D> (&v)[4], float* out) {
  if constexpr (kLanes<D> == 1) {
    for (int i = 0; i < 4; ++i) out[i] = hn::GetLane(v[i]);
  } else {
    const auto even = hn::Add(InterleaveLower(d, v[0], v[2]), InterleaveUpper(d, v[0], v[2]));
    const auto odd = hn::Add(InterleaveLower(d, v[1], v[3]), InterleaveUpper(d, v[1], v[3]));
    store_block_sum(d, hn::Add(InterleaveLower(d, even, odd), InterleaveUpper(d, even, odd)), out);
  }
}

/// Scores the targets from `first` against one half of the positions.
template <class D>
HWY_INLINE void score_half(D d, const Columns<D> columns, const TileWork& work, int first,
                           int half) {
  const float* rows[kPatch<D>];
  hn::Vec<D> sums[kPatch<D>][kHalf];
  for (int b = 0; b < kPatch<D>; ++b) {
    rows[b] = work.target_rows[first + b];
    for (auto& sum : sums[b]) sum = hn::Zero(d);
  }
#pragma GCC unroll 2
  for (std::int64_t k = 0; k < columns.vectors; ++k) {
    hn::Vec<D> v[kPatch<D>];
    for (int b = 0; b < kPatch<D>; ++b) v[b] = hn::LoadU(d, rows[b] + columns.start(k));
    for (int i = 0; i < kHalf; ++i) {
      const auto u = hn::Load(d, work.centres + packed<D>(k, half * kHalf + i));
      for (int b = 0; b < kPatch<D>; ++b) sums[b][i] = hn::MulAdd(u, v[b], sums[b][i]);
    }
  }
  float* scores = work.pulls + first * kTilePositions + half * kHalf;
#pragma GCC unroll 4
  for (int b = 0; b < kPatch<D>; ++b) store_four_sums(d, sums[b], scores + b * kTilePositions);
}

template <class D>
HWY_INLINE void score(D d, const Columns<D> columns, const TileWork& work, Lookahead& ahead) {
  for (int t = 0; t < work.tile.targets; t += kPatch<D>) {
    ahead.fetch_row();
    score_half(d, columns, work, t, 0);
    if (t % 2 == 0) ahead.fetch_row();
    score_half(d, columns, work, t, 1);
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

/// The steps of one half of the positions, in up to kCount vectors from `first`.
template <int kCount, class D>
HWY_INLINE void gather_steps(D d, const Columns<D> columns, const TileWork& work,
                             const float* rates, std::int64_t first, int half) {
  if constexpr (kCount > 1) {
    if (first + kCount > columns.vectors) {
      return gather_steps<kCount - 1>(d, columns, work, rates, first, half);
    }
  }
  hn::Vec<D> sums[kHalf][kCount];
  for (auto& position : sums) {
    for (auto& sum : position) sum = hn::Zero(d);
  }
  const std::int64_t last = columns.start(first + kCount - 1);
  const float* pulls = work.pulls + half * kHalf;
  for (int t = 0; t < work.tile.targets; ++t, pulls += kTilePositions) {
    const float* row = work.target_rows[t];
    hn::Vec<D> v[kCount];
    for (int b = 0; b < kCount; ++b) {
      v[b] = hn::LoadU(d, row + (b + 1 < kCount ? (first + b) * kLanes<D> : last));
    }
    for (int i = 0; i < kHalf; ++i) {
      const auto factor = hn::Set(d, pulls[i]);
      for (int b = 0; b < kCount; ++b) sums[i][b] = hn::MulAdd(factor, v[b], sums[i][b]);
    }
  }
  float* steps = work.steps;
#pragma GCC unroll 4
  for (int i = 0; i < kHalf; ++i) {
    const int position = half * kHalf + i;
#pragma GCC unroll 4
    for (int b = 0; b < kCount; ++b) {
      const auto step = hn::Mul(sums[i][b], hn::Set(d, rates[position]));
      hn::Store(b + 1 < kCount ? step : columns.once(step, first + b), d,
                steps + packed<D>(first + b, position));
    }
  }
}

template <class D>
HWY_INLINE void measure(D d, const TileTables& tables, TileWork& work, const TileWork& next,
                        bool steps_next) {
  const Columns<D> columns(tables.contexts.cols);
  Lookahead ahead(tables, work.tile, next, steps_next);
  const TileCaps caps = tables.caps;
  for (int t = 0; t < next.tile.targets; ++t)
    prefetch_line(caps.contexts.visits + next.target_nodes[t]);
  pack_centres(d, tables, work);
  score(d, columns, work, ahead);
  work.loss += tables.with_loss ? pull<true>(work) : pull<false>(work);

  float rates[kTilePositions];
  const NodeId* nodes = work.centre_nodes;
  for (int i = 0; i < kTilePositions; ++i) {
    const auto copies = static_cast<int>(std::count(nodes, nodes + work.tile.positions, nodes[i]));
    rates[i] = caps.embeddings(work.rate, nodes[i], copies);
  }
  for (std::int64_t k = 0; k < columns.vectors; k += kPatch<D>) {
    for (int half = 0; half < 2; ++half) {
      ahead.fetch_row();
      gather_steps<kPatch<D>>(d, columns, work, rates, k, half);
    }
  }
  ahead.fetch_rest();
  // From here on the pulls move only the targets.
  for (int t = 0; t < work.tile.targets; ++t) {
    const float rate = caps.contexts(work.rate, work.target_nodes[t]);
    float* pulls = work.pulls + t * kTilePositions;
    for (int i = 0; i < kTilePositions; ++i) pulls[i] *= rate;
  }
}

void measure_any(const TileTables& tables, TileWork& work, const TileWork& next, bool steps_next) {
  if (work.tile.positions == 0) return;
  if (tables.contexts.cols < kFloatLanes) return measure(Single(), tables, work, next, steps_next);
  measure(Floats(), tables, work, next, steps_next);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(measure_any);

void measure_tile(const TileTables& tables, TileWork& work, const TileWork& next, bool steps_next) {
  HWY_DYNAMIC_DISPATCH(measure_any)(tables, work, next, steps_next);
}

}  // namespace hopvec::kernels::cpu
#endif

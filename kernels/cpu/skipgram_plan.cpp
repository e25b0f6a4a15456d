// What a tile of skip-gram needs before it reads the tables: its rows and the weights of its terms.
#include <algorithm>
#include <span>

#include "kernels/cpu/skipgram_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/skipgram_plan.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/highway.h>

#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void list_nodes(const SkipGramArgs& args, const Tile& tile, const TileWork& work) {
  const NodeId* walk = args.walks.row(tile.walk);
  NodeId* targets = work.target_nodes;
  std::copy_n(walk + tile.first_context, tile.contexts, targets);
  // The words come first, so that the draws' cache misses overlap.
  constexpr int kCouples = 8;
  for (int first = tile.contexts; first < tile.targets; first += 2 * kCouples) {
    std::uint32_t words[4][kCouples];
    for (int i = 0; i < kCouples; ++i) {
      const RandomWords random = negative_words(args, tile, (first - tile.contexts) / 2 + i);
      for (int w = 0; w < 4; ++w) words[w][i] = random.word[w];
    }
    for (int i = 0; i < std::min(2 * kCouples, tile.targets - first); ++i) {
      targets[first + i] =
          draw_negative(args, words[i % 2 * 2][i / 2], words[i % 2 * 2 + 1][i / 2]);
    }
  }
  float** rows = work.target_rows;
  for (int t = 0; t < tile.targets; ++t) rows[t] = args.contexts.row(targets[t]);
  std::fill_n(rows + tile.targets, kSpareTargets, rows[0]);
  for (int i = 0; i < kTilePositions; ++i) {
    work.centre_nodes[i] = walk[tile.start + std::min(i, tile.positions - 1)];
  }
}

/// pair_weight, with a lane for each position. Spare positions and targets weigh
/// nothing.
HWY_INLINE void weigh_terms(int window, const Tile& tile, TileWork& work) {
  using D = hn::CappedTag<float, kTilePositions>;
  constexpr D d;
  const auto share = hn::Set(d, 1.0F / static_cast<float>(window));
  const auto beyond = hn::Set(d, static_cast<float>(window) + 1);
  for (int i = 0; i < kTilePositions; i += kLanes<D>) {
    const auto live = hn::Lt(hn::Iota(d, i), hn::Set(d, tile.positions));
    const auto scale = hn::IfThenElseZero(live, share);
    float* weights = work.weights + i;
    auto offset = hn::Iota(d, tile.start + i - tile.first_context);
    auto pairs = hn::Zero(d);
    for (int t = 0; t < tile.contexts; ++t, weights += kTilePositions) {
      const auto windows = hn::Max(hn::Zero(d), hn::Sub(beyond, hn::Abs(offset)));
      const auto weight = hn::IfThenZeroElse(hn::Eq(offset, hn::Zero(d)), hn::Mul(windows, scale));
      hn::Store(weight, d, weights);
      pairs = hn::Add(pairs, weight);
      offset = hn::Sub(offset, hn::Set(d, 1));
    }
    for (int t = tile.contexts; t < tile.targets; ++t, weights += kTilePositions) {
      hn::Store(hn::Mul(pairs, hn::Set(d, -1.0F / kDrawsPerNegative)), d, weights);
    }
    // The widest vectors reach one target past the last, which may not be scored.
    hn::Store(hn::Zero(d), d, weights);
    hn::Store(hn::Zero(d), d, work.pulls + (weights - work.weights));
    work.pairs += hn::GetLane(hn::SumOfLanes(d, pairs));
  }
}

void plan_any(const SkipGramArgs& shared_args, const Tile& given, TileWork& work) {
  // Copies, which the compiler knows that no store changes.
  const SkipGramArgs args = shared_args;
  const Tile tile = work.tile = given;
  work.rate = walk_rate(args, tile.walk);
  const int behind = std::min(args.options.window, tile.length - tile.start);
  work.repeated = tile.start == 0 ? 0 : tile.start + behind - tile.first_context;
  list_nodes(args, tile, work);
  weigh_terms(args.options.window, tile, work);
}

/// The first visit from `from` on that is not before `place`. It is seldom far.
HWY_INLINE std::int64_t seek(Span<const Visit> visits, std::int64_t from, std::int32_t place) {
  std::int64_t reach = 1;
  for (; from + reach <= visits.size && visits.data[from + reach - 1].place < place; reach *= 2) {
    from += reach;
  }
  const Visit* end = visits.data + std::min(from + reach - 1, visits.size);
  return std::ranges::lower_bound(visits.data + from, end, place, {}, &Visit::place) - visits.data;
}

/// Lists the visits in the sources' windows, each with its pair_weight for every source.
HWY_INLINE int list_contexts(const BucketArgs& args, std::span<const Visit> sources,
                             TileWork& work) {
  using D = hn::CappedTag<float, kTilePositions>;
  constexpr D d;
  constexpr hn::RebindToSigned<D> di;
  HWY_ALIGN std::int32_t places[kTilePositions];
  HWY_ALIGN float scales[kTilePositions];
  for (int i = 0; i < kTilePositions; ++i) {
    places[i] = i < std::ssize(sources) ? sources[i].place : 0;
    scales[i] = i < std::ssize(sources) ? 1.0F / static_cast<float>(args.window) : 0;
  }
  const auto beyond = hn::Set(d, static_cast<float>(args.window) + 1);
  auto pairs = hn::Zero(d);
  int count = 0;
  std::int64_t at = work.searched = seek(args.targets, work.searched, places[0] - args.window);
  for (const Visit& source : sources) {
    at = seek(args.targets, at, source.place - args.window);
    for (; at < args.targets.size && args.targets.data[at].place - source.place <= args.window;
         ++at, ++count) {
      const Visit target = args.targets.data[at];
      work.target_nodes[count] = target.row();
      for (int i = 0; i < kTilePositions; i += kLanes<D>) {
        const auto offset =
            hn::ConvertTo(d, hn::Sub(hn::Load(di, places + i), hn::Set(di, target.place)));
        const auto windows = hn::Max(hn::Zero(d), hn::Sub(beyond, hn::Abs(offset)));
        const auto weight = hn::IfThenZeroElse(hn::Eq(offset, hn::Zero(d)),
                                               hn::Mul(windows, hn::Load(d, scales + i)));
        hn::Store(weight, d, work.weights + count * kTilePositions + i);
        pairs = hn::Add(pairs, weight);
      }
    }
  }
  work.pairs += hn::GetLane(hn::SumOfLanes(d, pairs));
  return count;
}

void plan_bucket(const BucketArgs& shared_args, const Tile& given, TileWork& work) {
  const BucketArgs args = shared_args;
  const std::span sources(args.sources_of(given), given.positions);
  const std::int32_t first_place = sources.front().place;
  Tile tile = given;
  tile.contexts = list_contexts(args, sources, work);
  tile.targets = tile.contexts + tile_negatives(args, first_place);
  if (tile.targets == 0) tile.positions = 0;
  work.tile = tile;
  work.rate = args.rate;
  if (tile.positions == 0) return;

  float repelled[kTilePositions];
  for (int i = 0; i < kTilePositions; ++i) {
    work.centre_nodes[i] = sources[std::min(i, tile.positions - 1)].row();
    repelled[i] = i < tile.positions ? -negative_weight(args, sources[i]) : 0;
  }
  for (int t = tile.contexts; t < tile.targets; ++t) {
    work.target_nodes[t] = draw(args.noise, negative_words(args, first_place, t - tile.contexts));
    std::copy_n(repelled, kTilePositions, work.weights + t * kTilePositions);
  }
  std::fill_n(work.weights + tile.targets * kTilePositions, kTilePositions, 0.0F);
  std::fill_n(work.pulls + tile.targets * kTilePositions, kTilePositions, 0.0F);
  float** rows = work.target_rows;
  for (int t = 0; t < tile.targets; ++t) rows[t] = args.contexts.row(work.target_nodes[t]);
  std::fill_n(rows + tile.targets, kSpareTargets, rows[0]);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(plan_any);
HWY_EXPORT(plan_bucket);

TileLayout::TileLayout(std::int64_t most_targets, std::int64_t columns) {
  constexpr int kMostLanes = 16;
  const std::int64_t targets = most_targets + kSpareTargets;
  const std::int64_t width = round_up(columns, kMostLanes);
  centre_nodes_ = layout_.add<NodeId>(kTilePositions);
  target_nodes_ = layout_.add<NodeId>(targets);
  target_rows_ = layout_.add<float*>(targets);
  weights_ = layout_.add<float>(targets * kTilePositions);
  pulls_ = layout_.add<float>(targets * kTilePositions);
  centres_ = layout_.add<float>(kTilePositions * width);
  steps_ = layout_.add<float>(kTilePositions * width);
}

TileWork TileLayout::in(std::byte* memory) const {
  return {.centre_nodes = centre_nodes_.in(memory),
          .target_nodes = target_nodes_.in(memory),
          .target_rows = target_rows_.in(memory),
          .weights = weights_.in(memory),
          .pulls = pulls_.in(memory),
          .centres = centres_.in(memory),
          .steps = steps_.in(memory)};
}

void plan_tile(const SkipGramArgs& args, const Tile& tile, TileWork& work) {
  HWY_DYNAMIC_DISPATCH(plan_any)(args, tile, work);
}

void plan_tile(const BucketArgs& args, const Tile& tile, TileWork& work) {
  HWY_DYNAMIC_DISPATCH(plan_bucket)(args, tile, work);
}

}  // namespace hopvec::kernels::cpu
#endif

// The skip-gram estimator, which docs/kernels/skip-gram.md states in full. A walk is cut into tiles
// of consecutive positions. A tile is one SGD step: its positions' embeddings against the contexts
// in their windows, and against one set of negatives that they all share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hopvec/ops/skipgram.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/sample.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

inline constexpr int kTilePositions = 8;
/// A tile draws this many nodes for each negative that a pair should have.
inline constexpr int kDrawsPerNegative = 3;
/// Limits that keep every position and every count of a tile's rows in 32 bits.
inline constexpr int kLongestTrainedWalk = 1 << 24;
inline constexpr int kMostNegatives = 1 << 16;

struct SkipGramArgs {
  MatrixView<const NodeId> walks;
  AliasTable noise;
  MatrixView<float> embeddings;
  MatrixView<float> contexts;
  double* totals = nullptr;
  SkipGramOptions options;
  std::uint64_t key = 0;
};

HOPVEC_HOST_DEVICE int walk_length(const SkipGramArgs& args, std::int64_t walk) {
  const NodeId* nodes = args.walks.row(walk);
  int length = 0;
  while (length < args.walks.cols && in_range(nodes[length], args.embeddings.rows)) ++length;
  return length;
}

HOPVEC_HOST_DEVICE float walk_rate(const SkipGramArgs& args, std::int64_t walk) {
  const double drop = static_cast<double>(walk) * args.options.learning_rate_drop;
  const auto rate = static_cast<float>(args.options.learning_rate - drop);
  return rate > 0 ? rate : 0;
}

/// The positions [first, last) that a position is paired with, itself aside.
struct Window {
  int first = 0;
  int last = 0;
};

/// One word for each of four positions, from a multiple of four.
HOPVEC_HOST_DEVICE RandomWords reach_words(const SkipGramArgs& args, std::int64_t walk,
                                           int position) {
  return philox(args.key, static_cast<std::uint64_t>(args.options.first_walk) + walk, position / 4);
}

HOPVEC_HOST_DEVICE Window window_of(const SkipGramArgs& args, int length, int position,
                                    std::uint32_t word) {
  const int reach = 1 + static_cast<int>(below(args.options.window, word, 0));
  return {reach < position ? position - reach : 0,
          reach < length - position ? position + reach + 1 : length};
}

HOPVEC_HOST_DEVICE int tile_negatives(const SkipGramArgs& args) {
  return kDrawsPerNegative * args.options.negatives;
}

/// For draw `index` of the tile that starts at `start`.
HOPVEC_HOST_DEVICE RandomWords negative_words(const SkipGramArgs& args, std::int64_t walk,
                                              int start, int index) {
  return philox(args.key, static_cast<std::uint64_t>(args.options.first_walk) + walk,
                static_cast<std::uint64_t>(index + 1) << 32 | static_cast<std::uint32_t>(start));
}

/// The most context rows that a tile can have.
inline int most_tile_targets(const SkipGramArgs& args) {
  const std::int64_t span = kTilePositions + 2 * std::int64_t{args.options.window};
  return static_cast<int>(std::min(span, args.walks.cols)) + tile_negatives(args);
}

/// How many walks may be trained at once, each blind to the steps that the others are taking.
inline int walks_side_by_side(const SkipGramArgs& args, int most) {
  constexpr std::int64_t kNodesPerWalk = 32;
  const std::int64_t bound = std::min(args.embeddings.rows / kNodesPerWalk, args.walks.rows);
  return static_cast<int>(std::clamp<std::int64_t>(bound, 1, most));
}

/// The most walks in a deterministic round on the host, whose steps then stay in cache.
inline constexpr int kHostRoundWalks = 64;

/// Visits are counted in every this-many-th walk, which is enough to find the hubs.
inline std::int64_t census_stride(const SkipGramArgs& args, int side_by_side) {
  return std::max<std::int64_t>(1, args.walks.rows / (256 + 4 * std::int64_t{side_by_side}));
}

/// Steps that are taken at once add up on a node that many of them hold, and would overshoot. This
/// caps the rate of each row, which changes how fast it moves and not where it settles.
struct RateCap {
  /// The most that the rate times the weight of the terms on one row at once may be.
  static constexpr float kLimit = 6;

  const std::uint32_t* visits = nullptr;  ///< For each node, in the census.
  float position_weight = 0;              ///< Of one position's terms, on average.
  float weight_per_visit = 0;             ///< What the other positions in flight add to that.

  [[nodiscard]] HOPVEC_HOST_DEVICE float operator()(float rate, NodeId node) const {
    const float weight = position_weight + weight_per_visit * static_cast<float>(visits[node]);
    return rate * weight > kLimit ? kLimit / weight : rate;
  }
};

HOPVEC_HOST_DEVICE RateCap rate_cap(const SkipGramArgs& args, int side_by_side,
                                    const std::uint32_t* visits, std::uint64_t all_visits) {
  const std::int64_t others = args.walks.cols - 1;
  const std::int64_t pairs = args.options.window < others ? args.options.window + 1 : others;
  const auto weight = static_cast<float>(pairs * (1 + args.options.negatives));
  const auto in_flight = static_cast<float>(side_by_side * kTilePositions - 1);
  return {visits, weight, weight * in_flight / static_cast<float>(all_visits > 0 ? all_visits : 1)};
}

/// Takes the census on the host, into one count for each node.
inline RateCap take_census(const SkipGramArgs& args, int side_by_side, std::uint32_t* visits) {
  std::fill_n(visits, args.embeddings.rows, 0);
  std::uint64_t all_visits = 0;
  const std::int64_t stride = census_stride(args, side_by_side);
  for (std::int64_t walk = 0; walk < args.walks.rows; walk += stride) {
    const int length = walk_length(args, walk);
    if (length < 2) continue;
    for (int position = 0; position < length; ++position) ++visits[args.walks.row(walk)[position]];
    all_visits += length;
  }
  return rate_cap(args, side_by_side, visits, all_visits);
}

}  // namespace hopvec::kernels

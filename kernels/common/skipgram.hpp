// The skip-gram estimator, which docs/kernels/skip-gram.md states in full. A walk is cut into tiles
// of consecutive positions. A tile is one SGD step: its positions' embeddings against the contexts
// in their windows, and against one set of negatives that they all share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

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

HOPVEC_HOST_DEVICE std::int64_t walk_count(const SkipGramArgs& args) {
  return args.walks.rows;
}

HOPVEC_HOST_DEVICE int longest_walk(const SkipGramArgs& args) {
  return static_cast<int>(args.walks.cols);
}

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

/// The weight of a pair whose positions are `offset` apart: the chance that a window drawn from 1
/// to `window`, as word2vec draws it, holds both.
HOPVEC_HOST_DEVICE float pair_weight(int window, int offset) {
  const int distance = std::abs(offset);
  const int windows = distance == 0 || distance > window ? 0 : window - distance + 1;
  return static_cast<float>(windows) * (1.0F / static_cast<float>(window));
}

/// The sum of pair_weight over the offsets 1 to `room`.
HOPVEC_HOST_DEVICE float side_weight(int window, int room) {
  const auto reach = static_cast<float>(std::min(room, window));
  return reach - reach * (reach - 1) * (0.5F / static_cast<float>(window));
}

HOPVEC_HOST_DEVICE int tile_negatives(const SkipGramArgs& args) {
  return kDrawsPerNegative * args.options.negatives;
}

/// A tile's targets, which are rows of the context table, are the `contexts` positions that its
/// windows cover and then its negatives.
struct Tile {
  std::int64_t walk = 0;
  int length = 0;  ///< Of the walk.
  int start = 0;
  int positions = 0;  ///< None past the end of the walk, or if the walk has no pair.
  int first_context = 0;
  int contexts = 0;
  int targets = 0;
};

HOPVEC_HOST_DEVICE Tile tile_at(const SkipGramArgs& args, std::int64_t walk, int length,
                                int start) {
  if (length < 2 || start >= length) return {walk, length, start};
  const int window = args.options.window;
  const int end = std::min(start + kTilePositions, length);
  const int first = start - std::min(window, start);
  const int contexts = end + std::min(window, length - end) - first;
  return {walk, length, start, end - start, first, contexts, contexts + tile_negatives(args)};
}

/// Serves the tile's negatives 2 * `couple` and 2 * `couple` + 1.
HOPVEC_HOST_DEVICE RandomWords negative_words(const SkipGramArgs& args, const Tile& tile,
                                              int couple) {
  return philox(args.key, static_cast<std::uint64_t>(args.options.first_walk) + tile.walk,
                static_cast<std::uint64_t>(couple) << 32 | static_cast<std::uint32_t>(tile.start));
}

/// The second word all but never decides the alias slot, so it also decides within the slot.
HOPVEC_HOST_DEVICE NodeId draw_negative(const SkipGramArgs& args, std::uint32_t first,
                                        std::uint32_t second) {
  return draw(args.noise, {{first, second, second, 0}});
}

HOPVEC_HOST_DEVICE NodeId target_node(const SkipGramArgs& args, const Tile& tile, int target) {
  if (target < tile.contexts) return args.walks.row(tile.walk)[tile.first_context + target];
  const int index = target - tile.contexts;
  const RandomWords random = negative_words(args, tile, index / 2);
  return index % 2 == 0 ? draw_negative(args, random.word[0], random.word[1])
                        : draw_negative(args, random.word[2], random.word[3]);
}

/// The most targets that a tile can have.
inline int most_tile_targets(const SkipGramArgs& args) {
  const std::int64_t span = kTilePositions + 2 * std::int64_t{args.options.window};
  return static_cast<int>(std::min(span, args.walks.cols)) + tile_negatives(args);
}

inline constexpr std::int64_t kNodesPerWalk = 32;

/// How many walks may be trained at once, each blind to the steps that the others are taking.
inline int walks_side_by_side(const SkipGramArgs& args, int most, bool /*in_rounds*/) {
  const std::int64_t bound = std::min(args.embeddings.rows / kNodesPerWalk, args.walks.rows);
  return static_cast<int>(std::clamp<std::int64_t>(bound, 1, most));
}

/// The most walks in a deterministic round on the host, whose steps then stay in cache.
inline constexpr int kHostRoundWalks = 64;

HOPVEC_HOST_DEVICE bool has_pair(const SkipGramArgs& args, std::int64_t walk) {
  const NodeId* nodes = args.walks.row(walk);
  return in_range(nodes[0], args.embeddings.rows) && in_range(nodes[1], args.embeddings.rows);
}

inline std::int64_t count_paired_walks(const SkipGramArgs& args) {
  std::int64_t count = 0;
  for (std::int64_t walk = 0; walk < args.walks.rows; ++walk) count += has_pair(args, walk) ? 1 : 0;
  return count;
}

/// A census takes every this-many-th walk, to meet about `wanted` of those that have a pair. The
/// others take no time, so a few walks among many of them all run at once.
HOPVEC_HOST_DEVICE std::int64_t census_stride(std::int64_t paired_walks, int wanted) {
  return std::max<std::int64_t>(1, paired_walks / wanted);
}

/// Enough to find the hubs.
HOPVEC_HOST_DEVICE int tile_census_walks(int side_by_side) {
  return 256 + 4 * side_by_side;
}

/// Steps that are taken at once add up on a node that many of them hold, and would overshoot. This
/// caps the rate of each row, which changes how fast it moves and not where it settles.
struct RateCap {
  /// The most that the rate times the weight of the terms on one row at once may be.
  static constexpr float kLimit = 3;

  const std::uint32_t* visits = nullptr;  ///< For each node, in the census.
  float position_weight = 0;              ///< Of one position's terms, on average.
  float weight_per_visit = 0;             ///< What the other positions in flight add to that.

  /// `copies` is how many of the tile's positions an embedding is at; a context counts as one.
  [[nodiscard]] HOPVEC_HOST_DEVICE float operator()(float rate, NodeId node, int copies = 1) const {
    const float weight = position_weight * static_cast<float>(copies) +
                         weight_per_visit * static_cast<float>(visits[node]);
    return rate * weight > kLimit ? kLimit / weight : rate;
  }
};

struct TileCaps {
  RateCap embeddings;
  RateCap contexts;
};

/// The most that one position's pairs weigh.
HOPVEC_HOST_DEVICE float position_pairs(int window, std::int64_t walk_length) {
  return static_cast<float>(window < walk_length - 1 ? window + 1 : walk_length - 1);
}

/// The same with their negatives, each of which meets many positions however few there are.
HOPVEC_HOST_DEVICE float position_weight(int window, std::int64_t walk_length, int negatives) {
  return position_pairs(window, walk_length) * static_cast<float>(std::max(6, 1 + negatives));
}

HOPVEC_HOST_DEVICE float position_weight(const SkipGramArgs& args) {
  return position_weight(args.options.window, args.walks.cols, args.options.negatives);
}

HOPVEC_HOST_DEVICE RateCap rate_cap(float weight, int side_by_side, const std::uint32_t* visits,
                                    std::uint64_t all_visits) {
  const auto in_flight = static_cast<float>(side_by_side * kTilePositions - 1);
  return {visits, weight, weight * in_flight / static_cast<float>(all_visits > 0 ? all_visits : 1)};
}

/// Takes the census on the host, into one count for each node.
inline RateCap take_census(const SkipGramArgs& args, int side_by_side, std::uint32_t* visits) {
  std::fill_n(visits, args.embeddings.rows, 0);
  std::uint64_t all_visits = 0;
  const std::int64_t stride =
      census_stride(count_paired_walks(args), tile_census_walks(side_by_side));
  for (std::int64_t walk = 0; walk < args.walks.rows; walk += stride) {
    const int length = walk_length(args, walk);
    if (length < 2) continue;
    for (int position = 0; position < length; ++position) ++visits[args.walks.row(walk)[position]];
    all_visits += length;
  }
  return rate_cap(position_weight(args), side_by_side, visits, all_visits);
}

}  // namespace hopvec::kernels

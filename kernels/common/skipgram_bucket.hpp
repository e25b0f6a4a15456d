// Skip-gram between one partition of each table, which docs/kernels/skip-gram.md states in full. A
// tile is 8 consecutive visits to the embeddings' partition, against the visits to the contexts'
// partition in their windows and that partition's share of a tile's negatives. Threads share out
// runs of visits as they do walks, so the tile kernels take either.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/visits.hpp"

namespace hopvec::kernels {

/// How often a sample of walks visited each row of the two partitions.
struct BucketCensus {
  const std::uint32_t* embeddings = nullptr;
  const std::uint32_t* contexts = nullptr;
  std::uint64_t all_visits = 0;  ///< To every partition.
};

struct BucketArgs {
  Span<const Visit> sources;  ///< Both in the order of their places.
  Span<const Visit> targets;
  MatrixView<float> embeddings;
  MatrixView<float> contexts;
  double* totals = nullptr;  ///< As in skipgram_update.
  AliasTable noise;
  float noise_share = 0;  ///< Of the contexts' partition, in all the noise.
  BucketCensus census;
  int walk_length = 0;
  int window = 0;
  int negatives = 0;
  float rate = 0;
  std::uint64_t key = 0;

  /// A run is no shorter than a walk, so that few threads are in one walk at a time.
  [[nodiscard]] HOPVEC_HOST_DEVICE int run() const {
    return static_cast<int>(round_up(std::max(walk_length, 64), kTilePositions));
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE const Visit* sources_of(const Tile& tile) const {
    return sources.data + tile.walk * run() + tile.start;
  }
};

HOPVEC_HOST_DEVICE std::int64_t walk_count(const BucketArgs& args) {
  return ceil_div(args.sources.size, args.run());
}

HOPVEC_HOST_DEVICE int longest_walk(const BucketArgs& args) {
  return args.run();
}

HOPVEC_HOST_DEVICE int walk_length(const BucketArgs& args, std::int64_t run) {
  return static_cast<int>(std::min<std::int64_t>(args.run(), args.sources.size - run * args.run()));
}

/// Its targets are yet to be found.
HOPVEC_HOST_DEVICE Tile tile_at(const BucketArgs& /*args*/, std::int64_t run, int length,
                                int start) {
  return {run, length, start, std::clamp(length - start, 0, int{kTilePositions})};
}

/// The words of the tile's negative `index`, or with -1 of their number.
HOPVEC_HOST_DEVICE RandomWords negative_words(const BucketArgs& args, std::int32_t first_place,
                                              int index) {
  return philox(args.key, first_place, index + 1);
}

/// Rounded at random, so that over all the partitions a tile meets as many as with whole tables.
HOPVEC_HOST_DEVICE int tile_negatives(const BucketArgs& args, std::int32_t first_place) {
  const int most = kDrawsPerNegative * args.negatives;
  const float rounder = unit_float(negative_words(args, first_place, -1).word[0]);
  return std::min(most, static_cast<int>(static_cast<float>(most) * args.noise_share + rounder));
}

/// With which a source meets each of them.
HOPVEC_HOST_DEVICE float negative_weight(const BucketArgs& args, const Visit& source) {
  return source.fullness() * position_pairs(args.window, args.walk_length) *
         (1.0F / kDrawsPerNegative);
}

inline int most_tile_targets(const BucketArgs& args) {
  return kTilePositions * std::min(2 * args.window + 1, args.walk_length) +
         kDrawsPerNegative * args.negatives;
}

/// A deterministic round stores its tiles, which must take less room than a partition does.
inline int walks_side_by_side(const BucketArgs& args, int most, bool in_rounds) {
  const std::int64_t rows_per_run =
      in_rounds ? 4 * (kTilePositions + std::int64_t{most_tile_targets(args)}) : kNodesPerWalk;
  const std::int64_t bound = std::min(args.embeddings.rows / rows_per_run, walk_count(args));
  return static_cast<int>(std::clamp<std::int64_t>(bound, 1, most));
}

/// A row has P times its usual share of a bucket's visits, each with 1 / P of the usual terms. So
/// the caps are those of whole tables.
HOPVEC_HOST_DEVICE TileCaps tile_caps(const BucketArgs& args, int side_by_side) {
  const float weight = position_weight(args.window, args.walk_length, args.negatives);
  return {rate_cap(weight, side_by_side, args.census.embeddings, args.census.all_visits),
          rate_cap(weight, side_by_side, args.census.contexts, args.census.all_visits)};
}

}  // namespace hopvec::kernels

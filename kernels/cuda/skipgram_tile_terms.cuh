// What a warp's tile trains: its rows, and the weight of each term. Lane l serves position l % 8.
// Spare positions and targets repeat the last real one, and weigh nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "kernels/common/skipgram_bucket.hpp"
#include "kernels/cuda/skipgram_terms.cuh"

namespace hopvec::kernels::cuda {

/// Targets that are scored at once.
inline constexpr int kTargetGroup = kWarpSize / kTilePositions;

/// One warp's work space, for a multiple of kTargetGroup targets.
struct TileSpace {
  template <typename Args>
  static constexpr int kBytesPerTarget = (kTilePositions +
                                          (std::is_same_v<Args, BucketArgs> ? 3 : 2)) *
                                         sizeof(float);

  float* pulls;  ///< P.
  float* rates;
  NodeId* nodes;
  std::int32_t* places;  ///< Only in a bucket.

  __device__ __forceinline__ TileSpace(std::byte* memory, int targets)
      : pulls(reinterpret_cast<float*>(memory)),
        rates(pulls + targets * kTilePositions),
        nodes(reinterpret_cast<NodeId*>(rates + targets)),
        places(nodes + targets) {}
};

__device__ __forceinline__ int tile_lane() {
  return threadIdx.x % kWarpSize;
}

__device__ __forceinline__ int tile_position() {
  return threadIdx.x % kTilePositions;
}

/// The whole warp makes one, of a tile that has positions. That lists the targets' nodes.
template <typename Args>
class TileTerms;

template <>
class TileTerms<SkipGramArgs> {
 public:
  __device__ __forceinline__ TileTerms(const SkipGramArgs& args, const Tile& given,
                                       const TileSpace& space)
      : tile(given), args_(args) {
    for (int t = tile_lane(); t < round_up(tile.targets, kTargetGroup); t += kWarpSize) {
      space.nodes[t] = target_node(args, tile, std::min(t, tile.targets - 1));
    }
  }

  [[nodiscard]] __device__ __forceinline__ float rate() const {
    return walk_rate(args_, tile.walk);
  }
  [[nodiscard]] __device__ __forceinline__ NodeId centre() const {
    return args_.walks.row(tile.walk)[tile.start + std::min(tile_position(), tile.positions - 1)];
  }
  [[nodiscard]] __device__ __forceinline__ float weight(int target) const {
    const int index = tile_position();
    if (index >= tile.positions || target >= tile.targets) return 0;
    if (target >= tile.contexts) return pairs_of(index) * (1.0F / kDrawsPerNegative);
    return pair_weight(args_.options.window, tile.first_context + target - tile.start - index);
  }
  /// This lane's part of the weight of the pairs.
  [[nodiscard]] __device__ __forceinline__ float pairs() const {
    return tile_lane() < tile.positions ? pairs_of(tile_lane()) : 0;
  }

  Tile tile;

 private:
  [[nodiscard]] __device__ __forceinline__ float pairs_of(int index) const {
    const int window = args_.options.window;
    const int position = tile.start + index;
    return side_weight(window, position) + side_weight(window, tile.length - 1 - position);
  }

  const SkipGramArgs& args_;
};

/// The tile's first_context is an index of the targets, from which the search for its own starts.
template <>
class TileTerms<BucketArgs> {
 public:
  __device__ __forceinline__ TileTerms(const BucketArgs& args, const Tile& given,
                                       const TileSpace& space)
      : tile(given),
        args_(args),
        places_(space.places),
        source_(args.sources_of(given)[std::min(tile_position(), given.positions - 1)]) {
    list_contexts(space);
    const std::int32_t first_place = __shfl_sync(kAllLanes, source_.place, 0);
    const int draws = tile_negatives(args, first_place);
    tile.targets = tile.contexts + draws;
    __syncwarp();
    const int end = static_cast<int>(round_up(tile.targets, kTargetGroup));
    for (int t = tile.contexts + tile_lane(); t < end; t += kWarpSize) {
      const int index = std::min(t - tile.contexts, draws - 1);
      space.nodes[t] = index < 0 ? space.nodes[tile.contexts - 1]
                                 : draw(args.noise, negative_words(args, first_place, index));
    }
  }

  [[nodiscard]] __device__ __forceinline__ float rate() const { return args_.rate; }
  [[nodiscard]] __device__ __forceinline__ NodeId centre() const { return source_.row(); }
  [[nodiscard]] __device__ __forceinline__ float weight(int target) const {
    if (tile_position() >= tile.positions || target >= tile.targets) return 0;
    if (target >= tile.contexts) return negative_weight(args_, source_);
    return pair_weight(args_.window, places_[target] - source_.place);
  }
  [[nodiscard]] __device__ __forceinline__ float pairs() const {
    float sum = 0;
    for (int t = tile_lane() / kTilePositions; t < tile.contexts; t += kTargetGroup) {
      sum += weight(t);
    }
    return sum;
  }

  Tile tile;

 private:
  /// The first target from `from` on that is not before `place`. The lanes probe 32 at a time, at a
  /// stride that grows until they pass it, and then shrinks.
  [[nodiscard]] __device__ __forceinline__ std::int64_t seek(std::int64_t from,
                                                             std::int32_t place) const {
    const Span<const Visit> targets = args_.targets;
    for (std::int64_t stride = 1; stride > 0;) {
      const std::int64_t probe = from + (tile_lane() + 1) * stride - 1;
      const int before = __popc(
          __ballot_sync(kAllLanes, probe < targets.size && targets.data[probe].place < place));
      from += before * stride;
      stride = before == kWarpSize ? stride * kWarpSize : stride / kWarpSize;
    }
    return from;
  }

  __device__ __forceinline__ void list_contexts(const TileSpace& space) {
    std::int64_t at = tile.first_context;
    for (int i = 0; i < tile.positions; ++i) {
      const std::int32_t place = __shfl_sync(kAllLanes, source_.place, i);
      at = seek(at, place - args_.window);
      if (i == 0) tile.first_context = static_cast<int>(at);
      for (int found = kWarpSize; found == kWarpSize;) {
        const bool listed = at + tile_lane() < args_.targets.size;
        const Visit target = listed ? args_.targets.data[at + tile_lane()] : Visit{};
        const bool near = listed && target.place - place <= args_.window;
        if (near) {
          space.nodes[tile.contexts + tile_lane()] = target.row();
          space.places[tile.contexts + tile_lane()] = target.place;
        }
        found = __popc(__ballot_sync(kAllLanes, near));
        at += found;
        tile.contexts += found;
      }
    }
  }

  const BucketArgs& args_;
  const std::int32_t* places_;
  Visit source_;
};

/// The next of its walk or run.
__device__ __forceinline__ Tile tile_after(const SkipGramArgs& args, const Tile& tile) {
  return tile_at(args, tile.walk, tile.length, tile.start + kTilePositions);
}

__device__ __forceinline__ Tile tile_after(const BucketArgs& args, const Tile& tile) {
  Tile next = tile_at(args, tile.walk, tile.length, tile.start + kTilePositions);
  next.first_context = tile.first_context;
  return next;
}

__device__ __forceinline__ int warp_walk_length(const BucketArgs& args, std::int64_t run) {
  return walk_length(args, run);
}

}  // namespace hopvec::kernels::cuda

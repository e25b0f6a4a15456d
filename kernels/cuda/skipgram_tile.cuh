// One tile of skip-gram on one warp. With U the tile's embeddings (8 x d) and V its targets'
// contexts (targets x d):
//
//   P = weights * (labels - sigmoid(V U^T)),   U += rate * P^T V,   V += rate * P U.
//
// A lane holds four columns of a 128-column slice: of U and of its step, in registers, and of four
// rows of V as they stream past. Their 32 scores fold to one a lane, so a lane takes one sigmoid,
// and P goes through the warp's work space. Up to 128 columns, each row is read once and added to
// once; further slices are read twice. A slice is stepped only after all of it has been read.
#pragma once

#include "kernels/cuda/lane_sums.cuh"
#include "kernels/cuda/row_quads.cuh"
#include "kernels/cuda/skipgram_tile_terms.cuh"

namespace hopvec::kernels::cuda {

/// `Steps` has add_to_embedding(position, node, quad, step), and add_to_context likewise.
template <bool kAligned, typename Args, typename Steps>
class WarpTile {
 public:
  /// The tile has targets.
  __device__ __forceinline__ WarpTile(const Args& args, const TileTerms<Args>& terms,
                                      const TileSpace& space, const TileCaps& caps,
                                      const Steps& steps)
      : args_(args),
        terms_(terms),
        tile_(terms.tile),
        space_(space),
        steps_(steps),
        centre_(terms.centre()) {
    const float rate = terms.rate();
    const unsigned copies = __match_any_sync(kAllLanes, centre_) & ((1U << tile_.positions) - 1);
    centre_rate_ = caps.embeddings(rate, centre_, __popc(copies));
    __syncwarp();
    for (int t = tile_lane(); t < tile_.targets; t += kWarpSize) {
      space.rates[t] = caps.contexts(rate, space.nodes[t]);
    }
    __syncwarp();
  }

  /// Returns this lane's part of the loss.
  __device__ __forceinline__ float train() {
    const std::int64_t width = args_.embeddings.cols;
    for (std::int64_t column = kSlice; column < width; column += kSlice) {
      sweep(column, [&](int first, const Group& v) {
        float& sum = space_.pulls[first * kTilePositions + tile_lane()];
        sum = score(v) + (column == kSlice ? 0 : sum);
      });
    }
    float loss = 0;
    sweep(0, [&](int first, const Group& v) {
      float& own = space_.pulls[first * kTilePositions + tile_lane()];
      own = pull(first + tile_lane() / kTilePositions, score(v) + (width > kSlice ? own : 0), loss);
      __syncwarp();
      gather(first, v);
    });
    take_steps(0);
    for (std::int64_t column = kSlice; column < width; column += kSlice) {
      sweep(column, [&](int first, const Group& v) { gather(first, v); });
      take_steps(column);
    }
    return loss;
  }

 private:
  static constexpr int kSlice = 4 * kWarpSize;

  struct Group {
    float4 rows[kTargetGroup];
  };

  [[nodiscard]] __device__ __forceinline__ Quad<kAligned> quad_at(std::int64_t column) const {
    return {column, tile_lane(), kWarpSize, args_.embeddings.cols};
  }

  [[nodiscard]] __device__ __forceinline__ Group load_group(int first,
                                                            const Quad<kAligned>& quad) const {
    Group group;
#pragma unroll
    for (int i = 0; i < kTargetGroup; ++i) {
      group.rows[i] = quad.load_racy(args_.contexts.row(space_.nodes[first + i]));
    }
    return group;
  }

  /// Starts on a slice, and visits each group of targets while the next is loading.
  template <typename Visit>
  __device__ __forceinline__ void sweep(std::int64_t column, const Visit& visit) {
    const Quad<kAligned> quad = quad_at(column);
#pragma unroll
    for (int i = 0; i < kTilePositions; ++i) {
      u_[i] = quad.load_racy(args_.embeddings.row(__shfl_sync(kAllLanes, centre_, i)));
      u_step_[i] = {};
    }
    Group next = load_group(0, quad);
    for (int first = 0; first < tile_.targets; first += kTargetGroup) {
      const Group group = next;
      if (first + kTargetGroup < tile_.targets) next = load_group(first + kTargetGroup, quad);
      visit(first, group);
    }
  }

  /// This slice's part of the score of the lane's position and target.
  [[nodiscard]] __device__ __forceinline__ float score(const Group& v) const {
    float parts[kWarpSize];
#pragma unroll
    for (int i = 0; i < kWarpSize; ++i) {
      parts[i] = quad_dot(u_[i % kTilePositions], v.rows[i / kTilePositions]);
    }
    return fold_across_lanes<kWarpSize>(parts);
  }

  __device__ __forceinline__ float pull(int target, float score, float& loss) const {
    return term_pull(target < tile_.contexts, terms_.weight(target), score, loss);
  }

  __device__ __forceinline__ void read_pulls(int target, float (&pulls)[kTilePositions]) const {
#pragma unroll
    for (int i = 0; i < kTilePositions; i += 4) {
      const float4 four =
          *reinterpret_cast<const float4*>(space_.pulls + target * kTilePositions + i);
      pulls[i] = four.x;
      pulls[i + 1] = four.y;
      pulls[i + 2] = four.z;
      pulls[i + 3] = four.w;
    }
  }

  __device__ __forceinline__ void gather(int first, const Group& v) {
#pragma unroll
    for (int t = 0; t < kTargetGroup; ++t) {
      float pulls[kTilePositions];
      read_pulls(first + t, pulls);
#pragma unroll
      for (int i = 0; i < kTilePositions; ++i)
        u_step_[i] = scale_add(pulls[i], v.rows[t], u_step_[i]);
    }
  }

  __device__ __forceinline__ void take_steps(std::int64_t column) const {
    const Quad<kAligned> quad = quad_at(column);
#pragma unroll
    for (int i = 0; i < kTilePositions; ++i) {
      const NodeId node = __shfl_sync(kAllLanes, centre_, i);
      const float rate = __shfl_sync(kAllLanes, centre_rate_, i);
      if (i < tile_.positions) steps_.add_to_embedding(i, node, quad, scale_add(rate, u_step_[i]));
    }
#pragma unroll 2
    for (int t = 0; t < tile_.targets; ++t) {
      float pulls[kTilePositions];
      read_pulls(t, pulls);
      float4 step = {};
#pragma unroll
      for (int i = 0; i < kTilePositions; ++i) step = scale_add(pulls[i], u_[i], step);
      steps_.add_to_context(t, space_.nodes[t], quad, scale_add(space_.rates[t], step));
    }
  }

  const Args& args_;
  const TileTerms<Args>& terms_;
  const Tile& tile_;
  const TileSpace& space_;
  const Steps& steps_;
  NodeId centre_;  ///< At the lane's position.
  float centre_rate_;
  float4 u_[kTilePositions];
  float4 u_step_[kTilePositions];
};

}  // namespace hopvec::kernels::cuda

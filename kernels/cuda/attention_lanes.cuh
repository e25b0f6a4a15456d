// How attention's kernels share a segment. A group of 1 to 32 lanes holds one head's columns, four
// to a lane, and the groups of a segment's heads are side by side, so a warp reads whole rows. A
// head of over 128 columns has a group for each slice of them, and each computes the whole score.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/attention_hubs.hpp"
#include "kernels/cuda/row_quads.cuh"

namespace hopvec::kernels::cuda {

inline constexpr int kMostAttentionThreads = 256;
/// The entries whose rows a group has in flight.
inline constexpr int kAttentionBatch = 4;

/// A worker is the groups of one segment. It takes every workers-th segment.
struct AttentionGrid {
  int lanes = 1;
  int slices = 1;
  int groups = 1;  ///< Of a worker.
  std::int64_t workers = 0;

  AttentionGrid(const AttentionProblem& args, std::int64_t segments) : workers(segments) {
    while (lanes < kWarpSize && 4 * lanes < args.width) lanes *= 2;
    slices = std::max(1, static_cast<int>(ceil_div(args.width, 4 * lanes)));
    groups = args.heads * slices;
  }
  [[nodiscard]] LaunchShape shape(int threads) const {
    return thread_for_each(workers * groups * lanes, threads);
  }
};

/// In a fixed order of operations, so that each pass gets the same score.
__device__ __forceinline__ float add_products(float4 a, float4 b, float sum = 0) {
  return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

__device__ __forceinline__ float4 times(float4 a, float4 b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w};
}

/// A lane's columns of the rows that an edge's score and message read.
struct EdgeRows {
  float4 query = {};  ///< Gat has one number, in x, like its key.
  float4 key = {};
  float4 value = {};
};

/// A segment, and its number if it is a chunk of a hub.
struct Turn {
  Segment segment = {};
  std::int64_t chunk = -1;
  bool live = false;
};

/// One lane. All the lanes of a warp must make the same calls, whether or not they have an edge.
template <AttentionScore kScore, bool kAligned>
class HeadLane {
 public:
  __device__ __forceinline__ HeadLane(const AttentionProblem& args, const AttentionGrid& grid)
      : worker(grid_thread() / grid.lanes / grid.groups),
        head(static_cast<int>(grid_thread() / grid.lanes % grid.groups) / grid.slices),
        args_(args),
        grid_(grid),
        lane_(static_cast<int>(threadIdx.x) % grid.lanes),
        slice_(static_cast<int>(grid_thread() / grid.lanes % grid.slices)),
        quad_(quad_of(slice_)),
        dropout_state_(args.dropout.state(head)) {
    if constexpr (kScore == AttentionScore::Gatv2) score_weights = weights_in(quad_);
  }

  /// Whether it writes what its head has one of.
  [[nodiscard]] __device__ __forceinline__ bool leads() const { return lane_ == 0 && slice_ == 0; }

  [[nodiscard]] __device__ __forceinline__ Turn turn(const PlannedRows& rows,
                                                     std::int64_t round) const {
    const std::int64_t item = worker + round * grid_.workers;
    if (worker >= grid_.workers || item >= rows.gpu_segment_count()) return {};
    return {rows.segments[item], item < rows.chunk_count ? item : -1, true};
  }

  [[nodiscard]] __device__ __forceinline__ float4 load(MatrixView<const float> matrix,
                                                       std::int64_t row) const {
    return quad_.load(columns(matrix, row));
  }
  __device__ __forceinline__ void store(MatrixView<float> matrix, std::int64_t row,
                                        float4 value) const {
    quad_.store(columns(matrix, row), value);
  }
  __device__ __forceinline__ void store(const ChunkSums& sums, int which, std::int64_t chunk,
                                        float4 value) const {
    quad_.store(sums.vector(which, chunk, head), value);
  }

  __device__ __forceinline__ void load_target(NodeId target, EdgeRows& rows) const {
    if constexpr (kScore == AttentionScore::Gat) {
      rows.query.x = args_.inputs.queries.row(target)[head];
    } else {
      rows.query = load(args_.inputs.queries, target);
    }
  }
  __device__ __forceinline__ void load_source(NodeId source, EdgeRows& rows) const {
    rows.value = load(args_.inputs.values, source);
    if constexpr (kScore == AttentionScore::Gat) rows.key.x = args_.inputs.keys.row(source)[head];
    if constexpr (kScore == AttentionScore::Dot) rows.key = load(args_.inputs.keys, source);
  }

  /// Without an edge it is -infinity. For Gatv2 it leaves what `leaky` was given in rows.key.
  [[nodiscard]] __device__ __forceinline__ EdgeScore score(bool live, const EdgeLink& link,
                                                           EdgeRows& rows) const {
    float from_nodes = 0;
    if constexpr (kScore == AttentionScore::Gat) {
      from_nodes = rows.query.x + rows.key.x;
    } else if constexpr (kScore == AttentionScore::Dot) {
      from_nodes = dot(live, rows.query, rows.key, args_.inputs.queries, args_.inputs.keys, link);
    } else {
      if (live) from_nodes = gatv2_part(link, rows);
      from_nodes = across(from_nodes);
    }
    return live ? edge_score<kScore>(args_, link, head, from_nodes) : EdgeScore{-INFINITY, 0};
  }

  /// Over the head, of the link's rows of two matrices, of which the lane holds `a` and `b`.
  [[nodiscard]] __device__ __forceinline__ float dot(bool live, float4 a, float4 b,
                                                     MatrixView<const float> at_targets,
                                                     MatrixView<const float> at_sources,
                                                     const EdgeLink& link) const {
    if (grid_.slices == 1) return across(add_products(a, b));
    float part = 0;
#pragma unroll 1
    for (int slice = 0; live && slice < grid_.slices; ++slice) {
      const Quad<kAligned> quad = quad_of(slice);
      part = add_products(quad.load(columns(at_targets, link.target)),
                          quad.load(columns(at_sources, link.source)), part);
    }
    return across(part);
  }

  [[nodiscard]] __device__ __forceinline__ float kept(const EdgeLink& link) const {
    return args_.dropout.kept(dropout_state_, link);
  }
  [[nodiscard]] __device__ __forceinline__ float4 slopes_at(float4 z) const {
    return {args_.slope_at(z.x), args_.slope_at(z.y), args_.slope_at(z.z), args_.slope_at(z.w)};
  }

  std::int64_t worker;
  int head;
  float4 score_weights = {};

 private:
  [[nodiscard]] __device__ __forceinline__ Quad<kAligned> quad_of(int slice) const {
    return {4 * grid_.lanes * slice, lane_, grid_.lanes, args_.width};
  }
  template <typename T>
  [[nodiscard]] __device__ __forceinline__ T* columns(MatrixView<T> matrix,
                                                      std::int64_t row) const {
    return matrix.row(row) + head * args_.width;
  }
  [[nodiscard]] __device__ __forceinline__ float4 weights_in(const Quad<kAligned>& quad) const {
    return quad.load(args_.inputs.score_weights.data + head * args_.width);
  }

  [[nodiscard]] __device__ __forceinline__ float across(float part) const {
    for (int distance = grid_.lanes / 2; distance > 0; distance /= 2) {
      part += __shfl_xor_sync(kAllLanes, part, distance);
    }
    return part;
  }

  [[nodiscard]] __device__ __forceinline__ float4 mixed(const Quad<kAligned>& quad, float4 query,
                                                        float4 value, const EdgeLink& link) const {
    const AttentionInputs& inputs = args_.inputs;
    float4 z = scale_add(1, query, value);
#pragma unroll 1
    for (int f = 0; f < inputs.edge_weights.rows; ++f) {
      z = scale_add(inputs.edge_features.row(link.edge)[f],
                    quad.load(columns(inputs.edge_weights, f)), z);
    }
    return z;
  }

  [[nodiscard]] __device__ __forceinline__ float gatv2_part(const EdgeLink& link,
                                                            EdgeRows& rows) const {
    rows.key = mixed(quad_, rows.query, rows.value, link);
    if (grid_.slices == 1) return add_products(score_weights, times(rows.key, slopes_at(rows.key)));
    float part = 0;
#pragma unroll 1
    for (int slice = 0; slice < grid_.slices; ++slice) {
      const Quad<kAligned> quad = quad_of(slice);
      const float4 z = mixed(quad, quad.load(columns(args_.inputs.queries, link.target)),
                             quad.load(columns(args_.inputs.values, link.source)), link);
      part = add_products(weights_in(quad), times(z, slopes_at(z)), part);
    }
    return part;
  }

  const AttentionProblem& args_;
  const AttentionGrid& grid_;
  int lane_;
  int slice_;
  Quad<kAligned> quad_;
  std::uint64_t dropout_state_;
};

inline bool holds_quads(MatrixView<const float> matrix) {
  return (reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.stride * sizeof(float)) % 16 == 0;
}

/// Whether each head of each such array starts on 16 bytes.
template <typename T>
bool holds_quads(const AttentionProblem& args, const AttentionArrays<T>& arrays) {
  return args.width % 4 == 0 && holds_quads(arrays.values) && holds_quads(arrays.edge_weights) &&
         holds_quads({arrays.score_weights.data}) &&
         (args.score == AttentionScore::Gat ||
          (holds_quads(arrays.queries) && holds_quads(arrays.keys)));
}

}  // namespace hopvec::kernels::cuda

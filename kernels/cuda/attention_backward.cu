// Attention's backward passes, by target and then by source, each of which computes the scores
// again. Gatv2's weights have gradients that all edges share: a number of workers that follows from
// the shape takes the segments in turn, and their sums are added in order. Deterministic.
#include <algorithm>

#include "kernels/cuda/attention_lanes.cuh"
#include "kernels/cuda/backend.hpp"

namespace hopvec::kernels {
namespace cuda {
namespace {

struct BackwardWork {
  ChunkSums sums;
  TargetSummary* summaries;
  MatrixView<float> of_score_weights;  ///< A row for each worker.
};

/// An edge's coefficient before dropout, and its t. Both are 0 without an edge.
struct Pull {
  float share = 0;
  float kept = 0;
  float t = 0;
  float slope = 0;
};

template <typename Lane>
__device__ __forceinline__ Pull pull_of(const AttentionBackwardArgs& args, const Lane& lane,
                                        bool live, const EdgeLink& link, EdgeRows& rows,
                                        float4 of_out, const TargetSummary& target) {
  const EdgeScore score = lane.score(live, link, rows);
  const float along =
      lane.dot(live, of_out, rows.value, args.tape.out_gradient, args.inputs.values, link);
  if (!live) return {};
  const float kept = lane.kept(link);
  return {__expf(below_largest(score.value, target.largest)) * target.inverse_sum, kept,
          kept * (along + coefficient_gradient(args.tape, link, lane.head)), score.slope};
}

template <AttentionScore kScore, bool kAligned>
__global__ void __launch_bounds__(kMostAttentionThreads, 1)
    attention_by_target(const AttentionBackwardArgs args, const AttentionGrid grid,
                        const BackwardWork work) {
  const HeadLane<kScore, kAligned> lane(args, grid);
  const Turn turn = lane.turn(args.matrix.rows, 0);
  const Segment& segment = turn.segment;
  EdgeRows own;
  float4 of_out = {};
  TargetSummary target;
  if (turn.live) {
    lane.load_target(segment.row, own);
    of_out = lane.load(args.tape.out_gradient, segment.row);
    target = summary_of(args, segment.row, lane.head);
  }

  HeadSums totals{};
  float4 pulled = {};
  float4 shared = {};
  for (int done = 0; __any_sync(kAllLanes, done < segment.length); done += kAttentionBatch) {
    const int count = segment.length - done;
    EdgeLink links[kAttentionBatch];
    EdgeRows rows[kAttentionBatch];
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      if (k < count) links[k] = args.matrix.link<false>(segment.row, segment.first + done + k);
    }
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      rows[k].query = own.query;
      if (k < count) lane.load_source(links[k].source, rows[k]);
    }
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      const Pull pull = pull_of(args, lane, k < count, links[k], rows[k], of_out, target);
      totals.shared += pull.share * pull.t;
      if constexpr (kScore == AttentionScore::Gat) {
        totals.first += pull.share * pull.t * pull.slope;
        totals.second += pull.share * pull.slope;
      } else {
        const float4 by_query = kScore == AttentionScore::Dot
                                    ? scale_add(args.scale, rows[k].key)
                                    : times(lane.score_weights, lane.slopes_at(rows[k].key));
        pulled = scale_add(pull.share * pull.t, by_query, pulled);
        shared = scale_add(pull.share, by_query, shared);
      }
    }
  }

  if (!turn.live) return;
  if (turn.chunk >= 0) {
    if (lane.leads()) work.sums.of(turn.chunk, lane.head) = totals;
    if constexpr (kScore != AttentionScore::Gat) {
      lane.store(work.sums, 0, turn.chunk, pulled);
      lane.store(work.sums, 1, turn.chunk, shared);
    }
    return;
  }
  if (lane.leads()) summarize_target(args, segment.row, lane.head, totals, work.summaries);
  if constexpr (kScore != AttentionScore::Gat) {
    lane.store(args.gradients.queries, segment.row, scale_add(-totals.shared, shared, pulled));
  }
}

struct SourceSums {
  float4 value = {};
  float4 key = {};  ///< Gat's is in x.
};

template <AttentionScore kScore, bool kAligned>
__device__ __forceinline__ SourceSums sum_source(const AttentionBackwardArgs& args,
                                                 const HeadLane<kScore, kAligned>& lane,
                                                 const Turn& turn, const TargetSummary* summaries,
                                                 float4& of_score_weights) {
  const Segment& segment = turn.segment;
  EdgeRows own;
  if (turn.live) lane.load_source(segment.row, own);
  SourceSums sums;
  for (int done = 0; __any_sync(kAllLanes, done < segment.length); done += kAttentionBatch) {
    const int count = segment.length - done;
    EdgeLink links[kAttentionBatch];
    EdgeRows rows[kAttentionBatch];
    float4 of_out[kAttentionBatch] = {};
    TargetSummary targets[kAttentionBatch];
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      if (k < count) links[k] = args.transpose.link<true>(segment.row, segment.first + done + k);
    }
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      rows[k] = own;
      if (k >= count) continue;
      of_out[k] = lane.load(args.tape.out_gradient, links[k].target);
      targets[k] = summaries[std::int64_t{links[k].target} * args.heads + lane.head];
      if constexpr (kScore == AttentionScore::Gat) {
        rows[k].query.x = targets[k].query;
      } else {
        lane.load_target(links[k].target, rows[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      const Pull pull = pull_of(args, lane, k < count, links[k], rows[k], of_out[k], targets[k]);
      const float of_term = pull.share * (pull.t - targets[k].mean) * pull.slope;
      if (args.gradients.edge_terms.data != nullptr && k < count && lane.leads()) {
        args.gradients.edge_terms.row(links[k].edge)[lane.head] = of_term;
      }
      sums.value = scale_add(pull.share * pull.kept, of_out[k], sums.value);
      if constexpr (kScore == AttentionScore::Gat) {
        sums.key.x += of_term;
      } else if constexpr (kScore == AttentionScore::Dot) {
        sums.key = scale_add(of_term * args.scale, rows[k].query, sums.key);
      } else {
        const float4 slopes = lane.slopes_at(rows[k].key);
        sums.value = scale_add(of_term, times(lane.score_weights, slopes), sums.value);
        of_score_weights = scale_add(of_term, times(rows[k].key, slopes), of_score_weights);
      }
    }
  }
  return sums;
}

template <AttentionScore kScore, bool kAligned>
__global__ void __launch_bounds__(kMostAttentionThreads, 1)
    attention_by_source(const AttentionBackwardArgs args, const AttentionGrid grid,
                        const BackwardWork work) {
  const HeadLane<kScore, kAligned> lane(args, grid);
  const AttentionGradients& gradients = args.gradients;
  float4 of_score_weights = {};
  for (std::int64_t round = 0;; ++round) {
    const Turn turn = lane.turn(args.transpose.rows, round);
    if (!__any_sync(kAllLanes, turn.live)) break;
    const SourceSums sums = sum_source(args, lane, turn, work.summaries, of_score_weights);
    if (turn.chunk >= 0) {
      lane.store(work.sums, 0, turn.chunk, sums.value);
      if constexpr (kScore == AttentionScore::Dot) lane.store(work.sums, 1, turn.chunk, sums.key);
      if (lane.leads()) work.sums.of(turn.chunk, lane.head) = {0, 0, sums.key.x};
    } else if (turn.live) {
      const NodeId source = turn.segment.row;
      lane.store(gradients.values, source, sums.value);
      if constexpr (kScore == AttentionScore::Dot) lane.store(gradients.keys, source, sums.key);
      if (kScore == AttentionScore::Gat && lane.leads()) {
        gradients.keys.row(source)[lane.head] = sums.key.x;
      }
    }
  }
  if (kScore == AttentionScore::Gatv2 && lane.worker < grid.workers) {
    lane.store(work.of_score_weights, lane.worker, of_score_weights);
  }
}

template <bool kBySource>
__global__ void merge_attention_gradients(const AttentionBackwardArgs args,
                                          const BackwardWork work) {
  const PlannedRows& rows = kBySource ? args.transpose.rows : args.matrix.rows;
  if (grid_thread() >= rows.hub_count * hub_columns(work.sums)) return;
  const HubColumn at = hub_column(rows, work.sums, grid_thread());
  if constexpr (kBySource) {
    merge_by_source(args, work.sums, at);
  } else {
    merge_by_target(args, work.sums, at, work.summaries);
  }
}

/// Takes one edge's gradient of its scores to Gatv2's edge features and weights, a column a lane.
__device__ __forceinline__ void add_edge(const AttentionBackwardArgs& args, const EdgeLink& link,
                                         int col, float* of_weights) {
  const AttentionInputs& inputs = args.inputs;
  const int width = args.heads * args.width;
  const float* features = inputs.edge_features.row(link.edge);
  float of_z = 0;
  if (col < width) {
    float z = inputs.queries.row(link.target)[col] + inputs.values.row(link.source)[col];
    for (int f = 0; f < inputs.edge_weights.rows; ++f) {
      z += features[f] * inputs.edge_weights.row(f)[col];
    }
    of_z = args.gradients.edge_terms.row(link.edge)[col / args.width] *
           inputs.score_weights.data[col] * args.slope_at(z);
  }
  for (int f = 0; f < inputs.edge_weights.rows; ++f) {
    if (col < width) of_weights[std::int64_t{f} * width + col] += features[f] * of_z;
    if (args.gradients.edge_features.data == nullptr) continue;
    const float sum = warp_sum(col < width ? of_z * inputs.edge_weights.row(f)[col] : 0);
    if (col % kWarpSize == 0) args.gradients.edge_features.row(link.edge)[f] += sum;
  }
}

/// A warp has a row of `of_weights`, which starts as zeros, and takes segments in turn.
__global__ void attention_by_edge(const AttentionBackwardArgs args, MatrixView<float> of_weights) {
  const std::int64_t worker = grid_thread() / kWarpSize;
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const PlannedRows& rows = args.matrix.rows;
  if (worker >= of_weights.rows) return;
  for (std::int64_t item = worker; item < rows.gpu_segment_count(); item += of_weights.rows) {
    const Segment segment = rows.segments[item];
    for (int i = 0; i < segment.length; ++i) {
      const EdgeLink link = args.matrix.link<false>(segment.row, segment.first + i);
      for (int first = 0; first < args.heads * args.width; first += kWarpSize) {
        add_edge(args, link, first + lane, of_weights.row(worker));
      }
    }
  }
}

/// A warp adds up one element of `total` from the workers' rows.
__global__ void add_workers(MatrixView<const float> parts, MatrixView<float> total) {
  const std::int64_t element = grid_thread() / kWarpSize;
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  if (element >= total.rows * total.cols) return;
  float sum = 0;
  for (std::int64_t row = lane; row < parts.rows; row += kWarpSize) sum += parts.row(row)[element];
  sum = warp_sum(sum);
  if (lane == 0) total.row(element / total.cols)[element % total.cols] = sum;
}

/// Enough to fill a large GPU twice, unless their sums would then take over 64 MiB.
std::int64_t workers_for(std::int64_t segments, std::int64_t threads_each, std::int64_t sums_each) {
  constexpr std::int64_t kThreads = 1 << 19;
  constexpr std::int64_t kMostSums = 1 << 24;
  const std::int64_t most =
      std::min(kThreads / threads_each, kMostSums / std::max<std::int64_t>(sums_each, 1));
  return std::min(segments, std::max<std::int64_t>(most, 1));
}

}  // namespace
}  // namespace cuda

void CudaBackend::attention_backward(const AttentionBackwardArgs& args) {
  using namespace cuda;
  const DeviceScope scope(device_);
  const PlannedRows& targets = args.matrix.rows;
  const PlannedRows& sources = args.transpose.rows;
  const AttentionGradients& gradients = args.gradients;
  const bool gatv2 = args.score == AttentionScore::Gatv2;
  const std::int64_t width = gradients.score_weights.size;
  const std::int64_t edge_sums = features_to_differentiate(args) * width;
  const AttentionGrid by_target(args, targets.gpu_segment_count());
  AttentionGrid by_source(args, sources.gpu_segment_count());
  if (gatv2) {
    by_source.workers = workers_for(by_source.workers, by_source.groups * by_source.lanes, width);
  }
  const std::int64_t edge_workers =
      edge_sums == 0 ? 0 : workers_for(by_target.workers, kWarpSize, edge_sums);

  ScratchLayout layout;
  const ChunkSumsLayout chunks(args, std::max(targets.chunk_count, sources.chunk_count),
                               args.score != AttentionScore::Gat, layout);
  const auto summaries = layout.add<TargetSummary>(targets.csr.rows * args.heads);
  const auto score_parts = layout.add<float>(by_source.workers * width);
  const auto edge_parts = layout.add<float>(edge_workers * edge_sums);
  std::byte* const memory = scratch(layout.bytes());
  const BackwardWork work{chunks.in(memory),
                          summaries.in(memory),
                          {score_parts.in(memory), by_source.workers, width, width}};
  const MatrixView<float> of_weights{edge_parts.in(memory), edge_workers, edge_sums, edge_sums};

  const int threads = tuning_.attention_threads;
  const auto merge = [&](auto kernel, const PlannedRows& rows) {
    launch(kernel, thread_for_each(rows.hub_count * hub_columns(work.sums), threads), stream_, args,
           work);
  };
  const bool aligned = holds_quads(args, args.inputs) && holds_quads(args, gradients) &&
                       holds_quads(args.tape.out_gradient);
  with_score(args.score, [&](auto score) {
    constexpr AttentionScore kScore = decltype(score)::value;
    launch(aligned ? attention_by_target<kScore, true> : attention_by_target<kScore, false>,
           by_target.shape(threads), stream_, args, by_target, work);
    merge(merge_attention_gradients<false>, targets);
    launch(aligned ? attention_by_source<kScore, true> : attention_by_source<kScore, false>,
           by_source.shape(threads), stream_, args, by_source, work);
    merge(merge_attention_gradients<true>, sources);
  });

  const auto add_up = [&](MatrixView<const float> parts, MatrixView<float> total) {
    launch(add_workers, warp_for_each(total.rows * total.cols, threads), stream_, parts, total);
  };
  add_up(work.of_score_weights, as_matrix(gradients.score_weights, 1, width));
  if (edge_workers > 0) {
    check(cudaMemsetAsync(of_weights.data, 0, edge_workers * edge_sums * sizeof(float), stream_),
          "clear work space");
    launch(attention_by_edge, warp_for_each(edge_workers, threads), stream_, args, of_weights);
  }
  add_up(of_weights, gradients.edge_weights);
}

}  // namespace hopvec::kernels

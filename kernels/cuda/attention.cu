// Attention's forward pass: attention_lanes.cuh says how lanes share it. A group keeps a running
// largest score, sum and weighted sum, which it scales once for each batch of entries. A hub's
// chunks leave those three, and a thread for each column merges them in order. Deterministic.
#include "kernels/cuda/attention_lanes.cuh"
#include "kernels/cuda/backend.hpp"

namespace hopvec::kernels {
namespace cuda {
namespace {

template <AttentionScore kScore, bool kAligned>
__global__ void __launch_bounds__(kMostAttentionThreads)
    attention_kernel(const AttentionArgs args, const AttentionGrid grid, const ChunkSums sums) {
  const HeadLane<kScore, kAligned> lane(args, grid);
  const Turn turn = lane.turn(args.matrix.rows, 0);
  const Segment& segment = turn.segment;
  const AttentionResults& results = args.results;
  EdgeRows own;
  if (turn.live) lane.load_target(segment.row, own);

  float largest = kLeastScore;
  float sum = 0;
  float4 weighted = {};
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
    float scores[kAttentionBatch];
    const float before = largest;
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      scores[k] = lane.score(k < count, links[k], rows[k]).value;
      largest = fmaxf(largest, scores[k]);
      if (results.coefficients.data != nullptr && k < count && lane.leads()) {
        results.coefficients.row(links[k].edge)[lane.head] = scores[k];
      }
    }
    const float shrink = __expf(before - largest);
    sum *= shrink;
    weighted = scale_add(shrink, weighted);
#pragma unroll
    for (int k = 0; k < kAttentionBatch; ++k) {
      const float share = __expf(scores[k] - largest);
      sum += share;
      weighted = scale_add(k < count ? share * lane.kept(links[k]) : 0, rows[k].value, weighted);
    }
  }

  if (!turn.live) return;
  if (turn.chunk >= 0) {
    lane.store(sums, 0, turn.chunk, weighted);
    if (lane.leads()) sums.of(turn.chunk, lane.head) = {largest, sum, 0};
    return;
  }
  lane.store(results.out, segment.row, scale_add(inverse_or_zero(sum), weighted));
  if (!lane.leads()) return;
  results.statistics.row(segment.row)[2 * lane.head] = largest;
  results.statistics.row(segment.row)[2 * lane.head + 1] = sum;
}

__global__ void merge_attention(const AttentionArgs args, const ChunkSums sums) {
  const PlannedRows& rows = args.matrix.rows;
  if (grid_thread() >= rows.hub_count * hub_columns(sums)) return;
  merge_forward(args, sums, hub_column(rows, sums, grid_thread()));
}

}  // namespace
}  // namespace cuda

void CudaBackend::attention(const AttentionArgs& args) {
  using namespace cuda;
  const DeviceScope scope(device_);
  const PlannedRows& rows = args.matrix.rows;
  ScratchLayout layout;
  const ChunkSumsLayout chunks(args, rows.chunk_count, false, layout);
  const ChunkSums sums = chunks.in(scratch(layout.bytes()));
  const AttentionGrid grid(args, rows.gpu_segment_count());
  const bool aligned = holds_quads(args, args.inputs) && holds_quads(args.results.out);
  with_score(args.score, [&](auto score) {
    constexpr AttentionScore kScore = decltype(score)::value;
    launch(aligned ? attention_kernel<kScore, true> : attention_kernel<kScore, false>,
           grid.shape(tuning_.attention_threads), stream_, args, grid, sums);
  });
  launch(merge_attention,
         thread_for_each(rows.hub_count * hub_columns(sums), tuning_.dense_threads), stream_, args,
         sums);
}

}  // namespace hopvec::kernels

// The softmax over candidates, in four products on tensor cores. With P the slopes of the logits:
//
//   queries' gradient = P C,   candidates' gradient = P^T Q.
//
// First the queries are a block's own rows. It keeps each one's largest logit so far, and rescales
// the sum of exponentials and the row of P C when that rises, so one pass gives both. A warp for
// each query then joins the parts. Last, the candidates are the own rows, and the logits are
// computed again. Rows wider than 128 columns repeat the logits for each slice of the gradient.
// Parts are added in order, so it is deterministic.
#include "kernels/common/candidates.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/candidate_tile.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

/// Each part's sums for the own rows, one part below the other. A lone part's are the result.
struct PartSums {
  TileGrid grid;
  MatrixView<float> result;
  MatrixView<float> all;
  int slices;  ///< A grid has a row of blocks for each slice of each group.

  [[nodiscard]] __device__ __forceinline__ PartSums group(std::int64_t index) const {
    return {grid, result.row_block(index * result.rows, result.rows),
            all.row_block(index * all.rows, all.rows)};
  }
  [[nodiscard]] __device__ __forceinline__ float* row(std::int64_t part, std::int64_t own) const {
    return all.row(part * result.rows + own);
  }
};

template <typename Tile>
__device__ __forceinline__ void store_sums(const Tile& tile, const typename Tile::Sums& sums,
                                           std::int64_t first_col, const PartSums& to) {
  constexpr int kGroups = sizeof sums[0] / sizeof sums[0][0];
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    if (tile.own_row(r) >= to.result.rows) continue;
    float* row = to.row(to.grid.part(), tile.own_row(r));
#pragma unroll
    for (int i = 0; i < 2 * kGroups; ++i) {
      const std::int64_t col = first_col + Tile::other_row(i / 2, i);
      if (col < to.result.cols) row[col] = sums[r / 2][i / 2][r % 2 * 2 + i % 2];
    }
  }
}

template <int kCols, bool kStrict>
__global__ void __launch_bounds__(kOwnRows)
    softmax_by_query(const SoftmaxArgs all, const PartSums outs, ExpSum* totals) {
  using Tile = CandidateTile<kCols, kStrict>;
  const std::int64_t group = blockIdx.y / outs.slices;
  const SoftmaxArgs args = all.group(group);
  const PartSums out = outs.group(group);
  totals += group * args.inputs.queries.rows * out.grid.parts;
  const Tile tile(args.inputs.queries, out.grid.first_own(), args.inputs.candidates);
  const std::int64_t col = std::int64_t{blockIdx.y % outs.slices} * kCols;
  const std::int64_t last = out.grid.first_other(1);
  typename Tile::Sums sums = {};
  ExpSum seen[4];  // Each lane of a row has its largest, and a share of its sum.
  for (std::int64_t first = out.grid.first_other(); first < last; first += kOtherRows) {
    typename Tile::Scores scores;
    tile.score(first, scores);
    float bias[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const std::int64_t candidate = first + Tile::other_row(i / 2, i);
      bias[i] = candidate < last ? args.bias(candidate) : -INFINITY;
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      float largest = seen[r].largest;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float& score = scores[r / 2][i / 2][r % 2 * 2 + i % 2];
        score = args.scale * score + bias[i];
        largest = std::fmax(largest, score);
      }
      largest = std::fmax(largest, __shfl_xor_sync(kAllLanes, largest, 1));
      largest = std::fmax(largest, __shfl_xor_sync(kAllLanes, largest, 2));
      if (largest > seen[r].largest) {
        const float shrink = __expf(seen[r].largest - largest);
        seen[r] = {largest, seen[r].sum * shrink};
#pragma unroll
        for (int i = 0; i < kCols / 4; ++i) sums[r / 2][i / 2][r % 2 * 2 + i % 2] *= shrink;
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float& score = scores[r / 2][i / 2][r % 2 * 2 + i % 2];
        seen[r].sum += score = __expf(score - largest);
      }
    }
    if (args.differentiates()) tile.add_others(first, col, scores, sums);
  }
  store_sums(tile, sums, col, out);
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const float sum = warp_sum<4>(seen[r].sum);
    if (col > 0 || Tile::lane() % 4 != 0 || tile.own_row(r) >= args.inputs.queries.rows) continue;
    totals[tile.own_row(r) * out.grid.parts + out.grid.part()] = {seen[r].largest, sum};
  }
}

__global__ void settle_queries(const SoftmaxArgs groups, const PartSums of_groups,
                               const ExpSum* totals, QuerySlopes* all_slopes) {
  const SoftmaxArgs args = groups.group(blockIdx.y);
  const PartSums parts = of_groups.group(blockIdx.y);
  const std::int64_t query = grid_thread() / kWarpSize;
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  if (query >= args.inputs.queries.rows) return;
  const std::int64_t place = blockIdx.y * args.inputs.queries.rows + query;
  totals += place * parts.grid.parts;
  ExpSum all;
  for (std::int64_t part = 0; part < parts.grid.parts; ++part) all.add(totals[part]);
  const float* own = args.inputs.queries.row(query);
  const float* answer = args.answer(query);
  const std::int64_t width = args.inputs.queries.cols;
  float loss = 0;
  const QuerySlopes slopes =
      settle_query(args, query, all, answer == nullptr ? 0 : warp_dot(own, answer, width), loss);
  if (lane == 0) all_slopes[place] = slopes;
  if (lane == 0 && args.losses != nullptr) args.losses[query] = loss;
  for (std::int64_t c = lane; args.differentiates() && c < width; c += kWarpSize) {
    float sum = 0;
    for (std::int64_t part = 0; part < parts.grid.parts; ++part) {
      sum += __expf(totals[part].largest - slopes.largest) * parts.row(part, query)[c];
    }
    parts.result.row(query)[c] =
        answer == nullptr ? 0 : slopes.factor * sum + slopes.of_answer * answer[c];
    if (args.gradients.positives.data == nullptr) continue;
    args.gradients.positives.row(query)[c] = slopes.of_answer * own[c];
  }
}

template <int kCols, bool kStrict>
__global__ void __launch_bounds__(kOwnRows)
    softmax_by_candidate(const SoftmaxArgs all, const PartSums outs, const QuerySlopes* slopes) {
  using Tile = CandidateTile<kCols, kStrict>;
  const std::int64_t group = blockIdx.y / outs.slices;
  const SoftmaxArgs args = all.group(group);
  const PartSums out = outs.group(group);
  slopes += group * args.inputs.queries.rows;
  const Tile tile(args.inputs.candidates, out.grid.first_own(), args.inputs.queries);
  const std::int64_t col = std::int64_t{blockIdx.y % outs.slices} * kCols;
  const std::int64_t last = out.grid.first_other(1);
  float bias[4];
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    bias[r] = tile.own_row(r) < out.result.rows ? args.bias(tile.own_row(r)) : -INFINITY;
  }
  typename Tile::Sums sums = {};
  for (std::int64_t first = out.grid.first_other(); first < last; first += kOtherRows) {
    typename Tile::Scores scores;
    tile.score(first, scores);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const std::int64_t query = first + Tile::other_row(i / 2, i);
      const QuerySlopes of = query < last ? slopes[query] : QuerySlopes{FLT_MAX};
      const NodeId target = query < last ? args.target(query) : kNoNode;
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        float& score = scores[r / 2][i / 2][r % 2 * 2 + i % 2];
        // The first pass may have rounded a huge logit a little lower.
        const float gap = args.scale * score + bias[r] - of.largest;
        score =
            of.factor * __expf(gap > 0 ? 0 : gap) + (target == tile.own_row(r) ? of.of_answer : 0);
      }
    }
    tile.add_others(first, col, scores, sums);
  }
  store_sums(tile, sums, col, out);
}

__global__ void add_parts(const PartSums of_groups) {
  const PartSums parts = of_groups.group(blockIdx.y);
  const std::int64_t row = grid_thread() / parts.result.cols;
  const std::int64_t col = grid_thread() % parts.result.cols;
  if (row >= parts.result.rows) return;
  float sum = 0;
  for (std::int64_t part = 0; part < parts.grid.parts; ++part) sum += parts.row(part, row)[col];
  parts.result.row(row)[col] = sum;
}

template <int kCols, bool kStrict>
void run_softmax(const SoftmaxArgs& args, Backend& backend, cudaStream_t stream) {
  constexpr int kThreads = 256;
  const std::int64_t queries = args.inputs.queries.rows;
  const std::int64_t candidates = args.inputs.candidates.rows;
  const std::int64_t width = args.inputs.queries.cols;
  const int slices = args.differentiates() ? static_cast<int>(ceil_div(width, kCols)) : 1;
  PartSums of_queries{
      TileGrid::of(queries, candidates, slices * args.groups), args.gradients.queries, {}, slices};
  PartSums of_candidates{TileGrid::of(candidates, queries, slices * args.groups),
                         args.gradients.candidates,
                         {},
                         slices};
  const auto rows_of = [](const PartSums& sums) {
    return sums.grid.parts > 1 ? sums.grid.parts * sums.result.rows : 0;
  };
  ScratchLayout layout;
  const auto totals = layout.add<ExpSum>(args.groups * queries * of_queries.grid.parts);
  const auto slopes = layout.add<QuerySlopes>(args.groups * queries);
  const auto spare = layout.add<float>(
      args.groups * std::max(rows_of(of_queries), rows_of(of_candidates)) * width);
  std::byte* scratch = backend.scratch(layout.bytes());
  for (PartSums* sums : {&of_queries, &of_candidates}) {
    const MatrixView<float> apart{spare.in(scratch), rows_of(*sums), width, width};
    sums->all = sums->grid.parts > 1 ? apart : sums->result;
  }
  const auto shape = [&](const PartSums& sums) {
    return LaunchShape{sums.grid.blocks, kOwnRows, CandidateTile<kCols, kStrict>::kSharedBytes,
                       slices * args.groups};
  };
  const auto in_groups = [&](LaunchShape one) {
    return LaunchShape{one.blocks, kThreads, 0, args.groups};
  };
  launch(softmax_by_query<kCols, kStrict>, shape(of_queries), stream, args, of_queries,
         totals.in(scratch));
  launch(settle_queries, in_groups(warp_for_each(queries, kThreads)), stream, args, of_queries,
         totals.in(scratch), slopes.in(scratch));
  if (!args.differentiates()) return;
  launch(softmax_by_candidate<kCols, kStrict>, shape(of_candidates), stream, args, of_candidates,
         slopes.in(scratch));
  if (of_candidates.grid.parts == 1) return;
  launch(add_parts, in_groups(thread_for_each(candidates * width, kThreads)), stream,
         of_candidates);
}

}  // namespace
}  // namespace cuda

void CudaBackend::candidate_softmax(const SoftmaxArgs& args) {
  const cuda::DeviceScope scope(device_);
  // Split operands leave registers for only half the columns.
  if (options().precision == Precision::StrictFp32) {
    return cuda::run_softmax<64, true>(args, *this, stream_);
  }
  if (args.inputs.queries.cols <= 64) return cuda::run_softmax<64, false>(args, *this, stream_);
  cuda::run_softmax<128, false>(args, *this, stream_);
}

}  // namespace hopvec::kernels

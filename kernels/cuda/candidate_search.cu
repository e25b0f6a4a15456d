// Top-k and ranks. The queries are a block's own rows, and lane l of a warp looks after its row l.
// Tensor cores score every candidate in TF32, which is within a known share of |q| |c| of the score
// in fp32. Only a candidate that is too close to the query's bar to call, or that may enter its
// top k, is scored again, by the whole warp and in fp32. So the results are exact and
// deterministic.
#include "kernels/common/candidates.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/candidate_tile.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

using SearchTile = CandidateTile<128, false>;
constexpr int kThreads = 256;

struct Search : CandidateSearch {
  TileGrid grid;
  float* candidate_lengths;
  float* query_errors;  ///< For a candidate of length 1.
  bool* sorted;         ///< Of each query's excluded row.

  [[nodiscard]] __device__ __forceinline__ float score(std::int64_t query,
                                                       std::int64_t candidate) const {
    return warp_dot(queries.row(query), candidates.row(candidate), queries.cols);
  }
  [[nodiscard]] __device__ __forceinline__ ExcludedRow left_out(std::int64_t query) const {
    return ExcludedRow::of(excluded, query, sorted[query]);
  }
};

/// At least the row's length, by enough for what a tensor core may flush to zero.
__device__ __forceinline__ float length_bound(MatrixView<const float> rows, std::int64_t row) {
  constexpr float kLeast = 1e-15F;
  return std::sqrt(warp_dot(rows.row(row), rows.row(row), rows.cols)) + kLeast;
}

/// A warp takes a query, or after those a candidate.
__global__ void measure_rows(const Search search) {
  const std::int64_t row = grid_thread() / kWarpSize;
  const int lane = SearchTile::lane();
  if (row >= search.queries.rows) {
    const std::int64_t candidate = row - search.queries.rows;
    if (candidate >= search.candidates.rows) return;
    const float length = length_bound(search.candidates, candidate);
    if (lane == 0) search.candidate_lengths[candidate] = length;
    return;
  }
  // Each factor is rounded by up to 2^-11, and each of the two sums by up to 2^-23 at a step.
  const float share = 0x1.1p-10F + static_cast<float>(search.queries.cols) * 0x1p-21F;
  const float error = share * length_bound(search.queries, row);
  const ExcludedRow left_out = ExcludedRow::of(search.excluded, row, false);
  bool rises = true;
  for (std::int64_t at = lane + 1; at < left_out.size; at += kWarpSize) {
    rises = rises && left_out.ids[at - 1] <= left_out.ids[at];
  }
  rises = __all_sync(kAllLanes, rises) != 0;
  if (lane != 0) return;
  search.query_errors[row] = error;
  search.sorted[row] = rises;
}

/// The whole warp calls visit(query, candidate, score) on each score that may reach the query's
/// bar, in the order of the candidates, and the query's lane takes the result as its bar. With
/// kCounts it skips those that are surely above it, and returns their number to that lane.
template <bool kCounts, typename Visit>
__device__ __forceinline__ std::uint32_t sweep(const Search& search, float bar,
                                               const Visit& visit) {
  const SearchTile tile(search.queries, search.grid.first_own(), search.candidates);
  const int lane = SearchTile::lane();
  const std::int64_t own = search.grid.first_own() + threadIdx.x;
  const std::int64_t last = search.grid.first_other(1);
  const bool is_wanted = own < search.queries.rows && bar == bar;
  float errors[4];
  std::uint32_t above = 0;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    errors[r] = tile.own_row(r) < search.queries.rows ? search.query_errors[tile.own_row(r)] : 0;
  }
  for (std::int64_t first = search.grid.first_other(); first < last; first += kOtherRows) {
    SearchTile::Scores scores;
    tile.score(first, scores);
    float lengths[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      lengths[i] = __ldg(search.candidate_lengths +
                         std::min(first + SearchTile::other_row(i / 2, i), last - 1));
    }
    const auto gather = [&](int r, std::uint32_t bits, std::uint32_t& of_own) {
      bits |= __shfl_xor_sync(kAllLanes, bits, 1);
      bits |= __shfl_xor_sync(kAllLanes, bits, 2);
      bits = __shfl_sync(kAllLanes, bits, lane % 8 * 4);
      if (lane / 8 == r) of_own = bits;
    };
    std::uint32_t open = 0;  // A bit for each candidate.
    std::uint32_t higher = 0;
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const float row_bar = __shfl_sync(kAllLanes, bar, 8 * r + lane / 4);
      std::uint32_t not_lower = 0;
      std::uint32_t surely_higher = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float score = scores[r / 2][i / 2][r % 2 * 2 + i % 2];
        const float error = errors[r] * lengths[i];
        const std::uint32_t bit = 1U << SearchTile::other_row(i / 2, i);
        not_lower |= score + error < row_bar ? 0 : bit;
        surely_higher |= score - error > row_bar ? bit : 0;
      }
      gather(r, not_lower, open);
      if constexpr (kCounts) gather(r, surely_higher, higher);
    }
    const std::uint32_t real =
        kAllLanes >> (kOtherRows - std::min<std::int64_t>(kOtherRows, last - first));
    above += __popc(higher & real);
    open &= is_wanted ? real & ~higher : 0;
    for (unsigned rows = __ballot_sync(kAllLanes, open != 0); rows != 0; rows &= rows - 1) {
      const int row = __ffs(static_cast<int>(rows)) - 1;
      const std::int64_t query = own - lane + row;
      for (unsigned bits = __shfl_sync(kAllLanes, open, row); bits != 0; bits &= bits - 1) {
        const auto candidate = static_cast<NodeId>(first + __ffs(static_cast<int>(bits)) - 1);
        const float next = visit(query, candidate, search.score(query, candidate),
                                 __shfl_sync(kAllLanes, bar, row));
        if (lane == row) bar = next;
      }
    }
  }
  return above;
}

/// k candidates, best first, which a whole warp keeps. Lane l alone touches every 32nd from l on.
struct BestList {
  NodeId* indices;
  float* scores;
  std::int64_t k;

  __device__ __forceinline__ void clear() const {
    for (std::int64_t at = SearchTile::lane(); at < k; at += kWarpSize) {
      indices[at] = kNoNode;
      scores[at] = -INFINITY;
    }
  }

  /// After those that it ties with. Returns the last score.
  [[nodiscard]] __device__ __forceinline__ float insert(NodeId candidate, float score) const {
    const int lane = SearchTile::lane();
    NodeId carried_index = candidate;
    float carried_score = score;
    float kept = 0;
    for (std::int64_t first = 0; first < k; first += kWarpSize) {
      const bool inside = first + lane < k;
      const NodeId held_index = inside ? indices[first + lane] : kNoNode;
      const float held = inside ? scores[first + lane] : -INFINITY;
      const NodeId earlier_index = __shfl_up_sync(kAllLanes, held_index, 1);
      const float earlier = __shfl_up_sync(kAllLanes, held, 1);
      const bool takes_carried = lane == 0 || earlier >= score;
      kept = held;
      if (inside && held < score) {
        indices[first + lane] = takes_carried ? carried_index : earlier_index;
        scores[first + lane] = kept = takes_carried ? carried_score : earlier;
      }
      const NodeId last_index = __shfl_sync(kAllLanes, held_index, kWarpSize - 1);
      const float last = __shfl_sync(kAllLanes, held, kWarpSize - 1);
      if (last < score) {
        carried_index = last_index;
        carried_score = last;
      }
    }
    return __shfl_sync(kAllLanes, kept, static_cast<int>((k - 1) % kWarpSize));
  }
};

/// A row for each query and part.
struct BestLists {
  MatrixView<NodeId> indices;
  MatrixView<float> scores;

  [[nodiscard]] __device__ __forceinline__ BestList operator[](std::int64_t row) const {
    return {indices.row(row), scores.row(row), indices.cols};
  }
};

__global__ void __launch_bounds__(kOwnRows)
    search_top_k(const Search search, const BestLists lists) {
  const auto list_of = [&](std::int64_t query) {
    return lists[query * search.grid.parts + search.grid.part()];
  };
  const std::int64_t first = search.grid.first_own() + threadIdx.x - SearchTile::lane();
  for (std::int64_t query = first; query < std::min(first + kWarpSize, search.queries.rows);
       ++query) {
    list_of(query).clear();
  }
  sweep<false>(search, -INFINITY,
               [&](std::int64_t query, NodeId candidate, float score, float bar) {
                 const bool enters = score > bar && !search.left_out(query).contains(candidate);
                 return enters ? list_of(query).insert(candidate, score) : bar;
               });
}

/// A warp takes a query. Parts come in the order of their candidates, which settles ties.
__global__ void merge_lists(const BestLists parts, std::int64_t count, const BestLists out) {
  const std::int64_t query = grid_thread() / kWarpSize;
  if (query >= out.indices.rows) return;
  const BestList best = out[query];
  best.clear();
  float bar = -INFINITY;
  for (std::int64_t part = 0; part < count; ++part) {
    const BestList list = parts[query * count + part];
    for (std::int64_t at = 0; at < list.k && list.scores[at] > bar; ++at) {
      bar = best.insert(list.indices[at], list.scores[at]);
    }
  }
}

/// A warp takes a query. Its count of half places starts below 0, by those that it leaves out.
__global__ void start_ranks(const Search search, const RankArgs args, float* own_scores,
                            std::uint32_t* halves) {
  const std::int64_t query = grid_thread() / kWarpSize;
  if (query >= search.queries.rows) return;
  const NodeId target = args.targets[query];
  float own = in_range(target, search.candidates.rows) ? search.score(query, target) : NAN;
  if (!score_counts(own)) own = NAN;
  const ExcludedRow left_out = search.left_out(query);
  std::uint32_t sum = 0;
  for (std::uint32_t at = 0; at < left_out.size; ++at) {
    if (!left_out.is_new(at, search.candidates.rows)) continue;
    sum -= half_places(args.ties, search.score(query, left_out.ids[at]), left_out.ids[at], own,
                       target);
  }
  if (SearchTile::lane() != 0) return;
  own_scores[query] = own;
  halves[query] = sum;
}

__global__ void __launch_bounds__(kOwnRows)
    search_ranks(const Search search, const RankArgs args, const float* own_scores,
                 std::uint32_t* halves) {
  const std::int64_t own = search.grid.first_own() + threadIdx.x;
  const bool inside = own < search.queries.rows;
  std::uint32_t close = 0;
  const std::uint32_t above =
      sweep<true>(search, inside ? own_scores[own] : NAN,
                  [&](std::int64_t query, NodeId candidate, float score, float bar) {
                    if (query == own)
                      close += half_places(args.ties, score, candidate, bar, args.targets[own]);
                    return bar;
                  });
  if (inside) atomicAdd(halves + own, close + 2 * above);
}

__global__ void write_ranks(const RankArgs args, const float* own_scores,
                            const std::uint32_t* halves) {
  const std::int64_t query = grid_thread();
  if (query >= args.search.queries.rows) return;
  args.ranks[query] = score_counts(own_scores[query]) ? 1 + halves[query] / 2.0 : NAN;
}

/// Adds its own arrays to those of `layout`, and returns the memory of all.
std::byte* prepare(Search& search, ScratchLayout& layout, Backend& backend, cudaStream_t stream) {
  const auto lengths = layout.add<float>(search.candidates.rows);
  const auto errors = layout.add<float>(search.queries.rows);
  const auto sorted = layout.add<bool>(search.queries.rows);
  std::byte* scratch = backend.scratch(layout.bytes());
  search.candidate_lengths = lengths.in(scratch);
  search.query_errors = errors.in(scratch);
  search.sorted = sorted.in(scratch);
  launch(measure_rows, warp_for_each(search.queries.rows + search.candidates.rows, kThreads),
         stream, search);
  return scratch;
}

LaunchShape shape_of(const Search& search) {
  return {search.grid.blocks, kOwnRows, SearchTile::kSharedBytes};
}

}  // namespace
}  // namespace cuda

void CudaBackend::top_k(const TopKArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t queries = args.indices.rows;
  const std::int64_t k = args.indices.cols;
  cuda::Search search{args.search, cuda::TileGrid::of(queries, args.search.candidates.rows)};
  // Each part fills a list of its own before it can pass over anything.
  const std::int64_t parts =
      std::clamp<std::int64_t>(search.grid.others / (8 * k), 1, search.grid.parts);
  search.grid = {search.grid.others, parts, search.grid.blocks / search.grid.parts * parts};
  const std::int64_t rows = parts > 1 ? queries * parts : 0;
  ScratchLayout layout;
  const auto indices = layout.add<NodeId>(rows * k);
  const auto scores = layout.add<float>(rows * k);
  std::byte* memory = cuda::prepare(search, layout, *this, stream_);
  const cuda::BestLists result{args.indices, args.scores};
  const cuda::BestLists of_parts{{indices.in(memory), rows, k, k}, {scores.in(memory), rows, k, k}};
  cuda::launch(cuda::search_top_k, cuda::shape_of(search), stream_, search,
               parts > 1 ? of_parts : result);
  if (parts == 1) return;
  cuda::launch(cuda::merge_lists, cuda::warp_for_each(queries, cuda::kThreads), stream_, of_parts,
               parts, result);
}

void CudaBackend::rank_targets(const RankArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t queries = args.search.queries.rows;
  cuda::Search search{args.search, cuda::TileGrid::of(queries, args.search.candidates.rows)};
  ScratchLayout layout;
  const auto own = layout.add<float>(queries);
  const auto halves = layout.add<std::uint32_t>(queries);
  std::byte* memory = cuda::prepare(search, layout, *this, stream_);
  cuda::launch(cuda::start_ranks, cuda::warp_for_each(queries, cuda::kThreads), stream_, search,
               args, own.in(memory), halves.in(memory));
  cuda::launch(cuda::search_ranks, cuda::shape_of(search), stream_, search, args, own.in(memory),
               halves.in(memory));
  cuda::launch(cuda::write_ranks, cuda::thread_for_each(queries, cuda::kThreads), stream_, args,
               own.in(memory), halves.in(memory));
}

}  // namespace hopvec::kernels

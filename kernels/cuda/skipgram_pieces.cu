// Skip-gram on tensor cores. Block b of B packs walks b, b + B, ... into pieces of 80 positions,
// and trains one piece after another; skipgram_block.cuh has the products. Short walks share a
// piece. A walk that is cut goes on in the next piece, which repeats one window of it.
//
// The node count bounds B, and a census of the walks caps the rate of the hubs that many blocks
// hold at once. Steps land in no fixed order, so the result is not deterministic.
#include <algorithm>

#include "kernels/cuda/ordered_add.cuh"
#include "kernels/cuda/skipgram_block.cuh"
#include "kernels/cuda/skipgram_pieces.hpp"

namespace hopvec::kernels::cuda {
namespace {

/// As many as fit the registers without spilling.
constexpr int kBlocksPerMultiprocessor = 2;
/// What the system takes of a multiprocessor's shared memory for each block.
constexpr std::size_t kReservedBytes = 1 << 10;
constexpr int kCensusThreads = 256;
/// A thread describes one row of the context table, and with it that position's embedding.
constexpr int kDescribedRows = kPiecePositions + kPassNegatives;

static_assert(kPieceWalks == kWarpSize && kDescribedRows <= kPieceThreads);

/// What the blocks of one call share.
struct Crew {
  int negatives;         ///< That a piece draws.
  float negative_share;  ///< Of a position's pairs, which each draw weighs.
  PieceCap cap;
  int* lengths = nullptr;  ///< Of each walk, or 0 if it has no pair.
  Sightings* sightings = nullptr;
  Counter* all_visits = nullptr;
  float* zeros = nullptr;    ///< A row for each block, which spares its reads a test.
  double* totals = nullptr;  ///< Each warp's loss, and then each warp's pairs.
};

/// A warp measures one walk, and counts it if it is one of the census's.
__global__ void skipgram_piece_census(SkipGramArgs args, Crew crew, const Counter* paired_walks,
                                      int wanted) {
  const std::int64_t walk = grid_thread() / kWarpSize;
  if (walk >= args.walks.rows) return;
  const int lane = threadIdx.x % kWarpSize;
  const int length = warp_walk_length(args, walk);
  if (lane == 0) crew.lengths[walk] = length < 2 ? 0 : length;
  if (length < 2 || walk % census_stride(*paired_walks, wanted) != 0) return;
  for (int i = lane; i < length; i += kWarpSize) {
    atomicAdd(&crew.sightings[args.walks.row(walk)[i]].visits, 1U);
    if (crew.negatives > 0) atomicAdd(&crew.sightings[census_draw(args, walk, i)].draws, 1U);
  }
  if (lane == 0) atomicAdd(crew.all_visits, static_cast<Counter>(length));
}

/// Where a block's next piece begins.
struct Cursor {
  std::int64_t walk;
  int start;
};

/// What thread p knows of position p. Those past the piece's end have only its first walk's rate.
struct Position {
  NodeId node = kNoNode;
  float rate = 0;
  Partners partners;
};

/// Packs the piece at `cursor`, and moves it on. Each warp works it out for itself, with a lane for
/// each of the block's next walks. Returns whether the piece has a position.
__device__ __forceinline__ bool pack_piece(const SkipGramArgs& args, const int* lengths,
                                           Cursor& cursor, Position& own) {
  const int lane = threadIdx.x % kWarpSize;
  const int window = args.options.window;
  const Cursor first = cursor;
  const auto walk_of = [&](int part) { return first.walk + std::int64_t{part} * gridDim.x; };
  const int length = (walk_of(lane) < args.walks.rows ? __ldg(lengths + walk_of(lane)) : 0) -
                     (lane == 0 ? first.start : 0);
  int end = length;
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int earlier = __shfl_up_sync(kAllLanes, end, distance);
    if (lane >= distance) end += earlier;
  }
  const int whole = __popc(__ballot_sync(kAllLanes, end <= kPiecePositions));
  const int taken = __reduce_max_sync(kAllLanes, lane < whole ? end : 0);
  const int room = kPiecePositions - taken;
  const bool cuts = whole < kPieceWalks && is_worth_cutting(room, window);
  const int filled = cuts ? kPiecePositions : taken;
  cursor = {walk_of(whole), cuts ? (whole == 0 ? first.start : 0) + room - window : 0};

  const int position = threadIdx.x;
  int part = 0;
#pragma unroll
  for (int stride = kPieceWalks / 2; stride > 0; stride /= 2) {
    if (__shfl_sync(kAllLanes, end, part + stride - 1) <= position) part += stride;
  }
  const int begin = __shfl_sync(kAllLanes, end - length, part);
  end = min(__shfl_sync(kAllLanes, end, part), filled);
  own.rate = walk_rate(args, position < filled ? walk_of(part) : first.walk);
  if (position < filled) {
    const int start = part == 0 ? first.start : 0;
    own.node = args.walks.row(walk_of(part))[start + position - begin];
    own.partners = partners_of(position, begin, end, start > 0, window);
  }
  return filled > 0;
}

/// The total weight of a position's pairs.
__device__ __forceinline__ float pairs_of(int window, int position, const Partners& partners) {
  const float after = side_weight(window, partners.last - position);
  return partners.first <= position ? after + side_weight(window, position - partners.first)
                                    : after - side_weight(window, partners.first - 1 - position);
}

template <int kCount>
__device__ __forceinline__ int count_copies(const NodeId* nodes, NodeId node) {
  int4 copies = {};  // Four sums, so that no add waits for the one before.
#pragma unroll 4
  for (int i = 0; i < kCount; i += 4) {
    const int4 four = *reinterpret_cast<const int4*>(nodes + i);
    copies = {copies.x + (four.x == node), copies.y + (four.y == node), copies.z + (four.z == node),
              copies.w + (four.w == node)};
  }
  return copies.x + copies.y + copies.z + copies.w;
}

template <int kWidth, bool kAligned>
__global__ void __launch_bounds__(kPieceThreads, kBlocksPerMultiprocessor)
    skipgram_pieces(SkipGramArgs args, Crew crew) {
  auto& space = *shared_memory<PieceSpace<kWidth>>();
  const BlockPass<kWidth, kAligned> pass(args, space);
  const int thread = threadIdx.x;
  const bool is_position = thread < kPiecePositions;
  const float per_visit = __fdividef(1, fmaxf(1, static_cast<float>(*crew.all_visits)));
  space.loss[thread] = space.pairs[thread] = 0;
  for (Cursor cursor{blockIdx.x, 0}; cursor.walk < args.walks.rows;) {
    const Cursor piece = cursor;
    Position own;
    if (!pack_piece(args, crew.lengths, cursor, own)) continue;
    const float pairs = own.node < 0 ? 0 : pairs_of(args.options.window, thread, own.partners);
    space.pairs[thread] += pairs;

    // Later passes keep the embeddings that the first one read, and train only negatives.
    int drawn = 0;
    do {
      const bool is_first = drawn == 0;
      const int draws = min(crew.negatives - drawn, kPassNegatives);
      NodeId node = own.node;
      if (in_range(thread - kPiecePositions, draws)) {
        node = piece_negative(args, piece.walk, piece.start, drawn + thread - kPiecePositions);
      }
      const float rate = node < 0 ? 0 : own.rate;
      float* const zeros = crew.zeros + blockIdx.x * kWidth;
      const Sightings seen = node < 0 ? Sightings{} : crew.sightings[node];
      __syncthreads();
      if (thread < kDescribedRows) {
        space.nodes[thread] = node;
        space.homes[kFirstContext + thread] = node < 0 ? zeros : args.contexts.row(node);
      }
      if (is_position) {
        space.homes[thread] = node < 0 ? zeros : args.embeddings.row(node);
        space.terms[thread] = {is_first ? own.partners : Partners{}, pairs * crew.negative_share};
      }
      __syncthreads();

      pass.read_rows(is_first ? 0 : kFirstNegative);
      if (thread < kDescribedRows) {
        const int copies = count_copies<kPiecePositions>(space.nodes, node);
        const int repeats = count_copies<kPassNegatives>(space.nodes + kPiecePositions, node);
        const float visits = per_visit * static_cast<float>(seen.visits);
        const float share = fmaxf(visits, per_visit * static_cast<float>(seen.draws));
        space.rates[kFirstContext + thread] = crew.cap.of_context(rate, copies, repeats, share);
        if (is_position) space.rates[thread] = crew.cap.of_embedding(rate, copies, visits);
      }
      __syncthreads();

      space.loss[thread] += pass.step_embeddings(draws);
      __syncthreads();
      if (is_first) pass.step_contexts();
      pass.step_negatives(draws);
      drawn += kPassNegatives;
    } while (drawn < crew.negatives);
  }
  if (args.totals == nullptr) return;
  const std::int64_t warp = grid_thread() / kWarpSize;
  const double loss = warp_sum(space.loss[thread]);
  const double pairs = warp_sum(space.pairs[thread]);
  if (thread % kWarpSize != 0) return;
  crew.totals[warp] = loss;
  crew.totals[gridDim.x * kPieceWarps + warp] = pairs;
}

struct Instance {
  void (*kernel)(SkipGramArgs, Crew);
  std::size_t shared_bytes;
};

template <int kWidth>
Instance instance_of(bool aligned) {
  return {aligned ? skipgram_pieces<kWidth, true> : skipgram_pieces<kWidth, false>,
          sizeof(PieceSpace<kWidth>)};
}

Instance instance_for(std::int64_t width, bool aligned) {
  if (width <= 64) return instance_of<64>(aligned);
  return width <= 128 ? instance_of<128>(aligned) : instance_of<kWidestPieceRow>(aligned);
}

/// Every block must start at once, since each runs through the whole fall of the rate.
int resident_blocks(const Instance& instance, const DeviceLimits& limits) {
  const auto fitting = static_cast<int>((limits.shared_bytes_per_block + kReservedBytes) /
                                        (instance.shared_bytes + kReservedBytes));
  return limits.multiprocessors * std::min(fitting, kBlocksPerMultiprocessor);
}

}  // namespace

bool pieces_fit(const SkipGramArgs& args, const DeviceLimits& limits) {
  return args.embeddings.cols <= kWidestPieceRow && args.options.window <= kWidestPieceWindow &&
         resident_blocks(instance_for(args.embeddings.cols, true), limits) > 0;
}

void train_pieces(const SkipGramArgs& args, bool aligned, Backend& backend,
                  const DeviceLimits& limits, cudaStream_t stream) {
  const Instance instance = instance_for(args.embeddings.cols, aligned);
  const int blocks = pieces_side_by_side(args, resident_blocks(instance, limits));
  const int warps = blocks * kPieceWarps;

  ScratchLayout layout;
  const auto lengths = layout.add<int>(args.walks.rows);
  const auto totals = layout.add<double>(2 * warps);
  const auto sightings = layout.add<Sightings>(args.embeddings.rows);
  const auto all_visits = layout.add<Counter>(1);
  const auto paired_walks = layout.add<Counter>(1);
  const auto zeros = layout.add<float>(std::int64_t{blocks} * kWidestPieceRow);
  std::byte* scratch = backend.scratch(layout.bytes());
  const Crew crew{piece_negatives(args.options),
                  negative_share(args.options),
                  PieceCap(args, blocks),
                  lengths.in(scratch),
                  sightings.in(scratch),
                  all_visits.in(scratch),
                  zeros.in(scratch),
                  totals.in(scratch)};
  check(cudaMemsetAsync(crew.sightings, 0, layout.bytes() - sightings.offset, stream),
        "clear the census");
  count_paired_walks(args, paired_walks.in(scratch), stream);
  launch(skipgram_piece_census, warp_for_each(args.walks.rows, kCensusThreads), stream, args, crew,
         paired_walks.in(scratch), piece_census_walks(blocks));
  launch(instance.kernel, {blocks, kPieceThreads, instance.shared_bytes}, stream, args, crew);
  if (args.totals == nullptr) return;
  add_in_order(crew.totals, warps, args.totals, stream);
  add_in_order(crew.totals + warps, warps, args.totals + 1, stream);
}

}  // namespace hopvec::kernels::cuda

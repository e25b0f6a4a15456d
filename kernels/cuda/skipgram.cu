// Skip-gram in fp32, for buckets and for the walks that skipgram_pieces.cu does not serve. It
// shares the tiles among warps; skipgram_tile.cuh trains one. The node count bounds how many warps
// there are, and a census of the walks caps the rate of the hubs that many hold at once.
//
// In the fast mode a warp claims a walk, trains its tiles in turn, and adds their steps to the
// tables with atomics, so that none is lost. The deterministic mode goes in rounds of one tile from
// each of a fixed number of walks: warps store their steps, and ordered_add.cuh adds them.
#include <algorithm>
#include <type_traits>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/ordered_add.cuh"
#include "kernels/cuda/skipgram_pieces.hpp"
#include "kernels/cuda/skipgram_tile.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kMostThreads = 128;
/// As many as fit a multiprocessor's registers without spilling.
constexpr int kWarpsPerMultiprocessor = 12;
constexpr int kBlocksPerMultiprocessor = kWarpsPerMultiprocessor * kWarpSize / kMostThreads;
template <typename Args>
constexpr int kLockFreeBlocks = kBlocksPerMultiprocessor;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
/// A bucket takes a few more there. Warps claim their work, so those that must wait do no harm.
template <>
constexpr int kLockFreeBlocks<BucketArgs> = kBlocksPerMultiprocessor - 1;
#endif
/// The same on every device, because the results depend on it.
constexpr int kRoundWalks = 2048;
/// Fewer walks go side by side if their work space would pass this.
constexpr std::int64_t kMostSpaceBytes = std::int64_t{256} << 20;

__device__ __forceinline__ int grid_warp() {
  return static_cast<int>(grid_thread() / kWarpSize);
}

/// What the warps of one call share. The arrays start as zeros.
struct Crew {
  int warps = 0;
  int targets = 0;  ///< That a TileSpace has room for.
  std::int64_t space_bytes = 0;
  std::byte* spaces = nullptr;  ///< Null if they are in shared memory.
  std::uint32_t* visits = nullptr;
  Counter* all_visits = nullptr;
  Counter* claimed_walks = nullptr;
  Counter* paired_walks = nullptr;
  double* totals = nullptr;  ///< Each warp's loss, and then each warp's pairs.
  int* lengths = nullptr;

  [[nodiscard]] __device__ __forceinline__ TileSpace space() const {
    return {spaces == nullptr ? shared_memory<std::byte>() + threadIdx.x / kWarpSize * space_bytes
                              : spaces + grid_warp() * space_bytes,
            targets};
  }
  [[nodiscard]] __device__ __forceinline__ TileCaps caps(const SkipGramArgs& args) const {
    const RateCap cap = rate_cap(position_weight(args), warps, visits, *all_visits);
    return {cap, cap};
  }
  [[nodiscard]] __device__ __forceinline__ TileCaps caps(const BucketArgs& args) const {
    return tile_caps(args, warps);
  }

  /// Of a tile that has positions. The whole warp calls it, like the next.
  template <typename Args>
  __device__ __forceinline__ TileTerms<Args> list(const Args& args, const Tile& tile) const {
    __syncwarp();  // The tile before has done with the space.
    return {args, tile, space()};
  }
  template <bool kAligned, typename Args, typename Steps>
  __device__ __forceinline__ void train(const Args& args, const TileTerms<Args>& terms,
                                        const Steps& steps) const {
    if (terms.tile.targets == 0) return;
    const int lane = threadIdx.x % kWarpSize;
    const float loss =
        WarpTile<kAligned, Args, Steps>(args, terms, space(), caps(args), steps).train();
    if (args.totals == nullptr) return;
    const float sums[] = {warp_sum(loss), warp_sum(terms.pairs())};
    // No other thread adds here, but an atomic is not waited for.
    double* total = totals + lane % 2 * warps + grid_warp();
    if (lane < 2) atomicAdd(total, double{lane == 0 ? sums[0] : sums[1]});
  }
};

__global__ void skipgram_count_paired(SkipGramArgs args, Counter* count) {
  const std::int64_t walk = grid_thread();
  const int paired = __syncthreads_count(walk < args.walks.rows && has_pair(args, walk));
  if (threadIdx.x == 0) atomicAdd(count, static_cast<Counter>(paired));
}

/// A warp counts one of the census's walks at a time.
__global__ void skipgram_census(SkipGramArgs args, Crew crew) {
  const std::int64_t stride = census_stride(*crew.paired_walks, tile_census_walks(crew.warps));
  const std::int64_t warps = gridDim.x * (kMostThreads / kWarpSize);
  const int lane = threadIdx.x % kWarpSize;
  for (std::int64_t walk = grid_warp() * stride; walk < args.walks.rows; walk += warps * stride) {
    const int length = warp_walk_length(args, walk);
    if (length < 2) continue;
    for (int i = lane; i < length; i += kWarpSize) {
      atomicAdd(crew.visits + args.walks.row(walk)[i], 1U);
    }
    if (lane == 0) atomicAdd(crew.all_visits, static_cast<Counter>(length));
  }
}

template <typename Args>
struct AtomicSteps {
  const Args& args;

  template <typename Columns>
  __device__ __forceinline__ void add_to_embedding(int, NodeId node, const Columns& quad,
                                                   float4 step) const {
    quad.atomic_add(args.embeddings.row(node), step);
  }
  template <typename Columns>
  __device__ __forceinline__ void add_to_context(int, NodeId node, const Columns& quad,
                                                 float4 step) const {
    quad.atomic_add(args.contexts.row(node), step);
  }
};

template <bool kAligned, typename Args>
__global__ void __launch_bounds__(kMostThreads, kLockFreeBlocks<Args>)
    skipgram_lock_free(Args args, Crew crew) {
  if (grid_warp() >= crew.warps) return;
  while (true) {
    const Counter claimed =
        threadIdx.x % kWarpSize == 0 ? atomicAdd(crew.claimed_walks, Counter{1}) : 0;
    const auto walk = static_cast<std::int64_t>(__shfl_sync(kAllLanes, claimed, 0));
    if (walk >= walk_count(args)) break;
    for (Tile tile = tile_at(args, walk, warp_walk_length(args, walk), 0); tile.positions > 0;) {
      const TileTerms<Args> terms = crew.list(args, tile);
      crew.train<kAligned>(args, terms, AtomicSteps<Args>{args});
      tile = tile_after(args, terms.tile);
    }
  }
}

/// A row for each entry. A tile's entries are its positions and then its targets.
struct StoredSteps {
  MatrixView<float> rows;

  template <typename Columns>
  __device__ __forceinline__ void add_to_embedding(int position, NodeId, const Columns& quad,
                                                   float4 step) const {
    quad.store(rows.row(position), step);
  }
  template <typename Columns>
  __device__ __forceinline__ void add_to_context(int target, NodeId, const Columns& quad,
                                                 float4 step) const {
    quad.store(rows.row(kTilePositions + target), step);
  }
  template <typename Columns>
  __device__ __forceinline__ float4 operator()(std::uint32_t entry, const Columns& quad) const {
    return quad.load(rows.row(entry));
  }
};

/// Warp i measures the tile at `start` of walk `first_walk` + i.
template <bool kAligned, typename Args>
__global__ void __launch_bounds__(kMostThreads, kBlocksPerMultiprocessor)
    skipgram_round(Args args, Crew crew, std::int64_t first_walk, int start, RowEntries entries,
                   StoredSteps all_steps) {
  const std::int64_t warp = grid_warp();
  const std::int64_t walk = first_walk + warp;
  if (warp >= crew.warps || walk >= walk_count(args)) return;
  const int lane = threadIdx.x % kWarpSize;
  const int length = start == 0 ? warp_walk_length(args, walk) : crew.lengths[warp];
  if (start == 0 && lane == 0) crew.lengths[warp] = length;
  Tile tile = tile_at(args, walk, length, start);
  const int per_tile = kTilePositions + crew.targets;
  NodeId centre = kNoNode;
  if (tile.positions > 0) {
    const TileTerms<Args> terms = crew.list(args, tile);
    crew.train<kAligned>(args, terms,
                         StoredSteps{all_steps.rows.row_block(warp * per_tile, per_tile)});
    tile = terms.tile;
    centre = terms.centre();
  }
  for (int i = lane; i < per_tile; i += kWarpSize) {
    std::int64_t row = entries.no_row();
    if (i < tile.positions && tile.targets > 0) row = centre;
    if (in_range(i - kTilePositions, tile.targets)) {
      row = entries.first.rows + crew.space().nodes[i - kTilePositions];
    }
    entries.list(warp * per_tile + i, row);
  }
}

/// One call's launches.
template <bool kAligned, typename Args>
class Launcher {
 public:
  Launcher(const Args& args, Backend& backend, int warps_per_block, cudaStream_t stream)
      : args_(args), backend_(backend), warps_per_block_(warps_per_block), stream_(stream) {
    crew_.targets = static_cast<int>(round_up(most_tile_targets(args), kTargetGroup));
    crew_.space_bytes = std::int64_t{crew_.targets} * TileSpace::kBytesPerTarget<Args>;
  }

  void run(int multiprocessors) {
    const std::int64_t per_tile = kTilePositions + crew_.targets;
    const bool deterministic = backend_.options().deterministic;
    const std::int64_t step_bytes = per_tile * args_.embeddings.cols * sizeof(float);
    const std::int64_t fitting =
        kMostSpaceBytes / (crew_.space_bytes + (deterministic ? step_bytes : 0));
    const int most = deterministic ? kRoundWalks : multiprocessors * kWarpsPerMultiprocessor;
    crew_.warps = walks_side_by_side(
        args_, static_cast<int>(std::clamp<std::int64_t>(fitting, 1, most)), deterministic);
    // A lone warp's atomics come in one order.
    if (deterministic && crew_.warps > 1) {
      run_rounds(per_tile);
    } else {
      prepare({});
      launch(skipgram_lock_free<kAligned, Args>, shape(), stream_, args_, crew_);
    }
    if (args_.totals == nullptr) return;
    add_in_order(crew_.totals, crew_.warps, args_.totals, stream_);
    add_in_order(crew_.totals + crew_.warps, crew_.warps, args_.totals + 1, stream_);
  }

 private:
  /// A bucket brings its own.
  static constexpr bool kTakesCensus = std::is_same_v<Args, SkipGramArgs>;

  [[nodiscard]] bool spaces_are_shared() const { return crew_.space_bytes <= 8 << 10; }

  [[nodiscard]] LaunchShape shape() const {
    const std::size_t shared = spaces_are_shared() ? warps_per_block_ * crew_.space_bytes : 0;
    return {ceil_div(crew_.warps, warps_per_block_), warps_per_block_ * kWarpSize, shared};
  }

  /// Adds the crew's arrays to `layout`, takes the census, and returns the scratch.
  std::byte* prepare(ScratchLayout layout) {
    const auto spaces =
        layout.add<std::byte>(spaces_are_shared() ? 0 : crew_.warps * crew_.space_bytes);
    const auto visits = layout.add<std::uint32_t>(kTakesCensus ? args_.embeddings.rows : 0);
    const auto counters = layout.add<Counter>(3);
    const auto totals = layout.add<double>(2 * crew_.warps);
    const auto lengths = layout.add<int>(crew_.warps);
    std::byte* scratch = backend_.scratch(layout.bytes());
    crew_.spaces = spaces_are_shared() ? nullptr : spaces.in(scratch);
    crew_.visits = visits.in(scratch);
    crew_.all_visits = counters.in(scratch);
    crew_.claimed_walks = crew_.all_visits + 1;
    crew_.paired_walks = crew_.all_visits + 2;
    crew_.totals = totals.in(scratch);
    crew_.lengths = lengths.in(scratch);
    check(cudaMemsetAsync(crew_.visits, 0, layout.bytes() - visits.offset, stream_),
          "clear the census");
    if constexpr (kTakesCensus) {
      count_paired_walks(args_, crew_.paired_walks, stream_);
      const auto warps = std::min<std::int64_t>(args_.walks.rows, tile_census_walks(crew_.warps));
      launch(skipgram_census, warp_for_each(warps, kMostThreads), stream_, args_, crew_);
    }
    return scratch;
  }

  void run_rounds(std::int64_t per_tile) {
    const std::int64_t width = args_.embeddings.cols;
    const std::int64_t most_entries = crew_.warps * per_tile;
    ScratchLayout layout;
    const OrderedAdd adder({args_.embeddings, args_.contexts, width}, most_entries, layout);
    const auto rows = layout.add<float>(most_entries * width);
    std::byte* scratch = prepare(layout);
    const StoredSteps steps{{rows.in(scratch), most_entries, width, width}};
    for (std::int64_t first = 0; first < walk_count(args_); first += crew_.warps) {
      const std::int64_t entries = std::min(most_entries, (walk_count(args_) - first) * per_tile);
      for (int start = 0; start < longest_walk(args_); start += kTilePositions) {
        launch(skipgram_round<kAligned, Args>, shape(), stream_, args_, crew_, first, start,
               adder.entries(scratch), steps);
        adder.template add<kAligned>(scratch, entries, steps, stream_);
      }
    }
  }

  const Args& args_;
  Backend& backend_;
  int warps_per_block_;
  cudaStream_t stream_;
  Crew crew_;
};

/// Whether rows are whole 16-byte vectors, which can be added to as such.
bool is_aligned(const auto& args, const Backend& backend) {
  const ContextOptions& options = backend.options();
  return (options.deterministic || has_vector_atomics(options.device.index)) &&
         has_whole_vectors(args.embeddings) && has_whole_vectors(args.contexts);
}

template <typename Args>
void train_tiles(const Args& args, Backend& backend, int warps_per_block,
                 const DeviceLimits& limits, cudaStream_t stream) {
  if (is_aligned(args, backend)) {
    Launcher<true, Args>(args, backend, warps_per_block, stream).run(limits.multiprocessors);
  } else {
    Launcher<false, Args>(args, backend, warps_per_block, stream).run(limits.multiprocessors);
  }
}

}  // namespace

void count_paired_walks(const SkipGramArgs& args, Counter* count, cudaStream_t stream) {
  launch(skipgram_count_paired, thread_for_each(args.walks.rows, kMostThreads), stream, args,
         count);
}

}  // namespace cuda

void CudaBackend::skipgram(const SkipGramArgs& args) {
  const cuda::DeviceScope scope(device_);
  if (!options().deterministic && options().precision != Precision::StrictFp32 &&
      cuda::pieces_fit(args, limits_)) {
    return cuda::train_pieces(args, cuda::is_aligned(args, *this), *this, limits_, stream_);
  }
  cuda::train_tiles(args, *this, tuning_.skipgram_warps_per_block, limits_, stream_);
}

void CudaBackend::skipgram_bucket(const BucketArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::train_tiles(args, *this, tuning_.skipgram_warps_per_block, limits_, stream_);
}

}  // namespace hopvec::kernels

// Random walks: walks[i][c] is node c of walk first_walk + i, for walks x length nodes.
//
// A step is a chain of dependent reads from random places, so latency binds, and only many chains
// in flight hide it: one thread makes one walk. A thread's own nodes lie a row apart from its
// neighbour's, so a warp stages kStagedColumns of its 32 walks in shared memory and stores them in
// whole sectors. Within a stage lanes do not wait for each other between steps, which evens out the
// luck of node2vec's trials. Warps never wait for each other. Deterministic, and the same on every
// back end.
#include "kernels/common/biased_walk.hpp"
#include "kernels/common/walk.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kMostThreads = 256;

/// Odd, so that lanes at the same column write to different banks.
HOPVEC_HOST_DEVICE constexpr int stage_pitch(int columns) {
  return columns + 1;
}

/// Copies a warp's stage to the columns from `first` on of the rows from `first_row` on.
template <int kStagedColumns>
__device__ __forceinline__ void store_stage(const MatrixView<NodeId>& walks, const NodeId* stage,
                                            std::int64_t first_row, std::uint32_t first, int lane) {
  constexpr int kRowsAtOnce = kWarpSize / kStagedColumns;
  const int column = lane % kStagedColumns;
  if (first + column >= walks.cols) return;
  const std::int64_t rows_left = walks.rows - first_row;
  const int rows = rows_left < kWarpSize ? static_cast<int>(rows_left) : kWarpSize;
#pragma unroll 4
  for (int row = lane / kStagedColumns; row < rows; row += kRowsAtOnce) {
    // The walks are not read again here, and should not push the graph out of L2.
    __stcs(walks.row(first_row + row) + first + column,
           stage[row * stage_pitch(kStagedColumns) + column]);
  }
}

template <typename Walker, int kStagedColumns>
__global__ void __launch_bounds__(kMostThreads) walk_kernel(const WalkArgs args) {
  constexpr int kPitch = stage_pitch(kStagedColumns);
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  NodeId* own = shared_memory<NodeId>() + threadIdx.x * kPitch;
  const std::int64_t walk = grid_thread();
  const auto length = static_cast<std::uint32_t>(args.walks.cols);
  Walker walker(walk < args.walks.rows ? start_row(args, walk) : WalkRow{});
  for (std::uint32_t first = 0; first < length; first += kStagedColumns) {
    const std::uint32_t last = length - first < kStagedColumns ? length : first + kStagedColumns;
    walk_columns(args, walk, walker, first, last, own);
    __syncwarp();
    store_stage<kStagedColumns>(args.walks, own - lane * kPitch, walk - lane, first, lane);
    __syncwarp();
  }
}

template <int kStagedColumns>
void launch_walks(const WalkArgs& args, int threads, cudaStream_t stream) {
  launch(args.graph.second_order ? walk_kernel<BiasedWalker, kStagedColumns>
                                 : walk_kernel<PlainWalker, kStagedColumns>,
         {ceil_div(args.walks.rows, threads), threads,
          sizeof(NodeId) * threads * stage_pitch(kStagedColumns)},
         stream, args);
}

/// One thread writes one pair, so that stores coalesce; neighbours read the same few nodes.
__global__ void window_pairs_kernel(const WindowPairsArgs args) {
  const std::int64_t slots = std::int64_t{2} * args.window;
  const std::int64_t position = grid_thread() / slots;
  const std::int64_t walk = position / args.walks.cols;
  if (walk >= args.walks.rows) return;
  write_window_pair(args, walk, position - walk * args.walks.cols,
                    grid_thread() - position * slots);
}

}  // namespace
}  // namespace cuda

void CudaBackend::random_walks(const WalkArgs& args) {
  const cuda::DeviceScope scope(device_);
  const auto launch_walks =
      tuning_.walk_staged_columns == 32 ? cuda::launch_walks<32> : cuda::launch_walks<16>;
  launch_walks(args, tuning_.walk_threads, stream_);
}

void CudaBackend::window_pairs(const WindowPairsArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t pairs = args.walks.rows * args.walks.cols * 2 * args.window;
  cuda::launch(cuda::window_pairs_kernel,
               {ceil_div(pairs, tuning_.dense_threads), tuning_.dense_threads}, stream_, args);
}

}  // namespace hopvec::kernels

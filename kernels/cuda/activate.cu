// A layer's epilogue and its gradient. Forward, a warp takes a row, because normalising needs all
// of it. Backward, a block takes a chunk of rows and a strip of columns, so that it can keep the
// strip's share of the bias gradient in registers. Deterministic: shares are added in chunk order.
// An activation's change takes a thread for each element, and the longest row kLengthLanes a row.
#include <algorithm>

#include "kernels/common/activate.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kColumnsPerLane = 4;
constexpr int kStripColumns = kColumnsPerLane * kWarpSize;
constexpr int kBackwardWarps = 8;
constexpr int kBackwardThreads = kBackwardWarps * kWarpSize;
constexpr std::int64_t kLeastChunkRows = 32;
constexpr std::int64_t kMostChunks = 1024;
constexpr int kLengthLanes = 8;

__global__ void activate_rows(const ActivateArgs args) {
  const std::int64_t row = grid_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (row >= args.z.rows) return;
  float* z = args.z.row(row);
  const auto result = [&](std::int64_t c) {
    return activated(args.epilogue.activation, z[c] + (args.bias == nullptr ? 0 : args.bias[c]));
  };
  float norm = 1;
  if (args.epilogue.normalize) {
    float squares = 0;
    for (std::int64_t c = lane; c < args.z.cols; c += kWarpSize) squares += result(c) * result(c);
    norm = sqrtf(warp_sum(squares));
    if (norm < kLeastNorm) norm = kLeastNorm;
  }
  const float scale = 1 / norm;
  for (std::int64_t c = lane; c < args.z.cols; c += kWarpSize) z[c] = result(c) * scale;
  if (args.norms != nullptr && lane == 0) args.norms[row] = norm;
}

__global__ void project_on_rows(const ActivateBackwardArgs args, float* along_y) {
  const std::int64_t row = grid_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (row >= args.y.rows) return;
  float sum = 0;
  for (std::int64_t c = lane; c < args.y.cols; c += kWarpSize) {
    sum += args.y.row(row)[c] * args.y_gradient.row(row)[c];
  }
  sum = warp_sum(sum);
  if (lane == 0) along_y[row] = sum;
}

__global__ void backward_strips(const ActivateBackwardArgs args, const float* along_y,
                                std::int64_t chunk_rows, MatrixView<float> shares) {
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const std::int64_t chunk = blockIdx.x % shares.rows;
  const std::int64_t strip_start = blockIdx.x / shares.rows * kStripColumns;
  const std::int64_t last_row = std::min(args.y.rows, (chunk + 1) * chunk_rows);
  float sums[kColumnsPerLane] = {};
  for (std::int64_t r = chunk * chunk_rows + warp; r < last_row; r += kBackwardWarps) {
    const float norm = args.epilogue.normalize ? args.norms[r] : 1;
    const float along = args.epilogue.normalize ? along_y[r] : 0;
    // All loads come before any store, as the gradients may be one matrix.
    float slopes[kColumnsPerLane] = {};
#pragma unroll
    for (int i = 0; i < kColumnsPerLane; ++i) {
      const std::int64_t c = strip_start + i * kWarpSize + lane;
      if (c >= args.y.cols) continue;
      slopes[i] = epilogue_gradient(args.epilogue.activation, args.y.row(r)[c],
                                    args.y_gradient.row(r)[c], norm, along);
    }
#pragma unroll
    for (int i = 0; i < kColumnsPerLane; ++i) {
      const std::int64_t c = strip_start + i * kWarpSize + lane;
      if (c < args.y.cols) args.z_gradient.row(r)[c] = slopes[i];
      sums[i] += slopes[i];
    }
  }
  if (args.bias_gradient == nullptr) return;

  auto* by_warp = shared_memory<float>();
#pragma unroll
  for (int i = 0; i < kColumnsPerLane; ++i) {
    by_warp[warp * kStripColumns + i * kWarpSize + lane] = sums[i];
  }
  __syncthreads();
  const std::int64_t c = strip_start + threadIdx.x;
  if (threadIdx.x >= kStripColumns || c >= args.y.cols) return;
  float share = 0;
  for (int w = 0; w < kBackwardWarps; ++w) share += by_warp[w * kStripColumns + threadIdx.x];
  shares.row(chunk)[c] = share;
}

__global__ void add_shares(MatrixView<const float> shares, float* bias_gradient) {
  const std::int64_t col = grid_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (col >= shares.cols) return;
  float sum = 0;
  for (std::int64_t r = lane; r < shares.rows; r += kWarpSize) sum += shares.row(r)[col];
  sum = warp_sum(sum);
  if (lane == 0) bias_gradient[col] = sum;
}

__global__ void change_elements(const ActivateChangeArgs args) {
  const std::int64_t row = grid_thread() / args.z.cols;
  if (row < args.z.rows) change_element<float>(args, row, grid_thread() % args.z.cols);
}

/// Compares bits, which are ordered like floats that are not negative, with NaN above them all.
__global__ void raise_to_longest_row(const LongestRowArgs args) {
  const std::int64_t row = grid_thread() / kLengthLanes;
  const std::int64_t cols = row < args.x.rows ? args.x.cols : 0;
  float squares = 0;
  for (std::int64_t c = threadIdx.x % kLengthLanes; c < cols; c += kLengthLanes) {
    squares += args.x.row(row)[c] * args.x.row(row)[c];
  }
  const float length = sqrtf(warp_sum<kLengthLanes>(squares));
  const unsigned longest = __reduce_max_sync(kAllLanes, __float_as_uint(length));
  if (threadIdx.x % kWarpSize == 0) atomicMax(reinterpret_cast<unsigned*>(args.length), longest);
}

}  // namespace
}  // namespace cuda

void CudaBackend::activate(const ActivateArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::activate_rows, cuda::warp_for_each(args.z.rows, tuning_.dense_threads),
               stream_, args);
}

void CudaBackend::activate_backward(const ActivateBackwardArgs& args) {
  using namespace cuda;
  const DeviceScope scope(device_);
  const auto [rows, cols] = std::pair(args.y.rows, args.y.cols);
  const std::int64_t chunk_rows = std::max(kLeastChunkRows, ceil_div(rows, kMostChunks));
  const std::int64_t chunks = ceil_div(rows, chunk_rows);
  ScratchLayout layout;
  const auto share_array = layout.add<float>(chunks * cols);
  const auto along_array = layout.add<float>(args.epilogue.normalize ? rows : 0);
  std::byte* memory = scratch(layout.bytes());
  const MatrixView<float> shares{share_array.in(memory), chunks, cols, cols};

  if (args.epilogue.normalize) {
    launch(project_on_rows, warp_for_each(rows, tuning_.dense_threads), stream_, args,
           along_array.in(memory));
  }
  launch(backward_strips,
         {chunks * ceil_div(cols, kStripColumns), kBackwardThreads,
          sizeof(float) * kBackwardWarps * kStripColumns},
         stream_, args, along_array.in(memory), chunk_rows, shares);
  if (args.bias_gradient == nullptr) return;
  launch(add_shares, warp_for_each(cols, tuning_.dense_threads), stream_,
         MatrixView<const float>(shares), args.bias_gradient);
}

void CudaBackend::activate_change(const ActivateChangeArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::change_elements,
               cuda::thread_for_each(args.z.rows * args.z.cols, tuning_.dense_threads), stream_,
               args);
}

void CudaBackend::longest_row(const LongestRowArgs& args) {
  using namespace cuda;
  const DeviceScope scope(device_);
  check(cudaMemsetAsync(args.length, 0, sizeof(float), stream_), "zero memory");
  launch(raise_to_longest_row, thread_for_each(args.x.rows * kLengthLanes, tuning_.dense_threads),
         stream_, args);
}

}  // namespace hopvec::kernels

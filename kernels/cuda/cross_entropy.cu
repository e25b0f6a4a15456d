// Both cross-entropies and the squared error, with their gradients. A warp takes a row at a time,
// with its lanes across the classes. Deterministic: the number of warps depends on the rows alone,
// and a second kernel adds their totals in a fixed order.
#include <algorithm>

#include "kernels/common/cross_entropy.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr std::int64_t kMostWarps = 4096;

struct Largest {
  float logit;
  std::int64_t col;
};

/// The first largest logit, in every lane.
__device__ __forceinline__ Largest largest_of(const float* logits, std::int64_t classes, int lane) {
  Largest best{logits[0], 0};
  for (std::int64_t c = lane; c < classes; c += kWarpSize) {
    if (logits[c] > best.logit) best = {logits[c], c};
  }
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    const Largest other{__shfl_xor_sync(kAllLanes, best.logit, distance),
                        __shfl_xor_sync(kAllLanes, best.col, distance)};
    if (other.logit > best.logit || (other.logit == best.logit && other.col < best.col)) {
      best = other;
    }
  }
  return best;
}

__device__ __forceinline__ void score_softmax(const CrossEntropyArgs& args, NodeId row, int lane,
                                              ClassificationTotals& totals) {
  const float* logits = args.logits.row(row);
  const std::int64_t classes = args.logits.cols;
  const std::int32_t label = args.labels[row];
  const Largest largest = largest_of(logits, classes, lane);
  float sum = 0;
  for (std::int64_t c = lane; c < classes; c += kWarpSize) sum += expf(logits[c] - largest.logit);
  sum = warp_sum(sum);
  if (lane == 0) {
    totals[kTotalLoss] += logf(sum) + (largest.logit - logits[label]);
    totals[kTotalHits] += largest.col == label;
    totals[kTotalPredicted] += 1;
    totals[kTotalActual] += 1;
  }
  if (args.gradient.empty()) return;
  for (std::int64_t c = lane; c < classes; c += kWarpSize) {
    const float slope = expf(logits[c] - largest.logit) / sum - (c == label ? 1.0F : 0.0F);
    args.gradient.row(row)[c] = slope / static_cast<float>(args.rows.size);
  }
}

/// `by_warp` is kTotalCount x warps.
__global__ void score_listed_rows(const CrossEntropyArgs args, MatrixView<double> by_warp) {
  const std::int64_t warp = grid_thread() / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  if (warp >= by_warp.cols) return;
  ClassificationTotals totals{};
  for (std::int64_t i = warp; i < args.rows.size; i += by_warp.cols) {
    const NodeId row = args.rows.data[i];
    if (!is_scored(args, row)) continue;
    if (args.labels != nullptr) {
      score_softmax(args, row, lane, totals);
      continue;
    }
    for (std::int64_t c = lane; c < args.logits.cols; c += kWarpSize) {
      score_element<float>(args, row, c, totals);
    }
  }
#pragma unroll
  for (int total = 0; total < kTotalCount; ++total) {
    const double sum = warp_sum(totals[total]);
    if (lane == 0) by_warp.row(total)[warp] = sum;
  }
}

/// A block of one warp for each total.
__global__ void add_totals(MatrixView<double> by_warp, double* totals) {
  double sum = 0;
  for (std::int64_t w = threadIdx.x; w < by_warp.cols; w += kWarpSize) {
    sum += by_warp.row(blockIdx.x)[w];
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

}  // namespace
}  // namespace cuda

void CudaBackend::cross_entropy(const CrossEntropyArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t warps = std::min(args.rows.size, cuda::kMostWarps);
  const MatrixView<double> by_warp{
      reinterpret_cast<double*>(scratch(warps * sizeof(ClassificationTotals))), kTotalCount, warps,
      warps};
  cuda::launch(cuda::score_listed_rows, cuda::warp_for_each(warps, tuning_.dense_threads), stream_,
               args, by_warp);
  if (args.totals == nullptr) return;
  cuda::launch(cuda::add_totals, {kTotalCount, cuda::kWarpSize}, stream_, by_warp, args.totals);
}

}  // namespace hopvec::kernels

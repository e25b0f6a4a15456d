// out[e] = a[v] . b[u] for each entry e = (v, u), for a of rows x d and b of cols x d.
//
// A group of 4 to 32 lanes, as many as a row has 16-byte vectors, takes one of the plan's segments,
// so hubs are spread out. It keeps a batch of up to eight rows of b in flight, and reduces the
// whole batch at once, for about one shuffle an entry. Deterministic.
#include "kernels/common/aggregate.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/lane_sums.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

template <class C, int kBatch>
__device__ __forceinline__ void add_products(const EdgeDotArgs& args, NodeId row,
                                             const NodeId (&nodes)[kBatch], int count,
                                             const C& columns, float (&parts)[kBatch]) {
  const uint4 own = columns.fetch(args.a, row);
  uint4 others[kBatch] = {};
#pragma unroll
  for (int k = 0; k < kBatch; ++k) {
    if (k < count) others[k] = columns.fetch(args.b, nodes[k]);
  }
#pragma unroll
  for (int k = 0; k < kBatch; ++k) {
#pragma unroll
    for (int i = 0; i < C::kCount; ++i) parts[k] += C::unpack(own, i) * C::unpack(others[k], i);
  }
}

template <class C, int kLanes>
__global__ void __launch_bounds__(256) edge_dot_kernel(EdgeDotArgs args) {
  constexpr int kBatch = kLanes < 8 ? kLanes : 8;
  constexpr int kLanesPerSum = kLanes / kBatch;
  const int lane = static_cast<int>(threadIdx.x % kLanes);
  const int width = static_cast<int>(args.a.cols);
  const std::int64_t item = grid_thread() / kLanes;
  // A group without a segment stays, for the warp's shuffles.
  Segment segment{};
  if (item < args.rows.gpu_segment_count()) segment = args.rows.segments[item];

  for (int done = 0; __any_sync(kAllLanes, done < segment.length); done += kBatch) {
    const int count = segment.length - done;
    float parts[kBatch] = {};
    if (count > 0) {
      NodeId nodes[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        nodes[k] = __ldg(args.rows.csr.indices + segment.first + done + k);
      }
#pragma unroll 1
      for (int first = 0; first < width; first += kLanes * C::kCount) {
        const C columns(first, width, lane, kLanes);
        if (!columns.empty()) add_products(args, segment.row, nodes, count, columns, parts);
      }
    }
    const float sum = fold_across_lanes<kLanes>(parts);
    const int k = lane / kLanesPerSum;
    if (lane % kLanesPerSum == 0 && k < count) __stcs(args.out + segment.first + done + k, sum);
  }
}

template <class C, int kLanes = 4>
void launch_edge_dot(const EdgeDotArgs& args, int threads, cudaStream_t stream) {
  if constexpr (kLanes < kWarpSize) {
    if (args.a.cols > kLanes * C::kCount)
      return launch_edge_dot<C, 2 * kLanes>(args, threads, stream);
  }
  launch(edge_dot_kernel<C, kLanes>,
         {ceil_div(args.rows.gpu_segment_count() * kLanes, threads), threads}, stream, args);
}

}  // namespace
}  // namespace cuda

void CudaBackend::edge_dot(const EdgeDotArgs& args) {
  cuda::check_fetchable(args.a);
  cuda::check_fetchable(args.b);
  const cuda::DeviceScope scope(device_);
  if (cuda::has_whole_vectors(args.a) && cuda::has_whole_vectors(args.b)) {
    cuda::launch_edge_dot<cuda::Columns<float, true>>(args, tuning_.edge_dot_threads, stream_);
  } else {
    cuda::launch_edge_dot<cuda::Columns<float, false>>(args, tuning_.edge_dot_threads, stream_);
  }
}

}  // namespace hopvec::kernels

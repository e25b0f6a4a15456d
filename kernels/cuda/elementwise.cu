// Element-wise operations: a thread takes an element, or the elements of one random draw.
// Deterministic.
#include "kernels/common/elementwise.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

__device__ __forceinline__ float after_dropout(const DropoutArgs& args, const RandomWords& random,
                                               int place, float value) {
  return dropout_level(random, place) < args.dropped_levels ? 0 : value * args.scale;
}

/// `in_vectors` promises one row that starts at a multiple of 16 bytes.
__global__ void drop_elements(const DropoutArgs args, bool in_vectors) {
  const std::int64_t first = grid_thread() * kDropoutsPerDraw;
  const std::int64_t left = args.x.rows * args.x.cols - first;
  if (left <= 0) return;
  const RandomWords random = philox(args.key, grid_thread(), step_number(args.step));
  if (in_vectors && left >= kDropoutsPerDraw) {
#pragma unroll
    for (int i = 0; i < kDropoutsPerDraw; i += 4) {
      const float4 x = *reinterpret_cast<const float4*>(args.x.data + first + i);
      *reinterpret_cast<float4*>(args.out.data + first + i) = {
          after_dropout(args, random, i, x.x), after_dropout(args, random, i + 1, x.y),
          after_dropout(args, random, i + 2, x.z), after_dropout(args, random, i + 3, x.w)};
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kDropoutsPerDraw; ++i) {
    if (i >= left) return;
    const std::int64_t row = (first + i) / args.x.cols;
    const std::int64_t col = (first + i) % args.x.cols;
    args.out.row(row)[col] = after_dropout(args, random, i, args.x.row(row)[col]);
  }
}

__global__ void fill_elements(const FillUniformArgs args) {
  if (grid_thread() < draw_count(args)) fill_from_draw(args, grid_thread());
}

__global__ void sum_elements(const ScaledSumArgs args) {
  const std::int64_t row = grid_thread() / args.out.cols;
  if (row < args.out.rows) sum_element(args, row, grid_thread() % args.out.cols);
}

__global__ void gather_elements(const GatherRowsArgs args) {
  const std::int64_t row = grid_thread() / args.out.cols;
  const std::int64_t col = grid_thread() % args.out.cols;
  if (row < args.out.rows) args.out.row(row)[col] = gathered(args, row, col);
}

__global__ void convert_elements(const ConvertArgs args) {
  const std::int64_t row = grid_thread() / args.wide.cols;
  if (row < args.wide.rows) convert_element(args, row, grid_thread() % args.wide.cols);
}

bool is_vector_aligned(const float* data) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(float4) == 0;
}

}  // namespace
}  // namespace cuda

void CudaBackend::dropout(const DropoutArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t draws = ceil_div(args.x.rows * args.x.cols, kDropoutsPerDraw);
  const bool in_vectors = args.x.rows == 1 && cuda::is_vector_aligned(args.x.data) &&
                          cuda::is_vector_aligned(args.out.data);
  cuda::launch(cuda::drop_elements, cuda::thread_for_each(draws, tuning_.dense_threads), stream_,
               args, in_vectors);
}

void CudaBackend::fill_uniform(const FillUniformArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::fill_elements, cuda::thread_for_each(draw_count(args), tuning_.dense_threads),
               stream_, args);
}

void CudaBackend::scaled_sum(const ScaledSumArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::sum_elements,
               cuda::thread_for_each(args.out.rows * args.out.cols, tuning_.dense_threads), stream_,
               args);
}

void CudaBackend::gather_rows(const GatherRowsArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::gather_elements,
               cuda::thread_for_each(args.out.rows * args.out.cols, tuning_.dense_threads), stream_,
               args);
}

void CudaBackend::convert(const ConvertArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::convert_elements,
               cuda::thread_for_each(args.wide.rows * args.wide.cols, tuning_.dense_threads),
               stream_, args);
}

}  // namespace hopvec::kernels

// Element-wise operations: a thread takes an element, the elements of one random draw, or a row of
// waves. Deterministic.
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

/// `in_vectors` promises that every draw starts at a multiple of 16 bytes.
__global__ void drop_elements(const DropoutArgs args, bool in_vectors) {
  if (grid_thread() >= args.draws()) return;
  const std::int64_t pitch = args.pitch();
  std::int64_t row = grid_thread() * kDropoutsPerDraw / pitch;
  std::int64_t col = grid_thread() * kDropoutsPerDraw - row * pitch;
  const RandomWords random = philox(args.key, args.counter(row, col), step_number(args.step));
  if (in_vectors && col + kDropoutsPerDraw <= args.x.cols) {
#pragma unroll
    for (int i = 0; i < kDropoutsPerDraw; i += 4) {
      const float4 x = *reinterpret_cast<const float4*>(args.x.row(row) + col + i);
      *reinterpret_cast<float4*>(args.out.row(row) + col + i) = {
          after_dropout(args, random, i, x.x), after_dropout(args, random, i + 1, x.y),
          after_dropout(args, random, i + 2, x.z), after_dropout(args, random, i + 3, x.w)};
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kDropoutsPerDraw; ++i) {
    if (row < args.x.rows && col < args.x.cols) {
      args.out.row(row)[col] = after_dropout(args, random, i, args.x.row(row)[col]);
    }
    if (++col == pitch) {
      col = 0;
      ++row;
    }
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

__global__ void scatter_elements(const ScatterAddArgs args) {
  const std::int64_t row = grid_thread() / args.x.cols;
  if (row < args.x.rows) scatter_element(args, row, grid_thread() % args.x.cols);
}

__global__ void log_elements(const LogRatioArgs args) {
  const std::int64_t row = grid_thread() / args.x.cols;
  if (row < args.x.rows) log_element<float>(args, row, grid_thread() % args.x.cols);
}

__global__ void wave_rows(const WavesArgs args) {
  if (grid_thread() < args.out.rows) fill_waves(args, grid_thread());
}

__global__ void convert_elements(const ConvertArgs args) {
  const std::int64_t row = grid_thread() / args.wide.cols;
  if (row < args.wide.rows) convert_element(args, row, grid_thread() % args.wide.cols);
}

bool has_aligned_rows(MatrixView<const float> matrix) {
  return reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(float4) == 0 &&
         (matrix.rows == 1 || matrix.stride % 4 == 0);
}

}  // namespace
}  // namespace cuda

void CudaBackend::dropout(const DropoutArgs& args) {
  const cuda::DeviceScope scope(device_);
  const bool in_vectors = (args.x.rows == 1 || args.pitch() % 4 == 0) &&
                          cuda::has_aligned_rows(args.x) && cuda::has_aligned_rows(args.out);
  cuda::launch(cuda::drop_elements, cuda::thread_for_each(args.draws(), tuning_.dense_threads),
               stream_, args, in_vectors);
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

void CudaBackend::scatter_add(const ScatterAddArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::scatter_elements,
               cuda::thread_for_each(args.x.rows * args.x.cols, tuning_.dense_threads), stream_,
               args);
}

void CudaBackend::log_ratio(const LogRatioArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::log_elements,
               cuda::thread_for_each(args.x.rows * args.x.cols, tuning_.dense_threads), stream_,
               args);
}

void CudaBackend::waves(const WavesArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::wave_rows, cuda::thread_for_each(args.out.rows, tuning_.dense_threads),
               stream_, args);
}

void CudaBackend::convert(const ConvertArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::launch(cuda::convert_elements,
               cuda::thread_for_each(args.wide.rows * args.wide.cols, tuning_.dense_threads),
               stream_, args);
}

}  // namespace hopvec::kernels

// Element-wise operations: a thread takes an element, the elements of one random draw, or a row of
// waves. Deterministic.
#include "kernels/common/elementwise.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

/// Elements that one instruction moves.
template <typename T>
struct alignas(4 * sizeof(T)) Four {
  T element[4];
};

template <typename T>
bool has_aligned_rows(MatrixView<T> matrix) {
  return reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(Four<T>) == 0 &&
         (matrix.rows == 1 || matrix.stride % 4 == 0);
}

/// to[i] = change(i, from[i]).
template <typename From, typename To, typename Change>
__device__ __forceinline__ void move_four(const From* from, To* to, const Change& change) {
  const Four<From> read = *reinterpret_cast<const Four<From>*>(from);
  Four<To> written;
#pragma unroll
  for (int i = 0; i < 4; ++i) store_as(written.element + i, change(i, to_float(read.element[i])));
  *reinterpret_cast<Four<To>*>(to) = written;
}

/// `in_vectors` promises that every draw starts at a multiple of four elements.
template <typename From, typename To>
__global__ void drop_elements(const Dropout<From, To> args, bool in_vectors) {
  if (grid_thread() >= args.draws()) return;
  const std::int64_t pitch = args.pitch();
  std::int64_t row = grid_thread() * kDropoutsPerDraw / pitch;
  std::int64_t col = grid_thread() * kDropoutsPerDraw - row * pitch;
  const RandomWords random = philox(args.key, args.counter(row, col), step_number(args.step));
  const auto drop = [&](int place, float value) {
    return dropout_level(random, place) < args.dropped_levels ? 0 : value * args.scale;
  };
  if (in_vectors && col + kDropoutsPerDraw <= args.x.cols) {
#pragma unroll
    for (int first = 0; first < kDropoutsPerDraw; first += 4) {
      move_four(args.x.row(row) + col + first, args.out.row(row) + col + first,
                [&](int i, float value) { return drop(first + i, value); });
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kDropoutsPerDraw; ++i) {
    if (row < args.x.rows && col < args.x.cols) {
      store_as(args.out.row(row) + col, drop(i, to_float(args.x.row(row)[col])));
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

template <typename T>
__global__ void gather_elements(const GatherRows<T> args) {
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

template <typename From, typename To>
__global__ void convert_fours(MatrixView<const From> from, MatrixView<To> to) {
  const std::int64_t row = grid_thread() / (from.cols / 4);
  const std::int64_t col = grid_thread() * 4 - row * from.cols;
  if (row >= from.rows) return;
  move_four(from.row(row) + col, to.row(row) + col, [](int, float value) { return value; });
}

}  // namespace
}  // namespace cuda

void CudaBackend::dropout(const DropoutArgs& args) {
  const cuda::DeviceScope scope(device_);
  const auto drop = [&]<typename From, typename To>(const Dropout<From, To>& typed) {
    const bool in_vectors = (typed.x.rows == 1 || typed.pitch() % 4 == 0) &&
                            cuda::has_aligned_rows(typed.x) && cuda::has_aligned_rows(typed.out);
    cuda::launch(cuda::drop_elements<From, To>,
                 cuda::thread_for_each(typed.draws(), tuning_.dense_threads), stream_, typed,
                 in_vectors);
  };
  std::visit(drop, args.typed);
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
  const auto gather = [&]<typename T>(const GatherRows<T>& typed) {
    cuda::launch(cuda::gather_elements<T>,
                 cuda::thread_for_each(typed.out.rows * typed.out.cols, tuning_.dense_threads),
                 stream_, typed);
  };
  std::visit(gather, args.typed);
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
  const auto [wide, narrow, widened, narrowed] = args;
  const bool in_fours =
      wide.cols % 4 == 0 && cuda::has_aligned_rows(wide) && cuda::has_aligned_rows(narrow);
  const cuda::LaunchShape shape =
      cuda::thread_for_each(wide.rows * wide.cols / (in_fours ? 4 : 1), tuning_.dense_threads);
  if (!in_fours) {
    cuda::launch(cuda::convert_elements, shape, stream_, args);
  } else if (narrowed != nullptr) {
    cuda::launch(cuda::convert_fours<float, Bf16>, shape, stream_, wide,
                 MatrixView<Bf16>{narrowed, wide.rows, wide.cols, narrow.stride});
  } else {
    cuda::launch(cuda::convert_fours<Bf16, float>, shape, stream_, narrow,
                 MatrixView<float>{widened, wide.rows, wide.cols, wide.stride});
  }
}

}  // namespace hopvec::kernels

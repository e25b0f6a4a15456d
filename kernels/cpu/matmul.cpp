// out = a * b as single-threaded products of tiles that depend on the shapes alone, which
// makes the result the same at any thread count. A small result with a long inner dimension, such
// as a weight gradient, is also cut along that dimension, and its parts are added in order.
#include "kernels/common/matmul.hpp"

#include <cblas.h>
#include <omp.h>

#include "kernels/common/scratch.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/serial_blas.hpp"
#include "kernels/cpu/sparse_gradient.hpp"
#include "kernels/cpu/thin_product.hpp"
#include "kernels/cpu/widen.hpp"

namespace hopvec::kernels {
namespace {

constexpr std::int64_t kTileRows = 512;
constexpr std::int64_t kTileCols = 1024;
constexpr std::int64_t kLeastSliceDepth = 640;
constexpr std::int64_t kTasksWanted = 64;
constexpr std::int64_t kMostPartialElements = std::int64_t{4} << 20;
/// Debian's OpenBLAS has 128 work buffers, keeps up to half of them for threads of its own, and
/// crashes if more callers than the rest are inside it at once.
constexpr int kMostCallers = 64;
/// A tile of bf16 is widened this deep at a time, into a core's own cache.
constexpr std::int64_t kWidenedDepth = 640;

template <typename T>
MatrixView<T> part_of(MatrixView<T> matrix, bool transposed, Block rows, Block cols) {
  if (transposed) std::swap(rows, cols);
  return matrix.row_block(rows.first, rows.last - rows.first)
      .col_block(cols.first, cols.last - cols.first);
}

Block nth_block(std::int64_t index, std::int64_t size, std::int64_t total) {
  return {index, index * size, std::min(total, (index + 1) * size)};
}

void multiply_floats(const Matmul<>& tile, bool skips_zeros, float* work) {
  if (skips_zeros) return cpu::multiply_skipping_zeros(tile, work);
  if (cpu::is_thin(tile)) return cpu::multiply_thin(tile);
  const auto& [a, b, out, how, b_has_zeros] = tile;
  cblas_sgemm(CblasRowMajor, how.transpose_a ? CblasTrans : CblasNoTrans,
              how.transpose_b ? CblasTrans : CblasNoTrans, out.rows, out.cols, tile.depth(), 1,
              a.data, a.stride, b.data, b.stride, how.accumulate ? 1 : 0, out.data, out.stride);
}

template <typename A>
std::int64_t widened_floats(const Matmul<A>& args) {
  if (std::is_same_v<A, float>) return 0;
  return round_up(std::min(args.out.rows, kTileRows) * std::min(args.depth(), kWidenedDepth), 16);
}

template <typename A>
void multiply_tile(const Matmul<A>& args, Block rows, Block cols, Block depth,
                   MatrixView<float> out, bool accumulate, float* work) {
  const MatmulOptions& how = args.options;
  const auto multiply = [&](MatrixView<const float> a, Block part) {
    multiply_floats({a,
                     part_of(args.b, how.transpose_b, part, cols),
                     part_of(out, false, rows, cols),
                     {how.transpose_a, how.transpose_b, accumulate || part.first > depth.first}},
                    cpu::can_skip_zeros(args), work + widened_floats(args));
  };
  if constexpr (std::is_same_v<A, float>) {
    multiply(part_of(args.a, how.transpose_a, rows, depth), depth);
  } else {
    for (std::int64_t first = depth.first; first < depth.last; first += kWidenedDepth) {
      const Block part{0, first, std::min(depth.last, first + kWidenedDepth)};
      const MatrixView<const Bf16> a = part_of(args.a, how.transpose_a, rows, part);
      const MatrixView<float> widened{work, a.rows, a.cols, a.cols};
      cpu::widen(a, widened);
      multiply(widened, part);
    }
  }
}

template <typename A>
void multiply_all(Backend& backend, int threads, const Matmul<A>& args) {
  const MatrixView<float> out = args.out;
  const std::int64_t elements = out.rows * out.cols;
  const std::int64_t col_tiles = ceil_div(out.cols, kTileCols);
  const std::int64_t tiles = ceil_div(out.rows, kTileRows) * col_tiles;
  const std::int64_t slices_wanted =
      std::max<std::int64_t>(1, std::min({kTasksWanted / tiles, args.depth() / kLeastSliceDepth,
                                          kMostPartialElements / elements}));
  const std::int64_t slice_depth = ceil_div(args.depth(), slices_wanted);
  const std::int64_t slices = ceil_div(args.depth(), slice_depth);
  const std::int64_t tasks = tiles * slices;
  const int callers = std::min(threads, kMostCallers);
  const std::int64_t work_floats =
      widened_floats(args) + (cpu::can_skip_zeros(args) ? cpu::kSkippingFloats : 0);
  ScratchLayout layout;
  // Bounds that never fall as a shape grows, so that a smaller batch needs no more scratch.
  const std::int64_t most_slices =
      std::clamp<std::int64_t>(args.depth() / kLeastSliceDepth, 1, kTasksWanted);
  const auto partials =
      layout.add<float>(std::min((most_slices - 1) * elements, kMostPartialElements));
  const auto works =
      layout.add<float>(std::min<std::int64_t>(callers, tiles * most_slices) * work_floats);
  std::byte* const memory = backend.scratch(layout.bytes());
  const auto partial = [&](std::int64_t slice) {
    return MatrixView<float>{partials.in(memory) + (slice - 1) * elements, out.rows, out.cols,
                             out.cols};
  };

  // Even a parallel region of one thread costs a system call, and only OpenBLAS needs it.
  if constexpr (std::is_same_v<A, float>) {
    if (tasks == 1 && work_floats == 0 && cpu::is_thin(args)) return cpu::multiply_thin(args);
  }
  const SerialBlas serial;
  const Interruption interruption;
  // Spare threads idle, because a smaller team would end them and the next would start them again.
#pragma omp parallel num_threads(threads) if (tasks > 1)
  {
    omp_set_num_threads(1);  // Holds for this region only, and keeps OpenBLAS on this thread.
#pragma omp for schedule(static) nowait
    for (int caller = 0; caller < callers; ++caller) {
      const std::int64_t last = (caller + 1) * tasks / callers;
      const std::int64_t first = caller * tasks / callers;
      // With fewer tasks than callers, only those that have one have work space.
      float* const work = works.in(memory) + std::min<std::int64_t>(caller, first) * work_floats;
      for (std::int64_t task = first; task < last && !interruption.pending(); ++task) {
        const std::int64_t slice = task / tiles;
        multiply_tile(args, nth_block(task % tiles / col_tiles, kTileRows, out.rows),
                      nth_block(task % col_tiles, kTileCols, out.cols),
                      nth_block(slice, slice_depth, args.depth()),
                      slice == 0 ? out : partial(slice), slice == 0 && args.options.accumulate,
                      work);
      }
    }
  }
  interruption.check();
  if (slices == 1) return;
  Blocks(out.rows, out.cols * slices).for_each(threads, [&](Block rows) {
    for (std::int64_t r = rows.first; r < rows.last; ++r) {
      for (std::int64_t slice = 1; slice < slices; ++slice) {
        const float* part = partial(slice).row(r);
        for (std::int64_t c = 0; c < out.cols; ++c) out.row(r)[c] += part[c];
      }
    }
  });
}

}  // namespace

void CpuBackend::matmul(const MatmulArgs& args) {
  std::visit([&](const auto& typed) { multiply_all(*this, threads_, typed); }, args.typed);
}

}  // namespace hopvec::kernels

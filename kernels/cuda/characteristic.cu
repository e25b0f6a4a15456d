// out[j] = the sum over rows r of exp(i t x[r][j]) - 1, for each frequency t.
//
// A thread takes one column of one chunk of rows, so a warp reads consecutive words. The chunks
// interleave, because the costly large elements tend to be in neighbouring rows. A second kernel
// adds the chunks in order, so the result is deterministic.
#include <algorithm>

#include "kernels/common/characteristic.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr std::int64_t kLeastChunkRows = 64;
constexpr std::int64_t kMostChunks = 512;

__global__ void sum_waves(const CharacteristicArgs args, double* partials, std::int64_t chunks) {
  const std::int64_t chunk = grid_thread() / args.x.cols;
  const std::int64_t col = grid_thread() % args.x.cols;
  if (chunk >= chunks) return;
  const ColumnSums sums(args, partials, chunk, col);
  sums.clear();
  float powers[kPowers] = {};
  for (std::int64_t row = chunk; row < args.x.rows; row += chunks) {
    const float x = args.x.row(row)[col];
    const float angle = x * args.top_frequency;
    if (std::fabs(angle) <= kSeriesAngle) {
      float term = 1;
#pragma unroll
      for (float& power : powers) {
        term *= angle;
        power += term;
      }
    } else {
      sums.add_waves(double{x} * args.top_frequency);
    }
  }
  const double wide[] = {powers[0], powers[1], powers[2], powers[3], powers[4], powers[5]};
  sums.add_series(wide);
}

__global__ void merge_waves(const CharacteristicArgs args, const double* partials,
                            std::int64_t chunks) {
  if (grid_thread() < args.results()) merge_result(args, partials, chunks, grid_thread());
}

}  // namespace
}  // namespace cuda

void CudaBackend::characteristic(const CharacteristicArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t chunks =
      std::min(ceil_div(args.x.rows, cuda::kLeastChunkRows), cuda::kMostChunks);
  ScratchLayout layout;
  const auto array = layout.add<double>(chunks * args.results());
  double* const partials = array.in(scratch(layout.bytes()));
  cuda::launch(cuda::sum_waves, cuda::thread_for_each(chunks * args.x.cols, tuning_.dense_threads),
               stream_, args, partials, chunks);
  cuda::launch(cuda::merge_waves, cuda::thread_for_each(args.results(), tuning_.dense_threads),
               stream_, args, partials, chunks);
}

}  // namespace hopvec::kernels

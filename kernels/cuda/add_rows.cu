// out[rows[i]] += x[i], by the sort of ordered_add.cuh. Deterministic.
#include "kernels/common/elementwise.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/ordered_add.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

__global__ void list_rows(const AddRowsArgs args, const RowEntries entries) {
  const std::int64_t i = grid_thread();
  if (i >= args.x.rows) return;
  entries.list(i, in_range(args.rows[i], args.out.rows) ? args.rows[i] : entries.no_row());
}

struct RowsOf {
  MatrixView<const float> x;

  template <bool kAligned>
  __device__ __forceinline__ float4 operator()(std::uint32_t row,
                                               const Quad<kAligned>& quad) const {
    return quad.load(x.row(row));
  }
};

}  // namespace
}  // namespace cuda

void CudaBackend::add_rows(const AddRowsArgs& args) {
  const cuda::DeviceScope scope(device_);
  ScratchLayout layout;
  const cuda::OrderedAdd adder({args.out, {}, args.x.cols}, args.x.rows, layout);
  std::byte* memory = scratch(layout.bytes());
  cuda::launch(cuda::list_rows, cuda::thread_for_each(args.x.rows, tuning_.dense_threads), stream_,
               args, adder.entries(memory));
  if (cuda::has_whole_vectors(args.x) && cuda::has_whole_vectors(args.out)) {
    adder.add<true>(memory, args.x.rows, cuda::RowsOf{args.x}, stream_);
  } else {
    adder.add<false>(memory, args.x.rows, cuda::RowsOf{args.x}, stream_);
  }
}

}  // namespace hopvec::kernels

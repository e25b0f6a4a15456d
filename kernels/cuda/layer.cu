// y[v] = epilogue(COMBINE(self[v], AGGREGATE(neighbors)[v]) * weights + bias), for y of up to 256
// columns.
//
// A block owns 32 or 64 whole rows of a similar length, and one tile of shared memory, which holds
// in turn their aggregates, their own features and their product. Weights stream from L2 and take
// no shared memory, so several blocks share a multiprocessor, and some gather while others
// multiply. What a later phase reads is asked for a phase ahead, as a block mostly waits for
// memory. The chunks of hubs are reduced beforehand. If the aggregate is given, a block owns
// consecutive rows. Deterministic.
#include "kernels/common/layer.hpp"

#include <algorithm>
#include <type_traits>

#include "kernels/common/activate.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/gather.cuh"
#include "kernels/cuda/tile_product.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kTall = 64;
constexpr int kShort = 32;

// Everything but the features, whose type chooses the kernel.
struct LayerJob {
  PlannedRows rows;
  Partials partials;
  PackedWeights neighbor_weights;
  PackedWeights self_weights;  // No steps unless the layer concatenates.
  const float* bias;
  Epilogue epilogue;
  MatrixView<float> y;
  MatrixView<float> aggregate;
  MatrixView<std::int32_t> argmax;
  float* norms;
  int tile_stride;
  bool gathered;
  bool mean;
  bool adds_self;
  bool tf32;
  bool aligned_result;
};

// A block's part of the items: the hubs, followed by the segments that are whole rows.
struct TileRows {
  Segment* staged;  // In shared memory. A hub's has only its row.
  const Hub* hubs;
  int hub_count;
  int count;

  [[nodiscard]] __device__ __forceinline__ NodeId row(int i) const { return staged[i].row; }
};

template <int kRows>
__device__ __forceinline__ TileRows stage_rows(const LayerJob& job, Segment* staged) {
  const PlannedRows& plan = job.rows;
  const auto first = static_cast<int>(blockIdx.x) * kRows;
  const int count = min(static_cast<int>(job.y.rows) - first, kRows);
  const int hubs = job.gathered ? 0 : static_cast<int>(plan.hub_count) - first;
  const auto i = static_cast<int>(threadIdx.x);
  if (i < count) {
    Segment segment{0, first + i, 0};
    if (i < hubs) {
      segment.row = plan.hubs[first + i].row;
    } else if (!job.gathered) {
      segment = plan.segments[plan.chunk_count + i - hubs];
      prefetch_to_l2(plan.csr.indices + segment.first);
      prefetch_to_l2(plan.csr.indices + segment.first + segment.length);
    }
    staged[i] = segment;
  }
  __syncthreads();
  return {staged, hubs > 0 ? plan.hubs + first : nullptr, hubs, count};
}

// Shares out the columns of `count` rows. A thread gets the same ones each time.
template <class C, class Action>
__device__ __forceinline__ void for_own_pieces(int count, int width, const Action& action) {
  const int threads_per_row = (width + C::kCount - 1) / C::kCount;
#pragma unroll 1
  for (int task = threadIdx.x; task < count * threads_per_row; task += kTileThreads) {
    const int i = task / threads_per_row;
    action(i, C(0, width, task - i * threads_per_row, threads_per_row));
  }
}

// Fills the tile from `values_of(i, columns, values)`, with zeros up to a whole step of the depth.
template <class C, class Source>
__device__ __forceinline__ void fill_tile(const Tile& tile, int count, int width, bool tf32,
                                          const Source& values_of) {
  for_own_pieces<C>(count, width, [&](int i, const C& columns) {
    float values[C::kCount];
    values_of(i, columns, values);
#pragma unroll
    for (float& value : values) value = as_operand(value, tf32);
    columns.store(tile.row(i), values);
  });
  const int col = width / kStepDepth * kStepDepth + threadIdx.x % kStepDepth;
  if (width % kStepDepth == 0 || col < width) return;
  for (int i = threadIdx.x / kStepDepth; i < count; i += kTileThreads / kStepDepth) {
    tile.row(i)[col] = 0;
  }
}

// Fills the tile with its rows of x. Aligned floats are all in flight at once, in no register.
template <bool kAligned, typename T>
__device__ __forceinline__ void load_tile(const Tile& tile, const TileRows& rows,
                                          MatrixView<const T> x, bool tf32) {
  using C = Columns<T, kAligned>;
  constexpr bool kCopies = kAligned && std::is_same_v<T, float>;
  const auto width = static_cast<int>(x.cols);
  if constexpr (kCopies) {
    for_own_pieces<C>(rows.count, width, [&](int i, const C& columns) {
      copy_async_16(tile.row(i) + columns.first(), x.row(rows.row(i)) + columns.first());
    });
    commit_copies();
    wait_for_copies<0>();
  }
  fill_tile<C>(tile, rows.count, width, tf32,
               [&](int i, const C& columns, float(&values)[C::kCount]) {
                 if constexpr (kCopies) return columns.load(tile.row(i), values);
                 const uint4 own = columns.fetch(x, rows.row(i));
#pragma unroll
                 for (int c = 0; c < C::kCount; ++c) values[c] = C::unpack(own, c);
               });
}

template <typename T>
__device__ __forceinline__ void prefetch_rows(const TileRows& rows, MatrixView<const T> x) {
  constexpr int kLanes = 4;
  constexpr int kLine = 128 / sizeof(T);
  const auto i = static_cast<int>(threadIdx.x / kLanes);
  if (i >= rows.count) return;
  for (int col = threadIdx.x % kLanes * kLine; col < x.cols; col += kLanes * kLine) {
    prefetch_to_l2(x.row(rows.row(i)) + col);
  }
}

template <bool kMax, int kInFlight, class C, typename T>
__device__ __forceinline__ void aggregate_row(const LayerJob& job, const TileRows& rows, int i,
                                              MatrixView<const T> neighbors,
                                              MatrixView<const T> self, const C& columns,
                                              float (&values)[C::kCount]) {
  constexpr Fold kFold = kMax ? Fold::Max : Fold::Sum;
  Accumulator<C::kCount, kMax> result(0);
  if (i < rows.hub_count) {
    result = merge_hub<kMax>(job.partials, rows.hubs[i], columns);
    result.finish(rows.hubs[i].length, job.mean);
  } else {
    const Segment segment = rows.staged[i];
    const Terms<T> terms{job.rows.csr.indices, job.rows.csr.weights, neighbors};
    result = reduce_segment<kFold, kInFlight>(terms, segment, 0, columns);
    result.finish(segment.length, job.mean);
  }
  const NodeId row = rows.row(i);
  const uint4 own = job.adds_self ? columns.fetch(self, row) : uint4{};
#pragma unroll
  for (int c = 0; c < C::kCount; ++c) values[c] = result.value[c] + C::unpack(own, c);
  if (!job.aggregate.empty()) columns.store_result(job.aggregate.row(row), values);
  if (kMax && !job.argmax.empty()) {
    columns.store_result(job.argmax.row(row), result.position);
  }
}

// Eight lanes take a row: it is activated in place, and then scaled on its way out.
template <class C>
__device__ __forceinline__ void write_results(const LayerJob& job, const TileRows& rows,
                                              const Tile& tile) {
  constexpr int kLanes = 8;
  const int lane = threadIdx.x % kLanes;
  const int width = static_cast<int>(job.y.cols);
  const auto for_own_columns = [&](int i, const auto& action) {
    for (int first = 0; first < width && i < rows.count; first += kLanes * C::kCount) {
      const C columns(first, width, lane, kLanes);
      if (columns.empty()) break;
      float values[C::kCount];
      columns.load(tile.row(i), values);
      action(columns, values);
    }
  };
  for (int first_row = 0; first_row < rows.count; first_row += kTileThreads / kLanes) {
    const int i = first_row + static_cast<int>(threadIdx.x / kLanes);
    float squares = 0;
    for_own_columns(i, [&](const C& columns, float(&values)[C::kCount]) {
      float bias[C::kCount] = {};
      if (job.bias != nullptr) columns.load(job.bias, bias);
#pragma unroll
      for (int c = 0; c < C::kCount; ++c) {
        values[c] = activated(job.epilogue.activation, values[c] + bias[c]);
        squares += columns.has(c) ? values[c] * values[c] : 0.0F;
      }
      columns.store(tile.row(i), values);
    });
    float norm = 1;
    if (job.epilogue.normalize) {
      norm = sqrtf(warp_sum<kLanes>(squares));
      norm = norm < kLeastNorm ? kLeastNorm : norm;
    }
    if (job.norms != nullptr && lane == 0 && i < rows.count) job.norms[rows.row(i)] = norm;
    const float scale = 1 / norm;
    for_own_columns(i, [&](const C& columns, float(&values)[C::kCount]) {
#pragma unroll
      for (float& value : values) value *= scale;
      columns.store_result(job.y.row(rows.row(i)), values);
    });
  }
}

// The bounds ask for as many blocks on a multiprocessor as each variant allows without spilling.
template <typename T, bool kAligned, bool kMax, int kRows>
__global__ void __launch_bounds__(kTileThreads, kAligned&& kRows == kTall ? 3 : 2)
    fused_layer_kernel(LayerJob job, MatrixView<const T> neighbors, MatrixView<const T> self) {
  using C = Columns<T, kAligned>;
  constexpr int kInFlight = kAligned && !kMax && std::is_same_v<T, float> ? 8 : 4;
  const TileRows rows = stage_rows<kRows>(job, shared_memory<Segment>());
  const Tile tile{reinterpret_cast<float*>(rows.staged + kRows), job.tile_stride};

  if (job.gathered) {
    const MatrixView<float>& given = job.aggregate;
    load_tile<kAligned, float>(tile, rows, {given.data, given.rows, given.cols, given.stride},
                               job.tf32);
  } else {
    fill_tile<C>(tile, rows.count, static_cast<int>(neighbors.cols), job.tf32,
                 [&](int i, const C& columns, float(&values)[C::kCount]) {
                   aggregate_row<kMax, kInFlight>(job, rows, i, neighbors, self, columns, values);
                 });
  }
  if (job.self_weights.steps > 0) prefetch_rows(rows, self);
  __syncthreads();
  TileProduct<kRows> product;
  product.add(tile, job.neighbor_weights, job.tf32);
  __syncthreads();
  if (job.self_weights.steps > 0) {
    load_tile<kAligned>(tile, rows, self, job.tf32);
    __syncthreads();
    product.add(tile, job.self_weights, job.tf32);
    __syncthreads();
  }
  product.store(tile, job.neighbor_weights.groups);
  __syncthreads();
  if (job.aligned_result) {
    write_results<Columns<float, true>>(job, rows, tile);
  } else {
    write_results<Columns<float, false>>(job, rows, tile);
  }
}

__global__ void pack_weights_kernel(WeightBlock self, PackedWeights packed_self,
                                    WeightBlock neighbors, PackedWeights packed_neighbors,
                                    bool tf32) {
  const auto index = static_cast<int>(grid_thread());
  if (index < packed_self.size()) pack_weights(self, packed_self, index, tf32);
  if (index < packed_neighbors.size()) pack_weights(neighbors, packed_neighbors, index, tf32);
}

std::int64_t widest(const FusedLayerShape& shape) {
  return std::max({shape.neighbor_width, shape.self_width, shape.out_width});
}

std::size_t tile_bytes(const FusedLayerShape& shape, int rows) {
  return rows * (sizeof(Segment) + sizeof(float) * Tile::stride_for(widest(shape)));
}

PackedWeights packed_shape(std::int64_t rows, std::int64_t cols) {
  return {nullptr, static_cast<int>(ceil_div(rows, kStepDepth)),
          static_cast<int>(ceil_div(cols, kGroupCols))};
}

template <typename T, bool kAligned, bool kMax>
auto kernel_for(int rows) {
  return rows == kTall ? fused_layer_kernel<T, kAligned, kMax, kTall>
                       : fused_layer_kernel<T, kAligned, kMax, kShort>;
}

template <typename T>
void launch_layer(const Queue& queue, const FusedLayerArgs& args, const LayerJob& job,
                  MatrixView<const T> neighbors) {
  const FusedLayerShape& shape = args.shape;
  const auto self = shape.combine == Combine::None ? MatrixView<const T>{}
                                                   : std::get<MatrixView<const T>>(args.self);
  check_fetchable(self);  // The neighbours were checked for their first gather.
  check_fetchable(args.aggregate);
  const bool tall = queue.tuning.layer_tile_rows == kTall &&
                    shape.out_width <= TileProduct<kTall>::kMostCols &&
                    2 * tile_bytes(shape, kTall) <= queue.limits.shared_bytes_per_block;
  const int rows = tall ? kTall : kShort;
  const bool aligned = shape.neighbor_width % Columns<T, true>::kCount == 0 &&
                       has_whole_vectors(neighbors) && has_whole_vectors(self) &&
                       has_whole_vectors(args.aggregate) && has_whole_vectors(args.argmax);
  const bool max = args.reduction == Reduction::Max;
  const auto kernel =
      aligned ? (max ? kernel_for<T, true, true>(rows) : kernel_for<T, true, false>(rows))
              : (max ? kernel_for<T, false, true>(rows) : kernel_for<T, false, false>(rows));
  launch(kernel, {ceil_div(shape.rows, rows), kTileThreads, tile_bytes(shape, rows)}, queue.stream,
         job, neighbors, self);
}

}  // namespace
}  // namespace cuda

Fusion CudaBackend::fusion(const FusedLayerShape& shape) const {
  const auto most_floats =
      static_cast<std::int64_t>(limits_.shared_bytes_per_block / sizeof(float));
  if (shape.out_width > cuda::TileProduct<cuda::kShort>::kMostCols ||
      cuda::widest(shape) > most_floats ||
      cuda::tile_bytes(shape, cuda::kShort) > limits_.shared_bytes_per_block) {
    return Fusion::Impossible;
  }
  // Each tile reads all the weights, and without tensor cores cuBLAS multiplies much faster.
  const std::int64_t most_weights =
      options().precision != Precision::StrictFp32 ? 32 << 10 : 8 << 10;
  if (shape.depth() * shape.out_width > most_weights) return Fusion::Possible;
  // A tile needs whole rows, so it cannot gather in slices.
  const std::int64_t row_bytes = shape.neighbor_width * std::int64_t{sizeof(float)};
  const bool sliced =
      cuda::slice_bytes({stream_, limits_, tuning_}, shape.scattered_cols, shape.entries,
                        row_bytes) < std::min(row_bytes, cuda::kWidestSlice);
  return sliced || shape.entries > shape.rows * tuning_.layer_max_mean_degree ? Fusion::AfterGather
                                                                              : Fusion::Worthwhile;
}

void CudaBackend::fused_layer(const FusedLayerArgs& args) {
  const cuda::DeviceScope scope(device_);
  const cuda::Queue queue{stream_, limits_, tuning_};
  const FusedLayerShape& shape = args.shape;
  const bool tf32 = options().precision != Precision::StrictFp32;

  auto self_weights = cuda::packed_shape(shape.neighbor_offset(), shape.out_width);
  auto neighbor_weights = cuda::packed_shape(shape.neighbor_width, shape.out_width);
  ScratchLayout layout;
  const cuda::PartialsLayout partials(layout, args.rows, args.reduction, shape.neighbor_width);
  const auto packed = layout.add<float4>(self_weights.size() + neighbor_weights.size());
  std::byte* const memory = scratch(layout.bytes());
  self_weights.data = packed.in(memory);
  neighbor_weights.data = self_weights.data + self_weights.size();

  const int to_pack = std::max(self_weights.size(), neighbor_weights.size());
  cuda::launch(cuda::pack_weights_kernel,
               {ceil_div(to_pack, cuda::kTileThreads), cuda::kTileThreads}, stream_,
               args.self_weights, self_weights, args.neighbor_weights, neighbor_weights, tf32);
  if (!args.gathered) {
    cuda::reduce_hub_chunks(queue, args.rows, args.reduction, args.neighbors, partials.in(memory));
  }
  const cuda::LayerJob job{.rows = args.rows,
                           .partials = partials.in(memory),
                           .neighbor_weights = neighbor_weights,
                           .self_weights = self_weights,
                           .bias = args.bias,
                           .epilogue = args.epilogue,
                           .y = args.y,
                           .aggregate = args.aggregate,
                           .argmax = args.argmax,
                           .norms = args.norms,
                           .tile_stride = cuda::Tile::stride_for(cuda::widest(shape)),
                           .gathered = args.gathered,
                           .mean = args.reduction == Reduction::Mean,
                           .adds_self = shape.combine == Combine::Sum,
                           .tf32 = tf32,
                           .aligned_result = cuda::has_whole_vectors(args.y) &&
                                             cuda::has_whole_vectors(MatrixView<const float>{
                                                 args.bias, 1, shape.out_width})};
  std::visit([&](auto neighbors) { cuda::launch_layer(queue, args, job, neighbors); },
             args.neighbors);
}

}  // namespace hopvec::kernels

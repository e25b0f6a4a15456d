// out[v] = the sum, mean or maximum of w * x[u] over the entries (u, w) of row v, for x of cols x d
// and out of rows x d. Backward passes are the same gather over the transpose.
//
// A thread owns 16 bytes of one segment: a row, or a chunk of a hub. The plan puts segments of a
// similar length side by side, so a warp's rows end together. blockIdx.y is a slice of the columns;
// blocks start in that order, so a slice of x that fits L2 stays there while every row reads it.
// Of a slice that does not fit, the plan may mark the most-read rows, which L2 then evicts last.
// Chunks leave partial results, which further kernels merge in a fixed order. Deterministic.
#include "kernels/cuda/aggregate.hpp"

#include <algorithm>
#include <bit>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/gather.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kMostThreads = 256;

std::uint64_t slice_budget(const DeviceLimits& limits, const Tuning& tuning) {
  return limits.l2_bytes / 100 * tuning.aggregate_slice_l2_percent;
}

template <typename T>
GatherChoice choice_by_rule(const Queue& queue, const PlannedRows& rows, MatrixView<const T> x) {
  const std::int64_t bytes = slice_bytes(queue, rows.local ? 0 : rows.csr.cols, rows.csr.entries,
                                         x.cols * std::int64_t{sizeof(T)});
  const bool marks = rows.marked_indices != nullptr && queue.tuning.aggregate_hot_marks != 0 &&
                     bytes == kNarrowestSlice;
  return {static_cast<int>(bytes), marks ? 4 : queue.tuning.aggregate_loads_in_flight, marks};
}

// Shares out the columns of items, which are segments or hubs, among a grid's threads.
struct Slices {
  int width;
  int slice_width;
  int threads_per_item;
  std::int64_t items;

  template <class C>
  static Slices of(std::int64_t items, std::int64_t width, std::int64_t most_threads = kWarpSize) {
    constexpr std::int64_t kMostSlices = 65535;
    const std::int64_t vectors = ceil_div(width, C::kCount);
    const std::int64_t count = ceil_div(vectors, most_threads);
    if (count > kMostSlices) throw Error("rows are too wide for CUDA to aggregate");
    // An even number of vectors keeps slices from splitting a sector.
    const auto threads = count == 1 ? vectors : round_up(ceil_div(vectors, count), 2);
    return {static_cast<int>(width), static_cast<int>(threads * C::kCount),
            static_cast<int>(threads), items};
  }

  [[nodiscard]] LaunchShape shape(int threads) const {
    return {ceil_div(items, threads / threads_per_item), threads, 0,
            static_cast<int>(ceil_div(width, slice_width))};
  }

  // `items` or more for a thread that has none.
  [[nodiscard]] __device__ __forceinline__ std::int64_t item() const {
    const unsigned per_block = blockDim.x / threads_per_item;
    const unsigned own = threadIdx.x / threads_per_item;
    return own < per_block ? std::int64_t{blockIdx.x} * per_block + own : items;
  }

  template <class C>
  [[nodiscard]] __device__ __forceinline__ C columns() const {
    const int first = static_cast<int>(blockIdx.y) * slice_width;
    return C(first, min(first + slice_width, width), threadIdx.x % threads_per_item,
             threads_per_item);
  }
};

struct Results {
  MatrixView<float> out;
  MatrixView<std::int32_t> argmax;
  bool mean = false;
  bool accumulate = false;
};

template <class C, bool kMax>
__device__ __forceinline__ void write_row(const Results& results, NodeId row, std::int32_t length,
                                          const C& columns, Accumulator<C::kCount, kMax>& result) {
  result.finish(length, results.mean);
  if (results.accumulate) {
    float before[C::kCount];
    columns.load(results.out.row(row), before);
#pragma unroll
    for (int i = 0; i < C::kCount; ++i) result.value[i] += before[i];
  }
  columns.store_result(results.out.row(row), result.value, results.accumulate);
  if (kMax && !results.argmax.empty()) {
    columns.store_result(results.argmax.row(row), result.position);
  }
}

template <class C, bool kMax>
__device__ __forceinline__ void write_partial(const Partials& partials, std::int64_t chunk,
                                              const C& columns,
                                              const Accumulator<C::kCount, kMax>& result) {
  columns.store(partials.values.row(chunk), result.value);
  if constexpr (kMax) columns.store(partials.positions.row(chunk), result.position);
}

template <class C, Fold kFold, int kInFlight, bool kMarked = false>
__global__ void __launch_bounds__(kMostThreads)
    aggregate_kernel(PlannedRows rows, Terms<typename C::Element> terms, Slices slices,
                     Partials partials, Results results) {
  std::int64_t item = slices.item();
  const C columns = slices.columns<C>();
  if (item >= slices.items || columns.empty()) return;
  const bool is_chunk = item < rows.chunk_count;
  if (is_chunk && rows.chunk_order != nullptr) item = rows.chunk_order[item];
  const Segment segment = rows.segments[item];
  const auto first_position = static_cast<std::int32_t>(
      kFold == Fold::Max && is_chunk ? segment.first - rows.csr.offsets[segment.row] : 0);
  auto result = reduce_segment<kFold, kInFlight, kMarked>(terms, segment, first_position, columns);
  if (is_chunk) {
    write_partial(partials, item, columns, result);
  } else {
    write_row(results, segment.row, segment.length, columns, result);
  }
}

// The partials that count are `step` apart. Items are chunks, of which few have work.
template <class C, bool kMax>
__global__ void __launch_bounds__(kMostThreads)
    fold_chunks_kernel(PlannedRows rows, Slices slices, Partials partials, int step) {
  const std::int64_t chunk = slices.item();
  const C columns = slices.columns<C>();
  if (chunk >= slices.items || columns.empty()) return;
  const Segment segment = rows.segments[chunk];
  const std::int64_t* row = rows.csr.offsets + segment.row;
  const int index = static_cast<int>(segment.first - row[0]) / rows.chunk_length;
  const int chunks = static_cast<int>(row[1] - row[0] - 1) / rows.chunk_length + 1;
  const int span = step * kFanIn;
  if (chunks <= span || index % span != 0) return;
  const std::int64_t end = chunk + min(span, chunks - index);
  write_partial(partials, chunk, columns,
                merge_partials<kMax>(partials, chunk, end, step, columns));
}

template <class C, bool kMax>
__global__ void __launch_bounds__(kMostThreads)
    merge_hubs_kernel(const Hub* hubs, Slices slices, Partials partials, Results results) {
  const std::int64_t item = slices.item();
  const C columns = slices.columns<C>();
  if (item >= slices.items || columns.empty()) return;
  const Hub hub = hubs[item];
  auto result = merge_hub<kMax>(partials, hub, columns);
  write_row(results, hub.row, hub.length, columns, result);
}

// Without `results.out`, it stops short of the rows: only chunks are reduced and folded.
template <Fold kFold, bool kAligned, typename T>
void launch_all(const Queue& queue, const PlannedRows& rows, Terms<T> terms,
                const Partials& partials, const Results& results) {
  using C = Columns<T, kAligned>;
  using Floats = Columns<float, kAligned>;
  constexpr bool kMax = kFold == Fold::Max;
  // The other kernels have too many registers to gain from more than four.
  constexpr int kMostInFlight = kFold == Fold::Sum && kAligned ? 8 : 4;
  const int threads = queue.tuning.aggregate_threads;
  const std::int64_t width = terms.x.cols;
  const bool whole = !results.out.empty();

  const GatherChoice choice = queue.choice.value_or(choice_by_rule(queue, rows, terms.x));
  const auto segments = Slices::of<C>(
      whole ? rows.gpu_segment_count() : rows.chunk_count, width,
      std::min<std::int64_t>(choice.slice_bytes / (C::kCount * sizeof(T)), kWarpSize));
  auto* kernel = choice.loads_in_flight > 4 ? aggregate_kernel<C, kFold, kMostInFlight>
                                            : aggregate_kernel<C, kFold, 4>;
  if constexpr (kAligned && kFold != Fold::SumOfWinners) {
    if (rows.marked_indices != nullptr && choice.hot_marks) {
      kernel = aggregate_kernel<C, kFold, 4, true>;
      terms.indices = rows.marked_indices;
    }
  }
  launch(kernel, segments.shape(threads), queue.stream, rows, terms, segments, partials, results);

  const auto chunks = Slices::of<Floats>(rows.chunk_count, width);
  for (std::int64_t step = 1; rows.most_chunks > step * kFanIn; step *= kFanIn) {
    launch(fold_chunks_kernel<Floats, kMax>, chunks.shape(threads), queue.stream, rows, chunks,
           partials, static_cast<int>(step));
  }
  const auto hubs = Slices::of<Floats>(whole ? rows.hub_count : 0, width);
  launch(merge_hubs_kernel<Floats, kMax>, hubs.shape(threads), queue.stream, rows.hubs, hubs,
         partials, results);
}

template <Fold kFold, typename T>
void gather(const Queue& queue, const PlannedRows& rows, const Terms<T>& terms,
            const Partials& partials, const Results& results) {
  check_fetchable(terms.x);
  check_fetchable(terms.winners);
  // The partials are as aligned as the width lets them be, and x has that width even if it is
  // empty.
  if (terms.x.cols % Columns<T, true>::kCount == 0 && has_whole_vectors(terms.x) &&
      has_whole_vectors(terms.winners) && has_whole_vectors(results.out) &&
      has_whole_vectors(results.argmax)) {
    launch_all<kFold, true>(queue, rows, terms, partials, results);
  } else {
    launch_all<kFold, false>(queue, rows, terms, partials, results);
  }
}

void gather_features(const Queue& queue, const PlannedRows& rows, Reduction reduction,
                     const Features& features, const Partials& partials, const Results& results) {
  const auto gather_stored = [&]<typename T>(MatrixView<const T> x) {
    const Terms<T> terms{rows.csr.indices, rows.csr.weights, x};
    if (reduction == Reduction::Max) {
      gather<Fold::Max>(queue, rows, terms, partials, results);
    } else {
      gather<Fold::Sum>(queue, rows, terms, partials, results);
    }
  };
  std::visit(gather_stored, features);
}

Partials partials_in_scratch(Backend& backend, const PlannedRows& rows, Reduction reduction,
                             std::int64_t width) {
  ScratchLayout layout;
  const PartialsLayout partials(layout, rows, reduction, width);
  return partials.in(backend.scratch(layout.bytes()));
}

}  // namespace

// Narrow slices read the indices more often, which pays only if rows are reused from L2.
std::int64_t slice_bytes(const Queue& queue, std::int64_t scattered_cols, std::int64_t entries,
                         std::int64_t row_bytes) {
  const std::uint64_t budget = slice_budget(queue.limits, queue.tuning);
  if (budget == 0 || scattered_cols == 0 || entries < kLeastReuse * scattered_cols) {
    return kWidestSlice;
  }
  const auto fitting = static_cast<std::int64_t>(std::bit_floor(budget / scattered_cols));
  // Slices that neither fit nor start on a line would fetch each line twice.
  if (fitting < kNarrowestSlice && row_bytes % kNarrowestSlice != 0) return kWidestSlice;
  return std::clamp(fitting, kNarrowestSlice, kWidestSlice);
}

void reduce_hub_chunks(const Queue& queue, const PlannedRows& rows, Reduction reduction,
                       const Features& x, const Partials& partials) {
  gather_features(queue, rows, reduction, x, partials, {});
}

}  // namespace cuda

std::int64_t CudaBackend::hot_columns() const {
  return static_cast<std::int64_t>(cuda::slice_budget(limits_, tuning_)) / cuda::kNarrowestSlice;
}

std::vector<GatherChoice> CudaBackend::gather_choices(const AggregateArgs& args) const {
  const auto list = [&]<typename T>(MatrixView<const T> x) {
    const auto row_bytes = std::bit_ceil(static_cast<std::uint64_t>(x.cols) * sizeof(T));
    const auto widest = static_cast<int>(std::clamp<std::int64_t>(
        static_cast<std::int64_t>(row_bytes), cuda::kNarrowestSlice, cuda::kWidestSlice));
    constexpr auto kNarrowest = static_cast<int>(cuda::kNarrowestSlice);
    std::vector<GatherChoice> choices{
        cuda::choice_by_rule({stream_, limits_, tuning_}, args.rows, x)};
    choices[0].slice_bytes = std::min(choices[0].slice_bytes, widest);
    for (const GatherChoice& other :
         {GatherChoice{widest, 4}, GatherChoice{widest, 8},
          GatherChoice{kNarrowest, 4, args.rows.marked_indices != nullptr},
          GatherChoice{std::min(2 * kNarrowest, widest), 4}}) {
      if (choices.size() < 4 && std::ranges::count(choices, other) == 0) choices.push_back(other);
    }
    return choices;
  };
  return std::visit(list, args.x);
}

void CudaBackend::aggregate(const AggregateArgs& args) {
  const cuda::DeviceScope scope(device_);
  cuda::gather_features(
      {stream_, limits_, tuning_, args.choice}, args.rows, args.reduction, args.x,
      cuda::partials_in_scratch(*this, args.rows, args.reduction, args.out.cols),
      {args.out, args.argmax, args.reduction == Reduction::Mean, args.accumulate});
}

void CudaBackend::max_backward(const MaxBackwardArgs& args) {
  const cuda::DeviceScope scope(device_);
  const PlannedRows& rows = args.transpose;
  const cuda::Terms<float> terms{rows.csr.indices, rows.csr.weights, args.out_gradient,
                                 args.positions, args.argmax};
  cuda::gather<cuda::Fold::SumOfWinners>(
      {stream_, limits_, tuning_}, rows, terms,
      cuda::partials_in_scratch(*this, rows, Reduction::Sum, args.x_gradient.cols),
      {.out = args.x_gradient, .accumulate = args.accumulate});
}

}  // namespace hopvec::kernels

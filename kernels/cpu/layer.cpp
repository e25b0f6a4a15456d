// y[v] = epilogue(COMBINE(self[v], AGGREGATE(neighbors)[v]) * weights + bias).
//
// A thread takes a tile of rows through every step while the tile is in its own cache.
// No row's result depends on the tiles or the threads, so it is deterministic.
#include "kernels/common/layer.hpp"

#include <omp.h>

#include <algorithm>

#include "kernels/common/activate.hpp"
#include "kernels/cpu/aggregate.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/layer_tile.hpp"

namespace hopvec::kernels {
namespace {

constexpr std::int64_t kTileRows = 4 * cpu::kProductRows;
constexpr std::int64_t kTilesEachTask = 16;

// One thread's work space.
struct Tile {
  MatrixView<float> combined;
  MatrixView<float> product;

  static std::int64_t stride_for(const FusedLayerShape& shape) {
    // An odd number of cache lines keeps the tile's rows out of each other's cache sets.
    return (ceil_div(shape.depth() + round_up(shape.out_width, cpu::kProductCols), 16) | 1) * 16;
  }

  Tile(const FusedLayerShape& shape, float* memory)
      : product{memory, kTileRows, round_up(shape.out_width, cpu::kProductCols),
                stride_for(shape)} {
    combined = {memory + product.cols, kTileRows, shape.depth(), product.stride};
    // A short tile's product also reads the rows after it.
    std::fill_n(memory, kTileRows * product.stride, 0.0F);
  }
};

void combine(const FusedLayerArgs& args, const OrderedRows& ordered,
             const cpu::RowAggregator& aggregator, std::int64_t first, MatrixView<float> combined) {
  const FusedLayerShape& shape = args.shape;
  if (shape.combine != Combine::None) {
    cpu::read_tile(args.self, {first, ordered.ids}, combined.col_block(0, shape.self_width));
  }
  const cpu::Gather all{.csr = ordered.rows.csr,
                        .reduction = args.reduction,
                        .x = args.neighbors,
                        .argmax = args.argmax,
                        .accumulate = shape.combine == Combine::Sum,
                        .argmax_ids = ordered.ids,
                        .shifts = ordered.shifts};
  cpu::Gather gather = all.rows(first, combined.rows);
  gather.out = combined.col_block(shape.neighbor_offset(), shape.neighbor_width);
  aggregator.reduce_rows(gather, first);
  if (!args.aggregate.empty()) cpu::write_tile(gather.out, {first, ordered.ids}, args.aggregate);
}

/// Those of the tile at `first`, or as many as a core's cache holds beside the weights.
template <typename T>
cpu::RowsAhead rows_ahead(const CsrView& csr, std::int64_t first, MatrixView<const T> x) {
  constexpr std::int64_t kMostBytes = 192 << 10;
  constexpr std::int64_t kSize = sizeof(T);
  if (first >= csr.rows || !cpu::worth_prefetching(x)) return {};
  const std::int64_t begin = csr.offsets[first];
  const std::int64_t end = std::min(csr.offsets[std::min(first + kTileRows, csr.rows)],
                                    begin + kMostBytes / (x.cols * kSize));
  return {csr.indices + begin,
          csr.indices + end,
          {reinterpret_cast<const std::byte*>(x.data), x.rows, x.cols * kSize, x.stride * kSize}};
}

}  // namespace

Fusion CpuBackend::fusion(const FusedLayerShape& shape) const {
  // Every tile reads all the weights. Past a core's cache, a blocked GEMM is the better tool.
  constexpr std::int64_t kMostWeights = 128 << 10;
  return shape.depth() * shape.out_width <= kMostWeights ? Fusion::Worthwhile : Fusion::Possible;
}

void CpuBackend::fused_layer(const FusedLayerArgs& args) {
  const FusedLayerShape& shape = args.shape;
  const int threads = static_cast<int>(
      std::min<std::int64_t>(ceil_div(shape.rows, kTileRows * kTilesEachTask), threads_));
  const std::int64_t tile_floats = kTileRows * Tile::stride_for(shape);
  ScratchLayout layout;
  const OrderedRows ordered = cpu::in_best_order(args.rows, args.neighbors);
  cpu::RowAggregator aggregator(ordered.rows, args.reduction, shape.neighbor_width, layout);
  const auto packed =
      layout.add<float>(shape.depth() * round_up(shape.out_width, cpu::kProductCols));
  const auto tiles = layout.add<float>(threads * tile_floats);
  std::byte* const memory = scratch(layout.bytes());

  cpu::pack_weights(args, packed.in(memory));
  aggregator.reduce_chunks({.csr = ordered.rows.csr,
                            .reduction = args.reduction,
                            .x = args.neighbors,
                            .shifts = ordered.shifts},
                           memory, cpu::threads_for(args.rows.csr, shape.neighbor_width, threads_));
  const auto run_tile = [&](const Tile& tile, std::int64_t first) {
    const std::int64_t count = std::min(kTileRows, shape.rows - first);
    combine(args, ordered, aggregator, first, tile.combined.row_block(0, count));
    const auto ahead = [&](auto x) { return rows_ahead(ordered.rows.csr, first + kTileRows, x); };
    cpu::multiply_tile(tile.combined, packed.in(memory), tile.product,
                       std::visit(ahead, args.neighbors));
    const MatrixView<float> z = tile.product.row_block(0, count).col_block(0, shape.out_width);
    const cpu::TileRows rows{first, ordered.ids};
    float norms[kTileRows];
    activate({args.epilogue, z, args.bias, norms});
    cpu::write_tile(z, rows, args.y);
    if (args.norms == nullptr) return;
    for (std::int64_t row = 0; row < count; ++row) args.norms[rows[row]] = norms[row];
  };
  if (threads == 1) {  // Even a parallel region of one thread costs a system call.
    const Tile tile(shape, tiles.in(memory));
    for (std::int64_t first = 0; first < shape.rows; first += kTileRows) run_tile(tile, first);
    return;
  }
#pragma omp parallel num_threads(threads)
  {
    const Tile tile(shape, tiles.in(memory) + omp_get_thread_num() * tile_floats);
#pragma omp for schedule(dynamic, kTilesEachTask)
    for (std::int64_t first = 0; first < shape.rows; first += kTileRows) run_tile(tile, first);
  }
}

}  // namespace hopvec::kernels

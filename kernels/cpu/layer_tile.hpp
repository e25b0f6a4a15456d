// The dense steps of the fused layer on the CPU, each on one tile of rows and by one thread.
#pragma once

#include <cstdint>

#include "kernels/common/layer.hpp"

namespace hopvec::kernels::cpu {

/// A tile's product is computed this many rows at a time.
inline constexpr std::int64_t kProductRows = 6;
/// Packed weights and a tile's product have a multiple of this many columns.
inline constexpr std::int64_t kProductCols = 16;

/// Rearranges weights into the panels of columns that multiply_tile reads in order.
void pack_weights(const FusedLayerArgs& layer, float* packed);

/// The rows that the next tile will gather.
struct RowsAhead {
  const NodeId* next = nullptr;
  const NodeId* end = nullptr;
  MatrixView<const std::byte> x = {};
};

/// product = tile * weights, both padded as above. That leaves memory idle, so it also prefetches.
void multiply_tile(MatrixView<const float> tile, const float* packed, MatrixView<float> product,
                   RowsAhead ahead);

/// The rows of a layer's matrices that a tile stands for.
struct TileRows {
  std::int64_t first = 0;
  const NodeId* ids = nullptr;  ///< Optional: see OrderedRows.

  [[nodiscard]] std::int64_t operator[](std::int64_t row) const {
    return ids == nullptr ? first + row : ids[first + row];
  }
};

void read_tile(const Features& from, TileRows rows, MatrixView<float> tile);

/// Writes past the caches if `to` is large.
void write_tile(MatrixView<const float> tile, TileRows rows, MatrixView<float> to);

}  // namespace hopvec::kernels::cpu

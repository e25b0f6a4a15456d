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

/// product = tile * weights, both padded as above.
void multiply_tile(MatrixView<const float> tile, const float* packed, MatrixView<float> product);

/// Copies `to.rows` rows of `from`, starting at `first`, and past the caches if asked.
void copy_rows(const Features& from, std::int64_t first, MatrixView<float> to, bool stream = false);

}  // namespace hopvec::kernels::cpu

// The products of a tile of candidates with a strip of queries. A tile's scores have a row for each
// candidate and the queries along the lanes, so nothing is reduced across lanes, and candidates are
// read where they lie.
#pragma once

#include <cstdint>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels::cpu {

inline constexpr std::int64_t kTileCandidates = 96;
inline constexpr std::int64_t kWidestVector = 16;

/// An odd number of cache lines, so that a column's elements fall in different sets.
inline std::int64_t padded_stride(std::int64_t cols) {
  return (ceil_div(cols, kWidestVector) | 1) * kWidestVector;
}

/// How many queries of this width stay in a core's cache together.
std::int64_t strip_queries(std::int64_t queries, std::int64_t width);

/// Sets `to`, which has a padded stride, to the transpose of `from`, and zeroes its padding.
void transpose_padded(MatrixView<const float> from, MatrixView<float> to);

struct TileProduct {
  bool transpose_a = false;
  bool accumulate = false;
  MatrixView<const float> ahead = {};  ///< It is brought into the cache meanwhile.
};

/// out = a * b, where b's rows are aligned and can be read up to a multiple of kWidestVector. Each
/// element is one chain of multiply-adds, so it has the bits of chained_dot().
void multiply(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out,
              const TileProduct& how = {});
float chained_dot(const float* a, const float* b, std::int64_t width);

}  // namespace hopvec::kernels::cpu

// The last rows of a sampled batch read no neighbour, and no loss reads them. Only the host looks
// for such rows, as a GPU would have to be waited for, and only if they are half or more.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/dense.hpp"

namespace hopvec {

/// After these, no row has entries.
inline std::int64_t rows_before_idle(const CsrView& csr) {
  if (csr.device.kind != DeviceKind::Cpu) return csr.rows;
  const std::int64_t rows =
      std::lower_bound(csr.offsets, csr.offsets + csr.rows, csr.offsets[csr.rows]) - csr.offsets;
  return 2 * rows > csr.rows ? csr.rows : rows;
}

/// After these, every row is zeros.
inline std::int64_t rows_before_idle(MatrixView<const float> matrix) {
  if (matrix.device.kind != DeviceKind::Cpu) return matrix.rows;
  std::int64_t rows = matrix.rows;
  for (int found = 0; rows > 0; --rows) {
    const float* row = matrix.row(rows - 1);
    for (std::int64_t col = 0; col < matrix.cols; ++col) found |= row[col] != 0 ? 1 : 0;
    if (found != 0) break;
  }
  return 2 * rows > matrix.rows ? matrix.rows : rows;
}

/// As matmul, where `a` stands for a matrix that goes on with rows of zeros.
inline void multiply_first_rows(Context& context, MatrixView<const float> a,
                                MatrixView<const float> b, MatrixView<float> out,
                                const MatmulOptions& options) {
  matmul(context, a, b, out.row_block(0, a.rows), options);
  if (!options.accumulate) zero(context, out.row_block(a.rows, out.rows - a.rows));
}

}  // namespace hopvec

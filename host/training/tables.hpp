// The last steps that make a lookup encoder's table, on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hopvec/buffer.hpp"

namespace hopvec {

/// A row of zeros stays as it is.
inline void normalize_rows(HostMatrix<>& table) {
  for (std::int64_t i = 0; i < table.rows; ++i) {
    double square = 0;
    for (std::int64_t j = 0; j < table.cols; ++j) square += double{table(i, j)} * table(i, j);
    const double scale = square > 0 ? 1 / std::sqrt(square) : 0;
    for (std::int64_t j = 0; j < table.cols; ++j) {
      table(i, j) = static_cast<float>(table(i, j) * scale);
    }
  }
}

/// Sets the parts side by side, cut or padded with zeros to `width`. `balanced` first scales each
/// part's rows to unit length.
inline HostMatrix<> join_parts(std::vector<HostMatrix<>> parts, std::int64_t width, bool balanced) {
  auto table = HostMatrix<>::zeros(parts.front().rows, width);
  std::int64_t first = 0;
  for (HostMatrix<>& part : parts) {
    if (balanced) normalize_rows(part);
    const std::int64_t count = std::min(part.cols, width - first);
    for (std::int64_t i = 0; i < table.rows; ++i) {
      std::copy_n(part.view().row(i), count, table.view().row(i) + first);
    }
    first += count;
  }
  return table;
}

}  // namespace hopvec

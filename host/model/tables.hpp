// The last steps that make a lookup encoder's table, on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/runtime/host_threads.hpp"

namespace hopvec {

/// A row of zeros stays as it is.
inline void normalize_rows(HostMatrix<>& table, int threads = 1) {
  for_each_host_row(threads, table.rows, [&](std::int64_t i) {
    double square = 0;
    for (std::int64_t j = 0; j < table.cols; ++j) square += double{table(i, j)} * table(i, j);
    const double scale = square > 0 ? 1 / std::sqrt(square) : 0;
    for (std::int64_t j = 0; j < table.cols; ++j) {
      table(i, j) = static_cast<float>(table(i, j) * scale);
    }
  });
}

/// Sets the parts side by side, cut or padded with zeros to `width`. If there are several,
/// `balanced` first scales each one's rows to unit length.
inline HostMatrix<> join_parts(const Context& context, std::vector<HostMatrix<>> parts,
                               std::int64_t width, bool balanced) {
  if (parts.size() == 1 && parts.front().cols == width) return std::move(parts.front());
  auto table = HostMatrix<>::zeros(parts.front().rows, width);
  std::int64_t first = 0;
  for (HostMatrix<>& part : parts) {
    if (balanced) normalize_rows(part, host_threads(context));
    const std::int64_t count = std::min(part.cols, width - first);
    for_each_host_row(host_threads(context), table.rows, [&](std::int64_t i) {
      std::copy_n(part.view().row(i), count, table.view().row(i) + first);
    });
    first += count;
  }
  return table;
}

}  // namespace hopvec

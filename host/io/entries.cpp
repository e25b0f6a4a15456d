#include "host/io/entries.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "host/graph/sorted_rows.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {

void Entries::mirror() {
  if (!std::exchange(symmetric, false)) return;
  const std::size_t listed = row.size();
  for (std::size_t entry = 0; entry < listed; ++entry) {
    if (row[entry] != col[entry]) add(col[entry], row[entry], values[entry]);
  }
}

void check_declared_size(const std::string& file, std::int64_t rows, std::int64_t cols,
                         std::int64_t entries) {
  constexpr std::int64_t kLargest = std::numeric_limits<NodeId>::max();
  constexpr std::int64_t kAlwaysAllowed = 1 << 21;
  constexpr std::int64_t kMostForAnEntry = 64;
  require(std::min({rows, cols, entries}) >= 0 && std::max(rows, cols) <= kLargest,
          "{}: it declares {} x {} with {} entries, but each size must be from 0 to {}", file, rows,
          cols, entries, kLargest);
  require((std::max(rows, cols) - kAlwaysAllowed) / kMostForAnEntry <= entries,
          "{}: it declares {} x {}, which is too large for its {} entries", file, rows, cols,
          entries);
}

Csr to_csr(Entries entries) {
  entries.mirror();
  return sorted_rows({entries.rows, entries.cols, entries.row, entries.col, entries.values},
                     Repeats::AddUp);
}

}  // namespace hopvec::io

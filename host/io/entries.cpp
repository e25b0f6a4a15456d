#include "host/io/entries.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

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
  std::vector<std::int64_t> order(entries.row.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](std::int64_t entry) {
    return entries.row[entry] * entries.cols + entries.col[entry];
  };
  if (!std::ranges::is_sorted(order, {}, place)) std::ranges::stable_sort(order, {}, place);
  Csr csr{entries.rows, entries.cols, std::vector<std::int64_t>(entries.rows + 1)};
  std::int64_t previous = -1;
  for (const std::int64_t entry : order) {
    if (std::exchange(previous, place(entry)) != place(entry)) {
      ++csr.offsets[entries.row[entry] + 1];
      csr.indices.push_back(entries.col[entry]);
      csr.weights.push_back(0);
    }
    csr.weights.back() += entries.values[entry];
  }
  std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
  return csr;
}

}  // namespace hopvec::io

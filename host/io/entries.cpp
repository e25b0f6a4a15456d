#include "host/io/entries.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "host/runtime/pieces.hpp"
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
  const auto place = [&](std::int64_t entry) {
    return entries.row[entry] * entries.cols + entries.col[entry];
  };
  std::vector<std::int64_t> next;
  resize_huge(next, entries.rows + 1);
  for (const NodeId row : entries.row) ++next[row + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<std::int64_t> order;
  resize_huge(order, entries.row.size());
  for (std::int64_t entry = 0; entry < std::ssize(order); ++entry)
    order[next[entries.row[entry]]++] = entry;
  for_each_item(entries.rows, [&](std::int64_t row) {
    const std::span run(order.begin() + (row == 0 ? 0 : next[row - 1]), order.begin() + next[row]);
    if (!std::ranges::is_sorted(run, {}, place)) std::ranges::stable_sort(run, {}, place);
  });
  Csr csr{entries.rows, entries.cols};
  resize_huge(csr.offsets, entries.rows + 1);
  reserve_huge(csr.indices, order.size());
  reserve_huge(csr.weights, order.size());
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

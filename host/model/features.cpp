#include "host/model/features.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

/// A gather costs several times as much as a dense product for each element.
constexpr double kMostSparseDensity = 0.15;

using Entry = std::pair<NodeId, float>;

std::pair<std::int64_t, std::int64_t> shape_of(const Features& features) {
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) return {dense->rows, dense->cols};
  const Csr& sparse = std::get<Csr>(features);
  return {sparse.rows, sparse.cols};
}

void read_sparse_row(CsrView csr, std::int64_t row, std::vector<Entry>& entries) {
  for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
    entries.emplace_back(csr.indices[e], weight_at(csr, e));
  }
  std::ranges::sort(entries);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (entries[i].first != entries[i - 1].first) continue;
    entries[i].second += std::exchange(entries[i - 1].second, 0);
  }
}

/// Calls visit(row, entries) with each row's sorted entries that are not zero.
template <typename Visit>
void for_each_row(const Features& features, bool scale, const Visit& visit) {
  const auto [rows, cols] = shape_of(features);
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < rows; ++row) {
    entries.clear();
    if (const auto* dense = std::get_if<HostMatrix<>>(&features)) {
      for (NodeId col = 0; col < cols; ++col) entries.emplace_back(col, (*dense)(row, col));
    } else {
      read_sparse_row(std::get<Csr>(features).view(), row, entries);
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.second == 0; });
    if (scale) {
      double total = 0;
      for (const Entry& entry : entries) total += std::abs(entry.second);
      for (Entry& entry : entries) entry.second = static_cast<float>(entry.second / total);
    }
    visit(row, std::span<const Entry>(entries));
  }
}

}  // namespace

FeatureSummary summarize(const Features& features, NodeId nodes) {
  require(!std::holds_alternative<std::monostate>(features),
          "this encoder reads node features, and none were given");
  const auto [rows, cols] = shape_of(features);
  require(rows == nodes, "the features have {} rows, but the graph has {} nodes", rows, nodes);
  require(cols > 0 && cols <= std::numeric_limits<NodeId>::max(),
          "the features must have from 1 to 2^31 - 1 columns, not {}", cols);
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) {
    require(std::ssize(dense->values) == rows * cols, "the features hold {} values, not {} x {}",
            dense->values.size(), rows, cols);
  } else {
    check_csr(std::get<Csr>(features).view(), "the features");
  }
  FeatureSummary summary{cols};
  std::int64_t count = 0;
  for_each_row(features, false, [&](std::int64_t row, std::span<const Entry> entries) {
    count += std::ssize(entries);
    for (const auto& [col, value] : entries) {
      require(std::isfinite(value), "feature {} of node {} is {}", col, row, value);
      summary.has_negative = summary.has_negative || value < 0;
    }
  });
  summary.sparse = count <= kMostSparseDensity * static_cast<double>(rows * cols);
  return summary;
}

HostMatrix<> dense_features(const Features& features, bool scale) {
  const auto [rows, cols] = shape_of(features);
  auto dense = HostMatrix<>::zeros(rows, cols);
  for_each_row(features, scale, [&](std::int64_t row, std::span<const Entry> entries) {
    for (const auto& [col, value] : entries) dense(row, col) = value;
  });
  return dense;
}

Csr sparse_features(const Features& features, bool scale) {
  const auto [rows, cols] = shape_of(features);
  Csr sparse{rows, cols};
  for_each_row(features, scale, [&](std::int64_t, std::span<const Entry> entries) {
    for (const auto& [col, value] : entries) {
      sparse.indices.push_back(col);
      sparse.weights.push_back(value);
    }
    sparse.offsets.push_back(std::ssize(sparse.indices));
  });
  return sparse;
}

}  // namespace hopvec

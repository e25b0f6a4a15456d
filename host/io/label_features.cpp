// A label among the features would be learnt, and give a score that means nothing.
#include <algorithm>
#include <cmath>

#include "host/graph/csr.hpp"
#include "host/io/feature_cells.hpp"
#include "host/io/features.hpp"

namespace hopvec::io {
namespace {

float value_at(const Features& features, std::int64_t node, NodeId col) {
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) return (*dense)(node, col);
  const Csr& sparse = std::get<Csr>(features);
  for (std::int64_t e = sparse.offsets[node]; e < sparse.offsets[node + 1]; ++e) {
    if (sparse.indices[e] == col) return sparse.weights[e];
  }
  return 0;
}

/// The column's features start at `first`.
bool holds_labels(const Features& features, const FeatureColumn& column, NodeId first, double shift,
                  const Labels& labels) {
  const CsrView of_nodes = labels.of_nodes.view();
  const std::vector<std::string>& categories = column.categories;
  for (std::int64_t node = 0; node < of_nodes.rows; ++node) {
    if (row_length(of_nodes, node) == 0) continue;
    const std::string& label = labels.classes[of_nodes.indices[of_nodes.offsets[node]]];
    if (categories.empty()) {
      const std::optional<double> number = cell_value(label);
      if (!number) return false;
      const float own = value_at(features, node, first);
      const bool both_missing = std::isnan(*number) && std::isnan(own);
      if (!both_missing && own != static_cast<float>(*number - shift)) return false;
    } else {
      const auto found = std::ranges::find(categories, category_name(label));
      const auto place = static_cast<NodeId>(found - categories.begin());
      if (found == categories.end() || value_at(features, node, first + place) == 0) return false;
    }
  }
  return true;
}

void erase_features(HostMatrix<>& dense, NodeId first, NodeId count) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < dense.values.size(); ++at) {
    const auto col = static_cast<NodeId>(at % dense.cols);
    if (col < first || col >= first + count) dense.values[kept++] = dense.values[at];
  }
  dense.values.resize(kept);
  dense.cols -= count;
}

void erase_features(Csr& sparse, NodeId first, NodeId count) {
  Csr rest{sparse.rows, sparse.cols - count};
  for (std::int64_t node = 0; node < sparse.rows; ++node) {
    for (std::int64_t e = sparse.offsets[node]; e < sparse.offsets[node + 1]; ++e) {
      const NodeId col = sparse.indices[e];
      if (col >= first && col < first + count) continue;
      rest.indices.push_back(col < first ? col : col - count);
      rest.weights.push_back(sparse.weights[e]);
    }
    rest.offsets.push_back(std::ssize(rest.indices));
  }
  sparse = std::move(rest);
}

}  // namespace

std::vector<std::size_t> leave_out_labels(Features& features, FeatureLayout& layout,
                                          const Labels& labels) {
  std::vector<std::size_t> places;
  NodeId first = 0;
  for (std::size_t place = 0; place < layout.columns.size(); ++place) {
    FeatureColumn& column = layout.columns[place];
    const auto count = static_cast<NodeId>(column.features());
    if (count > 0 && holds_labels(features, column, first, layout.shifts[first], labels)) {
      auto* dense = std::get_if<HostMatrix<>>(&features);
      dense ? erase_features(*dense, first, count)
            : erase_features(std::get<Csr>(features), first, count);
      layout.shifts.erase(layout.shifts.begin() + first, layout.shifts.begin() + first + count);
      column = {.name = column.name, .left_out = true};
      places.push_back(place);
    } else {
      first += count;
    }
  }
  return places;
}

}  // namespace hopvec::io

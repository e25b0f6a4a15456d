// The matrices that encoders and solvers make on the host.
#pragma once

#include <span>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "host/graph/entries.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

/// For each entry, weigh(row, column, its own weight).
template <typename Weigh>
std::vector<float> new_weights(CsrView rows, const Weigh& weigh) {
  std::vector<float> weights;
  weights.reserve(rows.entries);
  for_each_entry(rows, [&](NodeId row, NodeId column, float weight) {
    weights.push_back(static_cast<float>(weigh(row, column, weight)));
  });
  return weights;
}

/// A plan of `rows` with those weights.
template <typename Weigh>
AggregationPlan reweighted(Context& context, CsrView rows, const Weigh& weigh,
                           bool backward = false) {
  const std::vector<float> weights = new_weights(rows, weigh);
  rows.weights = weights.data();
  return {context, rows, {.backward = backward}};
}

/// To the row that end_row() will end.
inline void add_entry(Csr& rows, NodeId column, double weight) {
  rows.indices.push_back(column);
  rows.weights.push_back(static_cast<float>(weight));
}

inline void end_row(Csr& rows) {
  rows.offsets.push_back(std::ssize(rows.indices));
}

inline std::span<const NodeId> row_of(const Csr& rows, std::int64_t row) {
  return {rows.indices.data() + rows.offsets[row], rows.indices.data() + rows.offsets[row + 1]};
}

inline HostMatrix<> identity_matrix(std::int64_t size) {
  auto matrix = HostMatrix<>::zeros(size, size);
  for (std::int64_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

/// Rows on which a walk can always go on: without the entries of weight 0, and with a self-loop of
/// the mean weight in each empty row. Throws Error on a negative weight.
inline Csr walkable(CsrView rows) {
  double total = 0;
  double count = 0;
  for_each_entry(rows, [&](NodeId, NodeId, float weight) {
    require(weight >= 0, "an edge weighs {}, but this method needs weights that are not negative",
            weight);
    total += weight;
    count += weight > 0 ? 1 : 0;
  });
  Csr edges{rows.rows, rows.cols};
  edges.indices.reserve(rows.entries + rows.rows);
  edges.weights.reserve(rows.entries + rows.rows);
  for (NodeId row = 0; row < rows.rows; ++row) {
    for_each_entry(rows, row, [&](NodeId column, float weight) {
      if (weight > 0) add_entry(edges, column, weight);
    });
    if (std::ssize(edges.indices) == edges.offsets.back()) {
      add_entry(edges, row, count > 0 ? total / count : 1);
    }
    end_row(edges);
  }
  return edges;
}

}  // namespace hopvec

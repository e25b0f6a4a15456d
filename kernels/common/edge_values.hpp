// The steps that turn values in the caller's order of edges into the weights that the aggregation
// kernels read, entry by entry, and that take those weights' gradients back.
//
// GCN's weight for the entry (v, u) with the value a is w = a * s[v] * s[u], where s = D^-1/2 and D
// is a row's total value. With g for the gradient of w, that of a is
//   g * s[v] * s[u] - s[v]^2 / 2 * (the sum of g * w over row v and over column v).
#pragma once

#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/common/topology.hpp"

namespace hopvec::kernels {

struct EdgeValues {
  const float* given = nullptr;  ///< Null means that all are 1.
  std::int64_t edges = 0;
  float loop_weight = 1;
  const std::uint64_t* last_loops = nullptr;  ///< For SelfLoops::ExactlyOne: see ListEdges.

  HOPVEC_HOST_DEVICE float operator[](std::int64_t edge) const {
    if (edge >= edges) {
      if (last_loops == nullptr || last_loops[edge - edges] == 0) return loop_weight;
      edge = static_cast<std::int64_t>(last_loops[edge - edges]) - 1;
    }
    return given == nullptr ? 1 : given[edge];
  }
  [[nodiscard]] bool all_one() const { return given == nullptr && loop_weight == 1; }
};

struct CheckValues {
  std::int64_t items;
  const float* values;
  float least;
  bool only_finite;  ///< Otherwise an overflow passes, for the caller to find in the result.
  FirstPlace* bad;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t edge, auto atomics) const {
    const bool finite = std::fabs(values[edge]) <= FLT_MAX;
    if (finite ? values[edge] < least : only_finite) bad->note(edge, atomics);
  }
};

/// An item is an entry.
struct ArrangeValues {
  std::int64_t items;
  Entries entries;
  EdgeValues values;
  /// Optional, for the transpose of a mean: the matrix's, whose rows' lengths divide the values.
  const std::int64_t* mean_offsets;
  float* weights;
  const std::byte* routes = nullptr;  ///< Optional: a faster way for a CPU, to the same result.

  HOPVEC_HOST_DEVICE void operator()(std::int64_t entry, auto /*atomics*/) const {
    write(entry, values[entries.edge(entry)]);
  }
  HOPVEC_HOST_DEVICE void write(std::int64_t entry, float weight) const {
    if (mean_offsets != nullptr) {
      const std::int64_t* ends = mean_offsets + entries.indices[entry];
      weight /= static_cast<float>(ends[1] - ends[0]);
    }
    weights[entry] = weight;
  }
};

/// For a part of a matrix that has the whole one's rows.
struct DivideByLength {
  const std::int64_t* whole_offsets;
  float* weights;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    weights[entry] /= static_cast<float>(whole_offsets[row + 1] - whole_offsets[row]);
  }
};

/// Like SumWeights, it is followed by FoldPieces.
struct SumValues {
  CutRows cut;
  Entries entries;
  EdgeValues values;
  double* totals;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    double sum = 0;
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      sum += values[entries.edge(entry)];
    }
    totals[piece.id] = sum;
  }
};

/// An item is a row. A negative total, which only a trusted caller can pass, gives NaN.
struct GcnScales {
  std::int64_t items;
  Entries entries;
  const double* totals;  ///< Null if every value is 1.
  double* scales;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const double total = totals == nullptr ? static_cast<double>(entries.length(row))
                                           : totals[entries.cut.first_piece(row)];
    scales[row] = total == 0 ? 0 : 1 / std::sqrt(total);
  }
};

/// An entry gets the same bits in the matrix and in its transpose.
struct GcnWeights {
  Entries entries;
  bool transposed;
  EdgeValues values;
  const double* scales;
  float* weights;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    const NodeId col = entries.indices[entry];
    weights[entry] = entries.dropped(row) ? 0
                                          : static_cast<float>(values[entries.edge(entry)] *
                                                               scales[transposed ? col : row] *
                                                               scales[transposed ? row : col]);
  }
};

/// The gradient of a maximum's weights: a dot product over the columns in which the entry won.
struct WinnerDots {
  Entries entries;
  MatrixView<const float> out_gradient;
  MatrixView<const float> x;
  MatrixView<const std::int32_t> argmax;
  float* dots;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    if (entries.dropped(row)) return;
    const std::int64_t position = entry - entries.cut.offsets[row];
    const float* neighbor = x.row(entries.indices[entry]);
    float sum = 0;
    for (std::int64_t col = 0; col < x.cols; ++col) {
      if (argmax.row(row)[col] == position) sum += out_gradient.row(row)[col] * neighbor[col];
    }
    dots[entry] = sum;
  }
};

/// Each edge's g * w.
struct GcnTerms {
  Entries entries;
  EdgeValues values;
  const double* scales;
  const float* dots;
  float* terms;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    const std::int64_t edge = entries.edge(entry);
    terms[edge] = entries.dropped(row)
                      ? 0
                      : static_cast<float>(scales[row] * scales[entries.indices[entry]] *
                                           values[edge] * dots[entry]);
  }
};

/// Writes each edge's gradient from those of the entries' weights.
struct ReturnToEdges {
  Entries entries;
  std::int64_t edges = 0;
  const float* dots = nullptr;
  float* gradient = nullptr;
  bool mean = false;
  const double* scales = nullptr;  ///< For GCN, like the rest.
  const double* row_terms = nullptr;
  const double* column_terms = nullptr;
  CutRows columns = {};

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    const std::int64_t edge = entries.edge(entry);
    if (edge >= edges) return;
    if (entries.dropped(row)) {  // The loop that stands for it ends its node's row.
      row = entries.indices[entry];
      entry = entries.cut.offsets[row + 1] - 1;
    }
    float result = dots[entry];
    if (mean) result /= static_cast<float>(entries.length(row));
    if (scales != nullptr) {
      const double terms =
          row_terms[entries.cut.first_piece(row)] + column_terms[columns.first_piece(row)];
      result = static_cast<float>(
          scales[row] * (result * scales[entries.indices[entry]] - scales[row] * terms / 2));
    }
    gradient[edge] = result;
  }
};

}  // namespace hopvec::kernels

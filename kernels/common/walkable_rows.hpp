// The steps that check a matrix, and make of it rows that are sorted, hold neither repeats nor
// weights of 0, and have a largest weight of 1.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "kernels/common/row_pieces.hpp"

namespace hopvec::kernels {

/// All that the host learns of the rows.
struct RowFindings {
  FirstPlace bad_row;
  FirstPlace bad_entry;
  FirstPlace negative_row;
  FirstPlace negative_entry;
  FirstPlace unsorted_row;
  FirstPlace repeating_row;
  FirstPlace uneven_row;  ///< Whose merged weights differ.
  std::uint64_t merged_entries;
};

/// A value that To cannot hold becomes kNoNode, which CheckEntries then finds.
template <typename From, typename To>
struct CopyIndices {
  std::int64_t items;
  const From* from;
  To* to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const auto value = static_cast<To>(from[item]);
    to[item] = value == from[item] ? value : kNoNode;
  }
};

/// An item is a row. No other step may run until this one has found nothing.
struct CheckOffsets {
  std::int64_t items;
  const std::int64_t* offsets;
  RowFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto atomics) const {
    constexpr std::uint64_t kLongestRow = std::numeric_limits<NodeId>::max();
    const std::int64_t begin = offsets[row];
    const std::int64_t end = offsets[row + 1];
    const std::uint64_t size = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
    if (begin > end || size > kLongestRow) findings->bad_row.note(row, atomics);
  }
};

struct CheckEntries {
  CutRows cut;
  std::int64_t cols;
  const NodeId* nodes;
  const float* weights;  ///< May be null.
  RowFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto atomics) const {
    // The first loops have no branch, and only a fault is then looked for.
    int faults = 0;
    int falls = 0;
    int repeats = 0;
    const auto bound = static_cast<std::uint32_t>(cols);
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      faults += static_cast<std::uint32_t>(nodes[entry]) >= bound;
    }
    for (std::int64_t entry = piece.begin; weights != nullptr && entry < piece.end; ++entry) {
      faults += 2 - (weights[entry] >= 0) - (weights[entry] <= FLT_MAX);
    }
    const std::int64_t second = piece.begin == piece.row_begin ? piece.begin + 1 : piece.begin;
    for (std::int64_t entry = second; entry < piece.end; ++entry) {
      falls += nodes[entry] < nodes[entry - 1];
      repeats += nodes[entry] == nodes[entry - 1];
    }
    if (faults != 0) note_faults(piece, atomics);
    if (falls != 0) findings->unsorted_row.note(piece.row, atomics);
    if (repeats != 0) findings->repeating_row.note(piece.row, atomics);
  }

 private:
  HOPVEC_HOST_DEVICE void note_faults(const Piece& piece, auto atomics) const {
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      const float weight = weights == nullptr ? 1 : weights[entry];
      if (!in_range(nodes[entry], cols) || !(std::fabs(weight) <= FLT_MAX)) {
        findings->bad_entry.note(entry, atomics);
        return;
      }
      if (weight < 0) {
        findings->negative_row.note(piece.row, atomics);
        findings->negative_entry.note(entry, atomics);
      }
    }
  }
};

/// Sorted rows, as runs of one node. A run belongs to the piece in which it starts.
struct Runs {
  const NodeId* nodes;
  const float* weights;     ///< May be null.
  const double* continued;  ///< From SumContinuedRuns; null if nothing repeats.

  /// Moves `entry` past those of `node`, to `end` at most, and returns their weight.
  HOPVEC_HOST_DEVICE double pass(NodeId node, std::int64_t& entry, std::int64_t end) const {
    double sum = 0;
    for (; entry < end && nodes[entry] == node; ++entry) {
      sum += weights == nullptr ? 1 : weights[entry];
    }
    return sum;
  }

  /// Likewise for a run that started in an earlier piece.
  HOPVEC_HOST_DEVICE double pass_continued(const Piece& piece, std::int64_t& entry) const {
    return entry == piece.row_begin ? 0 : pass(nodes[entry - 1], entry, piece.end);
  }

  /// Calls visit(node, weight) for each of the piece's runs that has weight.
  template <typename Visit>
  HOPVEC_HOST_DEVICE void for_each(const Piece& piece, const Visit& visit) const {
    std::int64_t entry = piece.begin;
    pass_continued(piece, entry);
    while (entry < piece.end) {
      const NodeId node = nodes[entry];
      double weight = pass(node, entry, piece.end);
      for (std::int64_t next = entry, id = piece.id + 1;
           next < piece.row_end && nodes[next] == node; next += kPieceEntries) {
        weight += continued[id++];
      }
      if (weight > 0) visit(node, weight);
    }
  }
};

struct SumContinuedRuns {
  CutRows cut;
  Runs runs;
  double* continued;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    std::int64_t entry = piece.begin;
    continued[piece.id] = runs.pass_continued(piece, entry);
  }
};

struct CountRuns {
  CutRows cut;
  Runs runs;
  std::uint64_t* counts;  ///< For each piece.
  /// For each row, from zero: the bits of a double, which are ordered as positive numbers are.
  std::uint64_t* largest;
  RowFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto atomics) const {
    std::uint64_t count = 0;
    double least = DBL_MAX;
    double most = 0;
    runs.for_each(piece, [&](NodeId /*node*/, double weight) {
      ++count;
      least = weight < least ? weight : least;
      most = weight > most ? weight : most;
    });
    counts[piece.id] = count;
    if (count == 0) return;
    std::uint64_t bits = 0;
    memcpy(&bits, &most, sizeof bits);
    std::uint64_t* own = largest + piece.row;
    const std::uint64_t held =
        piece.alone ? SerialAtomics::raise(own, bits) : atomics.raise(own, bits);
    if (least != most || (held != 0 && held != bits)) findings->uneven_row.note(piece.row, atomics);
  }
};

struct WriteRuns {
  CutRows cut;
  Runs runs;
  const std::uint64_t* running_counts;
  const std::uint64_t* largest;
  std::int64_t* offsets;
  NodeId* nodes;
  float* weights;  ///< Null if no row is uneven.

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    auto place = static_cast<std::int64_t>(sum_before(running_counts, piece.id));
    if (piece.id == piece.row_id) offsets[piece.row] = place;
    const std::uint64_t bits = largest[piece.row];
    double most = 0;
    memcpy(&most, &bits, sizeof most);
    runs.for_each(piece, [&](NodeId node, double weight) {
      const auto scaled = static_cast<float>(weight / most);
      if (weights != nullptr) weights[place] = scaled > FLT_MIN ? scaled : FLT_MIN;
      nodes[place++] = node;
    });
    if (piece.id == cut.pieces() - 1) offsets[cut.rows] = place;
  }
};

}  // namespace hopvec::kernels

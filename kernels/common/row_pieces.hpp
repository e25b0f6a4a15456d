// Plans are built in steps, each of which does one thing to every piece of a matrix's rows, or to
// every item of a list, in any order. Pieces are short, so a hub is the work of many threads. They
// meet only through sums over pieces, and through atomic minima, maxima and counts, so every back
// end computes the same bits.
#pragma once

#include <cmath>
#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/scalar.hpp"
#include "kernels/common/search.hpp"

namespace hopvec::kernels {

inline constexpr std::int64_t kPieceEntries = 64;
/// How many values one thread adds up at each level of a sum.
inline constexpr std::int64_t kFanIn = 64;

/// Up to kPieceEntries of a row's entries. Every row has a piece, and its last ones may be empty.
struct Piece {
  std::int64_t id;  ///< Among all pieces.
  std::int64_t begin;
  std::int64_t end;
  NodeId row;
  std::int64_t row_id;  ///< That of the row's first piece.
  std::int64_t row_begin;
  std::int64_t row_end;
  bool alone;  ///< In every step, one thread takes all the row's entries, in order.

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t row_size() const {
    return static_cast<std::uint32_t>(row_end - row_begin);
  }
  /// Those that are not empty.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t row_pieces() const {
    return ceil_div(row_size(), kPieceEntries);
  }
};

/// Numbers the pieces. A row's numbers follow from its own place, so they need no table.
struct CutRows {
  std::int64_t rows = 0;
  std::int64_t entries = 0;
  const std::int64_t* offsets = nullptr;

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t pieces() const {
    return entries / kPieceEntries + rows;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t first_piece(std::int64_t row) const {
    return offsets[row] / kPieceEntries + row;
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE NodeId row_with(std::int64_t id) const {
    return static_cast<NodeId>(
        first_position(static_cast<std::uint32_t>(rows),
                       [&](std::uint32_t row) { return first_piece(row + 1) > id; }));
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE Piece piece(NodeId row, std::int64_t id) const {
    const std::int64_t row_id = first_piece(row);
    const std::int64_t row_begin = offsets[row];
    const std::int64_t row_end = offsets[row + 1];
    const auto within = [=](std::int64_t entry) { return entry < row_end ? entry : row_end; };
    const std::int64_t begin = within(row_begin + (id - row_id) * kPieceEntries);
    const bool alone = row_end - row_begin <= kPieceEntries;
    return {id, begin, within(begin + kPieceEntries), row, row_id, row_begin, row_end, alone};
  }
};

/// A step that has no `items` has `cut` rows, and is handed each piece and the back end's atomics.
template <typename Step>
concept ItemStep = requires(Step step) {
  step.items;
};

/// Hands `body` each entry with its row. A GPU gives each entry a thread.
template <typename Body>
struct ForEachEntry {
  CutRows cut;
  Body body;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) body(piece.row, entry);
  }
};

/// The first place at which any thread found something. It starts as zero.
struct FirstPlace {
  std::uint64_t complement;

  HOPVEC_HOST_DEVICE void note(std::int64_t place, auto atomics) {
    atomics.raise(&complement, ~static_cast<std::uint64_t>(place));
  }
  [[nodiscard]] bool found() const { return complement != 0; }
  [[nodiscard]] std::int64_t place() const { return static_cast<std::int64_t>(~complement); }
};

/// The atomics of a thread that has the place to itself. Each returns what was there.
struct SerialAtomics {
  HOPVEC_HOST_DEVICE static std::uint64_t raise(std::uint64_t* place, std::uint64_t value) {
    const std::uint64_t held = *place;
    if (value > held) *place = value;
    return held;
  }
  HOPVEC_HOST_DEVICE static std::uint32_t lower(std::uint32_t* place, std::uint32_t value) {
    const std::uint32_t held = *place;
    if (value < held) *place = value;
    return held;
  }
  HOPVEC_HOST_DEVICE static std::uint64_t add(std::uint64_t* place, std::uint64_t value) {
    return (*place += value) - value;
  }
};

// Each row's total weight: one SumWeights, then a FoldPieces for each power of kFanIn. The order of
// the additions depends only on the row, and the total ends at the row's first piece.

struct SumWeights {
  CutRows cut;
  const float* weights;
  double* totals;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    double sum = 0;
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      sum += std::fabs(weights[entry]);
    }
    totals[piece.id] = sum;
  }
};

struct FoldPieces {
  CutRows cut;
  std::int64_t stride;
  double* totals;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    const std::int64_t first = piece.id - piece.row_id;
    const std::int64_t reach = stride * kFanIn;
    if (first + stride >= piece.row_pieces() || first % reach != 0) return;
    double sum = 0;
    for (std::int64_t k = first; k < first + reach && k < piece.row_pieces(); k += stride) {
      sum += totals[piece.row_id + k];
    }
    totals[piece.id] = sum;
  }
};

// Running sums of an array, in place, by Brent and Kung's tree. The level of a stride holds every
// stride-th value, and an item is a group of kFanIn of them. Sums wrap around, which leaves the
// difference of two exact.

/// For each level, upwards.
struct ScanGroups {
  std::int64_t items;
  std::int64_t size;
  std::int64_t stride;
  std::uint64_t* values;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t group, auto /*atomics*/) const {
    const std::int64_t before = group * kFanIn * stride - 1;
    std::uint64_t sum = 0;
    for (std::int64_t k = 1; k <= kFanIn && before + k * stride < size; ++k) {
      sum += values[before + k * stride];
      values[before + k * stride] = sum;
    }
  }
};

/// For each level, downwards. The levels above have completed the last value of each group.
struct CarryIntoGroups {
  std::int64_t items;
  std::int64_t size;
  std::int64_t stride;
  std::uint64_t* values;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t group, auto /*atomics*/) const {
    if (group == 0) return;
    const std::int64_t before = group * kFanIn * stride - 1;
    const std::uint64_t carry = values[before];
    for (std::int64_t k = 1; k < kFanIn && before + k * stride < size; ++k) {
      values[before + k * stride] += carry;
    }
  }
};

/// The sum of the values before `index`.
HOPVEC_HOST_DEVICE std::uint64_t sum_before(const std::uint64_t* running, std::int64_t index) {
  return index == 0 ? 0 : running[index - 1];
}

}  // namespace hopvec::kernels

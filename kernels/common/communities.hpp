// Steps that find an order of a square matrix's rows in which neighbours are close, by label
// propagation (Raghavan, Albert and Kumara, 2007), and that copy the matrix in such an order.
//
// In a round, a thread gives one row the commonest label among at most kVoters of its neighbours,
// so a hub costs no more than any other row. A round reads only the round before, and all its
// choices are hashes, so every back end finds the same labels.
#pragma once

#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/topology.hpp"

namespace hopvec::kernels {

/// With half as many, chance votes let one label overrun most communities.
inline constexpr int kVoters = 16;
inline constexpr int kLabelRounds = 10;

/// Rows this close in an order are taken to meet in the shared cache: 8 MiB at width 128.
inline constexpr NodeId kNearRows = 16384;

/// One to one for each round, and far cheaper than Philox.
HOPVEC_HOST_DEVICE std::uint32_t scrambled(std::uint32_t value, std::uint32_t round) {
  value = (value + round * 0x7F4A7C15U) * 0x9E3779B1U;
  value = (value ^ value >> 15) * 0x85EBCA6BU;
  return value ^ value >> 13;
}

/// A label is the number of some row.
struct PropagateLabels {
  std::int64_t items;  ///< The rows.
  const std::int64_t* offsets;
  const NodeId* indices;
  std::uint32_t round;
  const NodeId* before;  ///< Not read in round 0, in which each row is its own label.
  NodeId* after;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const NodeId own = label_of(static_cast<NodeId>(row));
    const std::int64_t first = offsets[row];
    const std::int64_t length = offsets[row + 1] - first;
    if (length == 0) {
      after[row] = own;
      return;
    }
    // Voters are spread evenly from a random start, since sorted neighbours are often alike. Every
    // loop has a fixed length, which keeps the labels in registers and all the loads in flight.
    const std::int64_t start = length * scrambled(static_cast<std::uint32_t>(row), round) >> 32;
    const std::int64_t span = length < kVoters ? kVoters : length;
    NodeId labels[kVoters];
    for (int voter = 0; voter < kVoters; ++voter) {
      const std::int64_t at = start + (span * voter >> kVoterBits);
      labels[voter] = voter < length ? indices[first + (at < length ? at : at - length)] : kNobody;
    }
    // A loop has no vote: it would win the first round's tie, and no label would ever spread.
    for (NodeId& label : labels)
      label = label == kNobody || label == row ? kNobody : label_of(label);
    std::uint32_t votes[kVoters] = {};
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (const NodeId label : labels) {
      for (int voter = 0; voter < kVoters; ++voter) votes[voter] += labels[voter] == label ? 2 : 0;
    }
    // A row keeps its label in a tie, or else two sides of a community would swap theirs for ever.
    // Other ties go the same way in all rows, so that one label spreads.
    std::uint64_t best = static_cast<std::uint32_t>(own);
    for (int voter = 0; voter < kVoters; ++voter) {
      const auto label = static_cast<std::uint32_t>(labels[voter]);
      const std::uint32_t score =
          (votes[voter] + (labels[voter] == own ? 1 : 0)) << 24 | scrambled(label, round) >> 8;
      const std::uint64_t candidate =
          labels[voter] != kNobody ? std::uint64_t{score} << 32 | label : 0;
      best = candidate > best ? candidate : best;
    }
    after[row] = static_cast<NodeId>(best);
  }

 private:
  static constexpr int kVoterBits = 4;
  static_assert(kVoters == 1 << kVoterBits);
  static constexpr NodeId kNobody = -1;

  [[nodiscard]] HOPVEC_HOST_DEVICE NodeId label_of(NodeId row) const {
    return round == 0 ? row : before[row];
  }
};

/// inverse[permutation[i]] = i.
struct InvertPermutation {
  std::int64_t items;
  const NodeId* permutation;  ///< Null for the identity.
  NodeId* inverse;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    inverse[permutation == nullptr ? item : permutation[item]] = static_cast<NodeId>(item);
  }
};

/// Whether an entry's row and column are near in each numbering.
struct Nearness {
  bool as_given;
  bool as_ranked;
};

/// Judges one entry from each of `items` equal parts of the matrix.
struct SampleNearness {
  std::int64_t items;
  CsrView csr;  ///< Its count of entries may be too high.
  NodeId near_rows;
  const NodeId* ranks;  ///< Null for the numbering as given.
  Nearness* samples;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t sample, auto /*atomics*/) const {
    const std::int64_t entries = csr.offsets[csr.rows];
    samples[sample] = {};
    if (entries == 0) return;
    const std::int64_t within = scrambled(static_cast<std::uint32_t>(sample), 0) % entries;
    const std::int64_t entry = (sample * entries + within) / items;
    const auto row = static_cast<NodeId>(
        first_position(static_cast<std::uint32_t>(csr.rows),
                       [&](std::uint32_t other) { return csr.offsets[other + 1] > entry; }));
    const NodeId col = csr.indices[entry];
    samples[sample] = {near(row, col),
                       ranks == nullptr ? near(row, col) : near(ranks[row], ranks[col])};
  }

 private:
  [[nodiscard]] HOPVEC_HOST_DEVICE bool near(NodeId one, NodeId other) const {
    return one - other < near_rows && other - one < near_rows;
  }
};

// Making OrderedRows: MeasureRankedRows, then the running sums of its lengths, then CopyRankedRows.

/// An item is a row, and there are at least kIndexPadding.
struct MeasureRankedRows {
  std::int64_t items;
  const std::int64_t* offsets;
  const NodeId* ranks;
  RowArrays to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    if (row < to.rows) to.offsets[ranks[row] + 1] = offsets[row + 1] - offsets[row];
    if (row < kIndexPadding) to.indices[to.capacity + row] = 0;
    if (row != 0) return;
    to.offsets[0] = 0;
    to.offsets[to.rows + 1] = to.capacity;
  }
};

struct CopyRankedRows {
  CutRows cut;
  const NodeId* indices;
  const NodeId* ranks;
  RowArrays to;
  NodeId* ids;
  std::int64_t* shifts;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    const NodeId rank = ranks[piece.row];
    const std::int64_t shift = piece.row_begin - to.offsets[rank];
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      to.indices[entry - shift] = indices[entry];
    }
    if (piece.id != piece.row_id) return;
    ids[rank] = piece.row;
    shifts[rank] = shift;
  }
};

/// Lists the entries with each node's rank in its place.
struct ListRenumbered {
  Entries from;
  const NodeId* ranks;
  Listing to;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    to.write(entry, from.dropped(row) ? row : ranks[row], ranks[from.indices[entry]]);
  }
};

}  // namespace hopvec::kernels

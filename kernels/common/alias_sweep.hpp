// The steps that give each row an alias table. An entry is light or heavy as its weight is below or
// above what a slot holds, and its gap is the difference. Vose's method goes through both kinds
// from the row's end: a heavy entry fills the slots of light ones until it is light itself, and the
// next heavy one then fills its slot. So with each kind's gaps laid end to end,
//   a light entry's alias is the heavy one whose gap covers the start of its own, and
//   a heavy entry lacks what is left of the light gap in which its own ends.
// Gaps are whole numbers, so a piece finds its part of the sweep exactly from their running sums.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/common/row_pieces.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec::kernels {

inline constexpr std::uint32_t kWholeSlot = 0xFFFFFFFF;

/// A row's weights as whole numbers, which add up to 2^60 or up to twice that.
class RowShares {
 public:
  /// `total` is positive.
  HOPVEC_HOST_DEVICE RowShares(const Piece& piece, const float* weights, double total)
      : weights_(weights + piece.row_begin),
        size_(piece.row_size()),
        scale_(0x1p60 / power_of_two_up_to(total)),
        slot_(static_cast<std::int64_t>(total * scale_ / size_ * kBelowRounding) - 1),
        to_threshold_(0x1p32 / static_cast<double>(slot_)) {}

  /// Positive for a heavy entry.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t excess(std::uint32_t position) const {
    return static_cast<std::int64_t>(weights_[position] * scale_) - slot_;
  }

  /// The slot of an entry that fills all but `lack` of it.
  [[nodiscard]] HOPVEC_HOST_DEVICE AliasSlot shared_slot(std::uint64_t lack,
                                                         std::uint32_t alias) const {
    const double threshold =
        static_cast<double>(slot_ - static_cast<std::int64_t>(lack)) * to_threshold_;
    return {threshold < kWholeSlot ? static_cast<std::uint32_t>(threshold) : kWholeSlot,
            static_cast<std::int32_t>(alias)};
  }

  /// A bit for each light or each heavy entry of the row's piece number `index`.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t members(bool heavy, std::uint32_t index) const {
    static_assert(kPieceEntries <= 64);
    const std::uint32_t first = index * kPieceEntries;
    std::uint32_t position = size_ - first < kPieceEntries ? size_ : first + kPieceEntries;
    std::uint64_t bits = 0;
    while (position > first) bits = 2 * bits + ((excess(--position) > 0) == heavy ? 1 : 0);
    return bits;
  }

 private:
  /// A slot holds a little less than the mean, by more than the total's error. The heavy gaps then
  /// outlast the light ones, so that even a weight of 0 finds an alias.
  static constexpr double kBelowRounding = 1 - 0x1p-43;

  HOPVEC_HOST_DEVICE static double power_of_two_up_to(double value) {
    std::uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = bits >> 52 << 52;
    memcpy(&value, &bits, sizeof bits);
    return value;
  }

  const float* weights_;
  std::uint32_t size_;
  double scale_;
  std::int64_t slot_;
  double to_threshold_;
};

/// Goes through a row's light or its heavy entries, from the last, adding up their gaps.
template <bool kHeavy>
class Sweep {
 public:
  /// `running_gaps` are those of its kind, for all pieces. It starts at the row's end.
  HOPVEC_HOST_DEVICE Sweep(const RowShares& shares, const Piece& piece,
                           const std::uint64_t* running_gaps)
      : shares_(shares),
        running_(running_gaps + piece.row_id),
        pieces_(static_cast<std::uint32_t>(piece.row_pieces())),
        index_(pieces_) {}

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t position() const { return position_; }
  /// The gaps so far, with that at position().
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t covered() const { return covered_; }

  /// Goes to just before the row's piece number `index`.
  HOPVEC_HOST_DEVICE void enter(std::uint32_t index) {
    index_ = index;
    covered_ = gaps_after(index);
    ahead_ = shares_.members(kHeavy, index);
  }

  /// Goes to the piece's next entry, if it has one.
  HOPVEC_HOST_DEVICE bool next() {
    if (ahead_ == 0) return false;
#ifdef __CUDA_ARCH__
    const int bit = 63 - __clzll(static_cast<long long>(ahead_));
#else
    const int bit = 63 - std::countl_zero(ahead_);
#endif
    ahead_ ^= std::uint64_t{1} << bit;
    position_ = index_ * kPieceEntries + bit;
    covered_ += kHeavy ? shares_.excess(position_) : -shares_.excess(position_);
    return true;
  }

  /// Goes to the row's next entry, if it has one.
  HOPVEC_HOST_DEVICE bool next_in_row() {
    while (!next()) {
      if (index_ == 0) return false;
      ahead_ = shares_.members(kHeavy, --index_);
    }
    return true;
  }

  /// Goes on to the entry whose gap covers `point`, if the row has one.
  HOPVEC_HOST_DEVICE bool cover(std::uint64_t point) {
    while (covered_ <= point) {
      if (next()) continue;
      if (index_ == 0) return false;
      enter(first_position(index_ - 1, [&](std::uint32_t i) { return gaps_after(i) <= point; }));
    }
    return true;
  }

 private:
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t gaps_after(std::uint32_t index) const {
    return running_[pieces_ - 1] - running_[index];
  }

  RowShares shares_;
  const std::uint64_t* running_;
  std::uint32_t pieces_;
  std::uint32_t index_;
  std::uint32_t position_ = 0;
  std::uint64_t ahead_ = 0;
  std::uint64_t covered_ = 0;
};

struct SumGaps {
  CutRows cut;
  const float* weights;
  const double* totals;
  std::uint64_t* light_gaps;
  std::uint64_t* heavy_gaps;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    std::uint64_t all = 0;
    std::uint64_t heavy = 0;
    // A sweep never skips a row's first piece, or any of a row that it has to itself.
    if (!piece.alone && piece.id != piece.row_id && totals[piece.row_id] != 0) {
      const RowShares shares(piece, weights, totals[piece.row_id]);
      for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
        const std::int64_t excess = shares.excess(entry - piece.row_begin);
        all += excess;
        heavy += excess > 0 ? excess : 0;
      }
    }
    light_gaps[piece.id] = heavy - all;
    heavy_gaps[piece.id] = heavy;
  }
};

/// A row that has no weight gets the uniform table.
struct FillSlots {
  CutRows cut;
  const float* weights;
  const double* totals;
  const std::uint64_t* running_light_gaps;
  const std::uint64_t* running_heavy_gaps;
  AliasSlot* slots;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    if (piece.begin == piece.end) return;
    AliasSlot* table = slots + piece.row_begin;
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      slots[entry] = {kWholeSlot, static_cast<std::int32_t>(entry - piece.row_begin)};
    }
    const bool last = piece.end == piece.row_end;
    if (piece.row_size() == 1 || totals[piece.row_id] == 0 || (piece.alone && !last)) return;
    const RowShares shares(piece, weights, totals[piece.row_id]);
    const Sweep<false> lights(shares, piece, running_light_gaps);
    const Sweep<true> heavies(shares, piece, running_heavy_gaps);
    if (piece.alone) {
      sweep_row(shares, lights, heavies, table);
    } else {
      sweep_piece(shares, static_cast<std::uint32_t>(piece.id - piece.row_id), lights, heavies,
                  table);
    }
  }

 private:
  /// Half the work of all its pieces.
  HOPVEC_HOST_DEVICE static void sweep_row(const RowShares& shares, Sweep<false> lights,
                                           Sweep<true> heavies, AliasSlot* table) {
    heavies.next_in_row();
    for (std::uint64_t start = 0; lights.next_in_row(); start = lights.covered()) {
      table[lights.position()] = shares.shared_slot(lights.covered() - start, heavies.position());
      while (heavies.covered() <= lights.covered()) {
        const std::uint32_t position = heavies.position();
        const std::uint64_t end = heavies.covered();
        heavies.next_in_row();
        table[position] = shares.shared_slot(lights.covered() - end, heavies.position());
      }
    }
  }

  HOPVEC_HOST_DEVICE static void sweep_piece(const RowShares& shares, std::uint32_t index,
                                             Sweep<false> takers, Sweep<true> givers,
                                             AliasSlot* table) {
    Sweep<false> lights = takers;
    Sweep<true> heavies = givers;
    lights.enter(index);
    for (std::uint64_t start = lights.covered(); lights.next(); start = lights.covered()) {
      givers.cover(start);
      table[lights.position()] = shares.shared_slot(lights.covered() - start, givers.position());
    }
    heavies.enter(index);
    if (!heavies.next()) return;
    while (heavies.position() >= index * kPieceEntries && takers.cover(heavies.covered() - 1)) {
      const std::uint32_t position = heavies.position();
      const std::uint64_t end = heavies.covered();
      heavies.cover(end);
      table[position] = shares.shared_slot(takers.covered() - end, heavies.position());
    }
  }
};

/// An item is a row, and gets its total weight to the power 3/4. Square roots round alike on every
/// processor, which pow() does not.
struct WeighNoise {
  std::int64_t items;
  CutRows rows;
  const double* totals;  ///< Null if every entry weighs 1.
  float* weights;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const double root =
        std::sqrt(totals == nullptr ? static_cast<double>(rows.offsets[row + 1] - rows.offsets[row])
                                    : totals[rows.first_piece(row)]);
    weights[row] = static_cast<float>(root * std::sqrt(root));
  }
};

}  // namespace hopvec::kernels

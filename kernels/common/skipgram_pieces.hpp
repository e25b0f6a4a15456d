// The estimator of skip-gram on tensor cores, which docs/kernels/skip-gram.md states in full. Walks
// are packed into pieces of 80 positions. A piece is one SGD step: its positions' embeddings
// against the contexts in their windows, and against negatives that they all share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/common/skipgram.hpp"

namespace hopvec::kernels {

inline constexpr int kPiecePositions = 80;
/// The most walks that a piece looks at, those with no pair included.
inline constexpr int kPieceWalks = 32;
/// A piece meets its negatives in passes of up to this many.
inline constexpr int kPassNegatives = 48;
/// Rows are multiplied in bands of this many, and a window must not reach past the next band.
inline constexpr int kBandRows = 16;
inline constexpr int kWidestPieceWindow = kBandRows;
inline constexpr int kWidestPieceRow = 256;

/// How many nodes a piece draws: a full pass for 5 negatives a pair, in whole bands.
inline int piece_negatives(const SkipGramOptions& options) {
  return static_cast<int>(round_up(ceil_div(kPassNegatives * options.negatives, 5), kBandRows));
}

/// The share of the weight of a position's pairs with which it meets each draw.
inline float negative_share(const SkipGramOptions& options) {
  return static_cast<float>(options.negatives) /
         static_cast<float>(std::max(1, piece_negatives(options)));
}

/// How many blocks may train at once, each blind to the steps that the others are taking.
inline int pieces_side_by_side(const SkipGramArgs& args, int most) {
  constexpr std::int64_t kNodesPerBlock = 100;
  const std::int64_t pieces = ceil_div(args.walks.rows * args.walks.cols, kPiecePositions);
  const std::int64_t bound =
      std::min({args.embeddings.rows / kNodesPerBlock, args.walks.rows, pieces});
  return static_cast<int>(std::clamp<std::int64_t>(bound, 1, most));
}

/// A walk that does not fit is cut only if that gains more than the overlap costs.
HOPVEC_HOST_DEVICE bool is_worth_cutting(int room, int window) {
  return room > 2 * window;
}

/// A position's pairs are with the others from `first` to `last` in its piece.
struct Partners {
  int first = 0;
  int last = -1;
};

/// For a position of the walk that lies in [begin, end) of the piece. A walk that is `continued`
/// repeats `window` positions, whose pairs with each other the piece before has trained.
HOPVEC_HOST_DEVICE Partners partners_of(int position, int begin, int end, bool continued,
                                        int window) {
  const bool repeated = continued && position < begin + window;
  return {repeated ? begin + window : std::max(begin, position - window),
          std::min(end - 1, position + window)};
}

/// Draw `index` of the piece that begins at position `start` of `walk`.
HOPVEC_HOST_DEVICE NodeId piece_negative(const SkipGramArgs& args, std::int64_t walk, int start,
                                         int index) {
  return draw(args.noise, negative_words(args, {.walk = walk, .start = start}, index));
}

/// How often the census met a node: on walks, and in as many draws of negatives.
struct alignas(8) Sightings {
  std::uint32_t visits;
  std::uint32_t draws;
};

/// The draw that goes with a visit. It is none that a piece makes, or the cap would favour those.
HOPVEC_HOST_DEVICE NodeId census_draw(const SkipGramArgs& args, std::int64_t walk, int position) {
  return piece_negative(args, walk, position, -1);
}

/// More than for tiles, since the cap binds on rarer nodes.
inline int piece_census_walks(int side_by_side) {
  return 256 + 16 * side_by_side;
}

/// RateCap for pieces: a row's rate times the weight of the terms on it at once has a limit.
class PieceCap {
 public:
  PieceCap(const SkipGramArgs& args, int side_by_side)
      : pairs_(position_pairs(args.options.window, args.walks.cols)),
        position_(position_weight(args)),
        negative_(pairs_ * kPiecePositions * negative_share(args.options)),
        elsewhere_(position_ * kPiecePositions * static_cast<float>(side_by_side - 1)) {}

  /// The node is at `copies` of the piece's positions, and `share` of all the walks' positions.
  [[nodiscard]] HOPVEC_HOST_DEVICE float of_embedding(float rate, int copies, float share) const {
    return capped(rate, position_ * static_cast<float>(copies) + elsewhere_ * share);
  }

  /// A row has one rate as a context and as a negative, or it would settle in another place.
  /// `share` is the larger of its shares of the positions and of the negatives.
  [[nodiscard]] HOPVEC_HOST_DEVICE float of_context(float rate, int copies, int draws,
                                                    float share) const {
    const float weight = pairs_ * static_cast<float>(copies) +
                         negative_ * static_cast<float>(draws) + elsewhere_ * share;
    return capped(rate, std::fmax(weight, std::fmax(negative_, position_)));
  }

 private:
  static HOPVEC_HOST_DEVICE float capped(float rate, float weight) {
    return rate * weight > RateCap::kLimit ? RateCap::kLimit / weight : rate;
  }

  float pairs_;      ///< On a context, from one position.
  float position_;   ///< On an embedding, from one position.
  float negative_;   ///< On a context, from one draw.
  float elsewhere_;  ///< Of all the other blocks' positions.
};

}  // namespace hopvec::kernels

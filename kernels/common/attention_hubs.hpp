// What each pass of attention leaves for a chunk of a hub, and how a hub's chunks merge, in order.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/common/attention.hpp"
#include "kernels/common/scratch.hpp"

namespace hopvec::kernels {

struct HeadSums {
  float shared;  ///< Forward, the largest score. By target, the mean.
  /// Forward, the sum of exponentials. Backward, for Gat, these two are what the vectors would be.
  float first;
  float second;
};

/// For each chunk and head, two vectors and three numbers. The vectors are, in each pass:
/// - forward, the sum of the values before it is divided;
/// - by target, the sums of a * t * g and of a * g, where g is the score's gradient by the query;
/// - by source, the gradients of the value and of the key.
struct ChunkSums {
  int heads = 0;
  int width = 0;
  float* vectors[2] = {};
  HeadSums* numbers = nullptr;

  [[nodiscard]] HOPVEC_HOST_DEVICE float* vector(int which, std::int64_t chunk, int head) const {
    return vectors[which] + (chunk * heads + head) * width;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE HeadSums& of(std::int64_t chunk, int head) const {
    return numbers[chunk * heads + head];
  }
};

/// Reserves them in a back end's scratch.
class ChunkSumsLayout {
 public:
  ChunkSumsLayout(const AttentionProblem& args, std::int64_t chunks, bool two_vectors,
                  ScratchLayout& layout)
      : heads_(args.heads),
        width_(args.width),
        first_(layout.add<float>(chunks * heads_ * width_)),
        second_(layout.add<float>(two_vectors ? chunks * heads_ * width_ : 0)),
        numbers_(layout.add<HeadSums>(chunks * heads_)) {}

  [[nodiscard]] ChunkSums in(std::byte* scratch) const {
    return {heads_, width_, {first_.in(scratch), second_.in(scratch)}, numbers_.in(scratch)};
  }

 private:
  int heads_;
  int width_;
  ScratchLayout::Array<float> first_;
  ScratchLayout::Array<float> second_;
  ScratchLayout::Array<HeadSums> numbers_;
};

/// One column of one head of a hub. A head without columns has column 0 for its numbers.
struct HubColumn {
  Hub hub;
  int head;
  int col;

  [[nodiscard]] HOPVEC_HOST_DEVICE float& in(MatrixView<float> matrix, int width) const {
    return matrix.row(hub.row)[head * width + col];
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE float total(const ChunkSums& sums, int which) const {
    float sum = 0;
    for (int i = 0; i < hub.chunks; ++i) sum += sums.vector(which, hub.first_chunk + i, head)[col];
    return sum;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE HeadSums totals(const ChunkSums& sums) const {
    HeadSums sum{};
    for (int i = 0; i < hub.chunks; ++i) {
      const HeadSums& part = sums.of(hub.first_chunk + i, head);
      sum = {sum.shared + part.shared, sum.first + part.first, sum.second + part.second};
    }
    return sum;
  }
};

HOPVEC_HOST_DEVICE std::int64_t hub_columns(const ChunkSums& sums) {
  return std::int64_t{sums.heads} * (sums.width > 0 ? sums.width : 1);
}

HOPVEC_HOST_DEVICE HubColumn hub_column(const PlannedRows& rows, const ChunkSums& sums,
                                        std::int64_t item) {
  const int width = sums.width > 0 ? sums.width : 1;
  const auto column = static_cast<int>(item % hub_columns(sums));
  return {rows.hubs[item / hub_columns(sums)], column / width, column % width};
}

HOPVEC_HOST_DEVICE void merge_forward(const AttentionArgs& args, const ChunkSums& sums,
                                      const HubColumn& at) {
  const int end = at.hub.first_chunk + at.hub.chunks;
  float largest = kLeastScore;
  for (int chunk = at.hub.first_chunk; chunk < end; ++chunk) {
    const float own = sums.of(chunk, at.head).shared;
    largest = own > largest ? own : largest;
  }
  float sum = 0;
  float value = 0;
  for (int chunk = at.hub.first_chunk; chunk < end; ++chunk) {
    const HeadSums& part = sums.of(chunk, at.head);
    const float factor = std::exp(part.shared - largest);
    sum += factor * part.first;
    if (args.width > 0) value += factor * sums.vector(0, chunk, at.head)[at.col];
  }
  if (args.width > 0) at.in(args.results.out, args.width) = value * inverse_or_zero(sum);
  if (at.col > 0) return;
  float* const statistics = args.results.statistics.row(at.hub.row) + 2 * at.head;
  statistics[0] = largest;
  statistics[1] = sum;
}

/// Ends a target's head, given its totals.
HOPVEC_HOST_DEVICE void summarize_target(const AttentionBackwardArgs& args, NodeId target, int head,
                                         const HeadSums& totals, TargetSummary* summaries) {
  TargetSummary summary = summary_of(args, target, head);
  summary.mean = totals.shared;
  summaries[std::int64_t{target} * args.heads + head] = summary;
  if (args.score != AttentionScore::Gat) return;
  args.gradients.queries.row(target)[head] = totals.first - totals.shared * totals.second;
}

HOPVEC_HOST_DEVICE void merge_by_target(const AttentionBackwardArgs& args, const ChunkSums& sums,
                                        const HubColumn& at, TargetSummary* summaries) {
  const bool has_column = args.score != AttentionScore::Gat && args.width > 0;
  if (at.col > 0 && !has_column) return;
  const HeadSums totals = at.totals(sums);
  if (at.col == 0) summarize_target(args, at.hub.row, at.head, totals, summaries);
  if (!has_column) return;
  at.in(args.gradients.queries, args.width) = at.total(sums, 0) - totals.shared * at.total(sums, 1);
}

HOPVEC_HOST_DEVICE void merge_by_source(const AttentionBackwardArgs& args, const ChunkSums& sums,
                                        const HubColumn& at) {
  const AttentionGradients& gradients = args.gradients;
  if (args.score == AttentionScore::Gat && at.col == 0) {
    gradients.keys.row(at.hub.row)[at.head] = at.totals(sums).second;
  }
  if (args.width == 0) return;
  at.in(gradients.values, args.width) = at.total(sums, 0);
  if (args.score == AttentionScore::Dot) at.in(gradients.keys, args.width) = at.total(sums, 1);
}

/// Calls `use` with the score as a constant.
template <typename Use>
void with_score(AttentionScore score, const Use& use) {
  using enum AttentionScore;
  if (score == Gat) return use(std::integral_constant<AttentionScore, Gat>());
  if (score == Gatv2) return use(std::integral_constant<AttentionScore, Gatv2>());
  use(std::integral_constant<AttentionScore, Dot>());
}

}  // namespace hopvec::kernels

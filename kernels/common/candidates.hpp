// Queries against candidates: docs/kernels/candidates.md states the operations. What is left out
// has null data.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "hopvec/ops/candidates.hpp"
#include "kernels/common/search.hpp"

namespace hopvec::kernels {

struct SoftmaxArgs {
  SoftmaxInputs inputs;
  SoftmaxGradients gradients;
  float* losses = nullptr;
  float scale = 1;  ///< 1 / the temperature.
  int groups = 1;   ///< The views are the first one's, and each other's rows follow.

  [[nodiscard]] HOPVEC_HOST_DEVICE SoftmaxArgs group(std::int64_t index) const {
    const auto rows = [index](auto view) { return view.row_block(index * view.rows, view.rows); };
    const auto items = [index](auto span) { return span.subspan(index * span.size, span.size); };
    return {{rows(inputs.queries), rows(inputs.candidates), items(inputs.targets),
             rows(inputs.positives), items(inputs.bias), items(inputs.weights)},
            {rows(gradients.queries), rows(gradients.candidates), rows(gradients.positives)},
            losses == nullptr ? nullptr : losses + index * inputs.queries.rows,
            scale};
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool differentiates() const {
    return gradients.queries.data != nullptr;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE float bias(std::int64_t candidate) const {
    return inputs.bias.data == nullptr ? 0 : inputs.bias.data[candidate];
  }
  /// kNoNode with positives, and for a query that is skipped.
  [[nodiscard]] HOPVEC_HOST_DEVICE NodeId target(std::int64_t query) const {
    if (inputs.targets.data == nullptr) return kNoNode;
    const NodeId given = inputs.targets.data[query];
    return in_range(given, inputs.candidates.rows) ? given : kNoNode;
  }
  /// The row of the query's right answer. Null if it is skipped.
  [[nodiscard]] HOPVEC_HOST_DEVICE const float* answer(std::int64_t query) const {
    if (inputs.positives.data != nullptr) return inputs.positives.row(query);
    return target(query) == kNoNode ? nullptr : inputs.candidates.row(target(query));
  }
};

/// The sum of some exponentials is sum * e^largest.
struct ExpSum {
  float largest = -FLT_MAX;
  float sum = 0;

  HOPVEC_HOST_DEVICE void add(const ExpSum& other) {
    const float both = largest > other.largest ? largest : other.largest;
    sum = sum * std::exp(largest - both) + other.sum * std::exp(other.largest - both);
    largest = both;
  }
};

/// What a query's logits come to. A logit z has the slope `factor` * e^(z - largest).
struct QuerySlopes {
  float largest = 0;
  float factor = 0;
  float of_answer = 0;  ///< A positive's whole slope, or what a target adds to its candidate's.
};

/// From the candidates' exponentials, and the query's dot product with its answer. Slopes are by
/// the dot products.
HOPVEC_HOST_DEVICE QuerySlopes settle_query(const SoftmaxArgs& args, std::int64_t query, ExpSum all,
                                            float dot, float& loss) {
  loss = 0;
  if (args.answer(query) == nullptr) return {all.largest};
  const NodeId target = args.target(query);
  const float logit = args.scale * dot + (target == kNoNode ? 0 : args.bias(target));
  if (target == kNoNode) all.add({logit, 1});
  const float weight = args.inputs.weights.data == nullptr ? 1 : args.inputs.weights.data[query];
  loss = weight * (all.largest - logit + std::log(all.sum));
  const float slope = weight * args.scale;
  const float own = target == kNoNode ? std::exp(logit - all.largest) / all.sum : 0;
  return {all.largest, slope / all.sum, slope * (own - 1)};
}

struct TopKArgs {
  CandidateSearch search;
  MatrixView<NodeId> indices;
  MatrixView<float> scores;
};

struct RankArgs {
  CandidateSearch search;
  const NodeId* targets = nullptr;
  double* ranks = nullptr;
  Ties ties = Ties::LowerIndex;
};

HOPVEC_HOST_DEVICE bool score_counts(float score) {
  return score > -INFINITY;
}

/// In halves of a place: what a candidate adds to the rank of a target, which adds nothing itself.
HOPVEC_HOST_DEVICE std::uint32_t half_places(Ties ties, float score, NodeId candidate, float own,
                                             NodeId target) {
  if (score != own || candidate == target) return score > own && candidate != target ? 2 : 0;
  if (ties == Ties::Mean) return 1;
  return candidate < target ? 2 : 0;
}

/// What one query leaves out.
struct ExcludedRow {
  const NodeId* ids = nullptr;
  std::uint32_t size = 0;
  bool sorted = false;

  /// Offsets on a device cannot be checked beforehand, so they are held to the entries.
  static HOPVEC_HOST_DEVICE ExcludedRow of(const CsrView& rows, std::int64_t query, bool sorted) {
    if (rows.entries == 0) return {};
    const std::int64_t first = std::clamp<std::int64_t>(rows.offsets[query], 0, rows.entries);
    const std::int64_t last = std::clamp(rows.offsets[query + 1], first, rows.entries);
    return {rows.indices + first, static_cast<std::uint32_t>(last - first), sorted};
  }

  /// Where it is first listed, or `size`.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t find(NodeId id) const {
    std::uint32_t at = 0;
    if (sorted) {
      at = first_position(size, [&](std::uint32_t place) { return ids[place] >= id; });
      return at < size && ids[at] == id ? at : size;
    }
    while (at < size && ids[at] != id) ++at;
    return at;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool contains(NodeId id) const { return find(id) < size; }
  /// Whether entry `at` is a candidate that no earlier entry is.
  [[nodiscard]] HOPVEC_HOST_DEVICE bool is_new(std::uint32_t at, std::int64_t candidates) const {
    if (!in_range(ids[at], candidates)) return false;
    return sorted ? at == 0 || ids[at - 1] != ids[at] : find(ids[at]) == at;
  }
};

}  // namespace hopvec::kernels

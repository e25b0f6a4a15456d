// With a for an edge's coefficient before dropout, k for what dropout multiplies it by, and
//   t = k * (out_gradient[v] . values[u] + coefficients_gradient[e]),
// the gradient of its score is a * (t - mean[v]), where mean[v] is the sum of a * t over row v. A
// pass by target finds that mean and the queries' gradient, and one by source finds all the others.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "hopvec/ops/attention.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/topology.hpp"

namespace hopvec::kernels {

/// A CPU takes a row of the matrix, or a chunk of it, in one piece of at most this length.
inline constexpr int kLongestAttentionPiece = 1024;

/// An entry of the matrix or of its transpose.
struct EdgeLink {
  NodeId target = 0;
  NodeId source = 0;
  EdgeId edge = 0;
  float weight = 1;
};

/// What an entry's value adds to its score.
HOPVEC_HOST_DEVICE float prior_of(float weight) {
  return std::log(weight > 0 ? weight : 0.0F);
}

struct AttentionSide {
  PlannedRows rows;
  const EdgeId* edges = nullptr;  ///< Null if entry e is edge e, or if nothing reads the edges.

  template <bool kTransposed>
  [[nodiscard]] HOPVEC_HOST_DEVICE EdgeLink link(NodeId row, std::int64_t entry) const {
    const NodeId col = rows.csr.indices[entry];
    return {kTransposed ? col : row, kTransposed ? row : col,
            edges == nullptr ? static_cast<EdgeId>(entry) : edges[entry],
            rows.csr.weights == nullptr ? 1 : rows.csr.weights[entry]};
  }
};

/// SplitMix64's output function (Steele, Lea and Flood, 2014). The two sides meet the edges in
/// different orders, so each needs a draw of its own, and Philox would cost as much as the rest.
HOPVEC_HOST_DEVICE std::uint64_t split_mix(std::uint64_t state, std::uint64_t steps) {
  state += steps * 0x9E3779B97F4A7C15U;
  state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9U;
  state = (state ^ state >> 27) * 0x94D049BB133111EBU;
  return state ^ state >> 31;
}

struct CoefficientDropout {
  std::uint64_t dropped_levels = 0;  ///< Out of 2^32.
  float scale = 1;
  std::uint64_t key = 0;
  Step step;
  /// For a sampled block: the node of each column, and so of each row. An edge's mask then follows
  /// from its ends, wherever a batch lists them.
  const NodeId* nodes = nullptr;
  /// For some rows of a graph: each edge's number in the whole.
  const EdgeId* edges = nullptr;

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t state(int head) const {
    return dropped_levels == 0 ? 0 : split_mix(split_mix(key, step_number(step)), head);
  }
  /// What a coefficient is multiplied by.
  [[nodiscard]] HOPVEC_HOST_DEVICE float kept(std::uint64_t state, const EdgeLink& link) const {
    if (dropped_levels == 0) return 1;
    const auto name = [&](NodeId place) -> std::uint64_t {
      return static_cast<std::uint32_t>(nodes[place]);
    };
    const std::uint64_t item = nodes != nullptr   ? name(link.target) << 32 | name(link.source)
                               : edges != nullptr ? edges[link.edge]
                                                  : link.edge;
    return split_mix(state, item) >> 32 < dropped_levels ? 0 : scale;
  }
};

/// What both directions read. An array that was left out is null.
struct AttentionProblem {
  AttentionSide matrix;
  AttentionScore score = AttentionScore::Gat;
  int heads = 1;
  int width = 0;  ///< Of one head.
  float negative_slope = 0;
  float scale = 1;
  AttentionInputs inputs;
  CoefficientDropout dropout;

  [[nodiscard]] HOPVEC_HOST_DEVICE float slope_at(float z) const {
    return z > 0 ? 1 : negative_slope;
  }
};

/// Given coefficients, a back end writes the scores there, for NormalizeScores.
struct AttentionArgs : AttentionProblem {
  AttentionResults results;
};

/// The gradients over edges start as zeros. That of edge_terms is there if either of the others is.
struct AttentionBackwardArgs : AttentionProblem {
  AttentionSide transpose;
  AttentionTape tape;
  AttentionGradients gradients;
};

/// How many of Gatv2's edge features a backward pass must take the scores' gradients through.
inline std::int64_t features_to_differentiate(const AttentionBackwardArgs& args) {
  const bool wanted = !args.gradients.edge_features.empty() || !args.gradients.edge_weights.empty();
  return wanted ? args.inputs.edge_weights.rows : 0;
}

struct EdgeScore {
  float value;
  float slope;  ///< Its derivative by the edge's term.
};

/// `from_nodes` is the sum of Gat's query and key, or else the dot product in the score.
template <AttentionScore kScore>
HOPVEC_HOST_DEVICE EdgeScore edge_score(const AttentionProblem& args, const EdgeLink& link,
                                        int head, float from_nodes) {
  const MatrixView<const float>& terms = args.inputs.edge_terms;
  const float term = terms.data == nullptr ? 0 : terms.row(link.edge)[head];
  const float prior = args.matrix.rows.csr.weights == nullptr ? 0 : prior_of(link.weight);
  if constexpr (kScore == AttentionScore::Gat) {
    const float slope = args.slope_at(from_nodes + term);
    return {(from_nodes + term) * slope + prior, slope};
  } else {
    return {from_nodes * (kScore == AttentionScore::Dot ? args.scale : 1) + term + prior, 1};
  }
}

HOPVEC_HOST_DEVICE float coefficient_gradient(const AttentionTape& tape, const EdgeLink& link,
                                              int head) {
  const MatrixView<const float>& given = tape.coefficients_gradient;
  return given.data == nullptr ? 0 : given.row(link.edge)[head];
}

/// Finite, so that a row whose scores are all -infinity has the sum 0.
inline constexpr float kLeastScore = -FLT_MAX;

HOPVEC_HOST_DEVICE float inverse_or_zero(float sum) {
  return sum == 0 ? 0 : 1 / sum;
}

/// A score that is computed again may round above its row's largest. NaN passes.
HOPVEC_HOST_DEVICE float below_largest(float score, float largest) {
  return score > largest ? 0 : score - largest;
}

/// All that the pass by source needs of one head of a target, in one load.
struct alignas(16) TargetSummary {
  float largest = 0;
  float inverse_sum = 0;
  float mean = 0;
  float query = 0;  ///< For Gat.
};

HOPVEC_HOST_DEVICE TargetSummary summary_of(const AttentionBackwardArgs& args, NodeId target,
                                            int head) {
  const float* statistics = args.tape.statistics.row(target) + 2 * head;
  return {statistics[0], inverse_or_zero(statistics[1]), 0,
          args.score == AttentionScore::Gat ? args.inputs.queries.row(target)[head] : 0};
}

/// Turns the scores that a forward pass wrote into coefficients.
struct NormalizeScores {
  AttentionSide matrix;
  int heads;
  CoefficientDropout dropout;
  AttentionResults results;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    if (row == matrix.rows.csr.rows) return;  // A loop that was dropped.
    const EdgeLink link = matrix.link<false>(row, entry);
    float* const scores = results.coefficients.row(link.edge);
    for (int head = 0; head < heads; ++head) {
      const float* statistics = results.statistics.row(row) + 2 * head;
      const float share =
          statistics[1] == 0 ? 0
                             : std::exp(below_largest(scores[head], statistics[0])) / statistics[1];
      scores[head] = share * dropout.kept(dropout.state(head), link);
    }
  }
};

}  // namespace hopvec::kernels

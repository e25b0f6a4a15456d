// Attention over a graph's edges: scores, a softmax over each row and the weighted sum, in one
// pass.
#pragma once

#include "hopvec/context.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/step.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// One head's score of the edge e by which row v reads column u. `leaky` multiplies what is not
/// positive by the negative slope.
enum class AttentionScore {
  Gat,  ///< leaky(queries[v] + keys[u] + edge_terms[e]), each of which is one number.
  /// score_weights . leaky(queries[v] + values[u] + edge_features[e] * edge_weights)
  /// + edge_terms[e].
  Gatv2,
  Dot  ///< scale * queries[v] . keys[u] + edge_terms[e].
};

struct AttentionOptions {
  AttentionScore score = AttentionScore::Gat;
  int heads = 1;  ///< Each has an equal run of the d columns.
  float negative_slope = 0.2F;
  float scale = 1;
  float dropout = 0;  ///< Of the coefficients, after the softmax. From 0 to 1.
  RandomKey key = {};
};

/// The inputs, or their gradients. An array over edges has a row for each edge, in the order that
/// the topology was given. If that adds self-loops, a row for each node's loop follows.
template <typename T>
struct AttentionArrays {
  MatrixView<T> queries;             ///< rows x heads for Gat, and otherwise rows x d.
  MatrixView<T> keys;                ///< cols x heads for Gat, cols x d for Dot, none for Gatv2.
  MatrixView<T> values;              ///< cols x d.
  Span<T> score_weights = {};        ///< d, for Gatv2.
  MatrixView<T> edge_terms = {};     ///< Optional: edges x heads.
  MatrixView<T> edge_features = {};  ///< Optional, for Gatv2: edges x f.
  MatrixView<T> edge_weights = {};   ///< With those: f x d.
};
using AttentionInputs = AttentionArrays<const float>;
using AttentionGradients = AttentionArrays<float>;

struct AttentionResults {
  MatrixView<float> out;  ///< rows x d.
  /// Optional, and all that a backward pass needs: rows x 2 heads. Each head's log-sum-exp, as its
  /// largest score m and the sum of exp(score - m), since one float would lose the sum beside 1e4.
  MatrixView<float> statistics = {};
  /// Optional: edges x heads, after dropout. A loop that the topology left out gets 0.
  MatrixView<float> coefficients = {};
};

/// out[v] = the sum of values[u] over row v, weighted in each head by the softmax of the scores.
/// The plan must have Reduce::Sum. Its values, if any, multiply the exponentials, and an entry
/// whose value is not positive has the coefficient 0. A row with no entries gives 0. With d = 0 and
/// Dot, it is a softmax of edge_terms. Deterministic.
HOPVEC_API void attention(Context& context, const AggregationPlan& plan,
                          const AttentionInputs& inputs, const AttentionResults& results,
                          const AttentionOptions& options = {});

/// What a backward pass reads, beside the inputs and options of its forward pass.
struct AttentionTape {
  MatrixView<const float> out_gradient;
  MatrixView<const float> statistics;
  MatrixView<const float> coefficients_gradient = {};  ///< Optional.
};

/// Writes each input's gradient. Those of edge_terms, edge_features and edge_weights may be left
/// out. Deterministic.
HOPVEC_API void attention_backward(Context& context, const AggregationPlan& plan,
                                   const AttentionInputs& inputs, const AttentionTape& tape,
                                   const AttentionGradients& gradients,
                                   const AttentionOptions& options = {});

}  // namespace hopvec

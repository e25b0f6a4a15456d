// n queries against m candidates, by the dot products of rows d wide. No operation here stores the
// n x m scores, and each is deterministic.
#pragma once

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Give either `targets` or `positives`.
struct SoftmaxInputs {
  MatrixView<const float> queries = {};
  MatrixView<const float> candidates = {};
  /// n: each query's right answer among the candidates. One out of range skips its query.
  Span<const NodeId> targets = {};
  /// n x d: each query's right answer, beside candidates that all share as negatives.
  MatrixView<const float> positives = {};
  Span<const float> bias = {};     ///< Optional, m: added to each candidate's logits.
  Span<const float> weights = {};  ///< Optional, n: multiplies each query's loss.
};

/// Each has the shape of its input. Give one for each input matrix, or none.
struct SoftmaxGradients {
  MatrixView<float> queries = {};
  MatrixView<float> candidates = {};
  MatrixView<float> positives = {};
};

struct SoftmaxOptions {
  float temperature = 1;  ///< Divides the dot products, but not the bias.
  /// Cuts the queries and the candidates into this many equal runs. Each run of queries meets only
  /// its run of candidates, within which its targets count.
  int groups = 1;
};

/// Writes each query's cross-entropy to the optional `losses` (n), and overwrites the gradients
/// with those of their sum. CUDA multiplies in TF32, unless the context has Precision::StrictFp32.
HOPVEC_API void candidate_softmax(Context& context, const SoftmaxInputs& inputs,
                                  const SoftmaxGradients& gradients, Span<float> losses,
                                  const SoftmaxOptions& options = {});

/// Scores are those of fp32 at every precision. One that is NaN or minus infinity never counts.
struct CandidateSearch {
  MatrixView<const float> queries = {};
  MatrixView<const float> candidates = {};
  /// Optional, n x m: the candidates that each query leaves out. Sorted rows are fastest.
  CsrView excluded = {};
};

/// Writes each query's k best candidates (n x k), best first and the lower index on a tie, and
/// their scores. A row with too few ends in kNoNode and minus infinity.
HOPVEC_API void top_k(Context& context, const CandidateSearch& search, MatrixView<NodeId> indices,
                      MatrixView<float> scores);

enum class Ties {
  LowerIndex,  ///< As in top_k().
  Mean         ///< Tied candidates share the mean of their places.
};

/// Writes the place, from 1, of each query's target among the candidates that it does not leave
/// out. The target itself is never left out. It is NaN for one that is out of range, or whose score
/// does not count.
HOPVEC_API void rank_targets(Context& context, const CandidateSearch& search,
                             Span<const NodeId> targets, Span<double> ranks,
                             Ties ties = Ties::LowerIndex);

}  // namespace hopvec

#pragma once

#include <cstdint>

#include "hopvec/context.hpp"
#include "hopvec/ops/sample.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

struct SkipGramOptions {
  int window = 10;  ///< Positions k apart are a pair of weight (window + 1 - k) / window.
  int negatives = 5;
  float learning_rate = 0.025F;  ///< For the first walk.
  float learning_rate_drop = 0;  ///< Subtracted for each further walk.
  std::uint64_t seed = 0;
  std::int64_t first_walk = 0;  ///< Row i draws its random numbers as walk first_walk + i.
};

/// Trains both tables (nodes x d) in place by SGD on the negative-sampling loss of the pairs in the
/// walks' windows, without materialising the pairs. A walk ends at its first node out of range,
/// kNoNode included. `totals` is optional: the loss is added to totals[0], and the weight of the
/// pairs that it covers to totals[1]. Deterministic only in a deterministic context. Otherwise
/// CUDA may multiply in bf16, unless the context's precision is StrictFp32.
HOPVEC_API void skipgram_update(Context& context, MatrixView<const NodeId> walks,
                                const NodeDistribution& noise, MatrixView<float> embeddings,
                                MatrixView<float> contexts, Span<double> totals,
                                const SkipGramOptions& options = {});

}  // namespace hopvec

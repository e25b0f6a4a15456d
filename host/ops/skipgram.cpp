#include "hopvec/ops/skipgram.hpp"

#include <cmath>

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/alias_table.hpp"
#include "kernels/common/skipgram.hpp"

namespace hopvec {

void skipgram_update(Context& context, MatrixView<const NodeId> walks,
                     const NodeDistribution& noise, MatrixView<float> embeddings,
                     MatrixView<float> contexts, Span<double> totals,
                     const SkipGramOptions& options) {
  const OpCall call(context, "skipgram_update");
  call.require(options.window >= 1, "the window is {}, but must be at least 1", options.window);
  call.require(options.negatives >= 0 && options.negatives <= kernels::kMostNegatives,
               "negatives is {}, but must be from 0 to {}", options.negatives,
               kernels::kMostNegatives);
  call.require(std::isfinite(options.learning_rate) && options.learning_rate >= 0,
               "the learning rate is {}, but must be finite and not negative",
               options.learning_rate);
  call.require(std::isfinite(options.learning_rate_drop),
               "the learning rate's drop is {}, but must be finite", options.learning_rate_drop);
  call.require(options.first_walk >= 0, "first_walk is {}, but must not be negative",
               options.first_walk);
  call.matrix("walks", walks);
  call.require(walks.cols <= kernels::kLongestTrainedWalk,
               "walks of {} nodes are longer than the limit of {}", walks.cols,
               kernels::kLongestTrainedWalk);
  call.on_device("noise", data_of(noise).slots.view().device);
  call.matrix("embeddings", embeddings);
  call.require(noise.nodes() == embeddings.rows, "noise has {} nodes, but embeddings has {} rows",
               noise.nodes(), embeddings.rows);
  call.require(embeddings.cols > 0, "embeddings has no columns");
  call.matrix("contexts", contexts, embeddings.rows, embeddings.cols);
  call.apart("embeddings", embeddings, "contexts", contexts);
  double* sums = call.optional_span("totals", totals, 2);
  if (walks.rows == 0 || walks.cols < 2) return;
  call.backend().skipgram({walks, data_of(noise).table(), embeddings, contexts, sums, options,
                           kernels::philox_key(options.seed, kernels::Purpose::SkipGram)});
}

}  // namespace hopvec

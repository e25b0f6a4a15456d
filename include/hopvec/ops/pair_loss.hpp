#pragma once

#include "hopvec/context.hpp"
#include "hopvec/objective.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Pair i is (sources[i], targets[i]). A pair or negative with a node out of range, kNoNode
/// included, is skipped. Pairs are fastest when those with one source are adjacent.
struct Pairs {
  Span<const NodeId> sources = {};
  Span<const NodeId> targets = {};
  Span<const float> values = {};  ///< Optional; 1 for every pair without it.
  /// Optional, pairs x k: further targets for each pair's source, each with the value 0.
  MatrixView<const NodeId> negatives = {};
};

/// The rows that sources and targets index, d wide. The two may be one matrix.
template <typename T>
struct PairTables {
  MatrixView<T> sources = {};
  MatrixView<T> targets = {};
};

struct PairLossOptions {
  Decoder decoder = Decoder::Dot;
  Loss loss = Loss::NegativeSampling;
  float scale = 1;  ///< Multiplies the loss and its gradients.
};

/// Adds the pairs' total loss to loss[0], and its gradients to the rows that the pairs name: no
/// other row is touched. `gradients` and `loss` are each optional, and gradients must not overlap
/// the tables. Deterministic only in a deterministic context.
HOPVEC_API void pair_loss(Context& context, const Pairs& pairs, PairTables<const float> tables,
                          PairTables<float> gradients, Span<double> loss,
                          const PairLossOptions& options = {});

}  // namespace hopvec

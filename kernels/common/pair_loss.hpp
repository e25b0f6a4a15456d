// A pair with k negatives is 1 + k terms: term 0 is its target, and term j its negative j - 1.
#pragma once

#include <cstdint>

#include "hopvec/ops/pair_loss.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// What is left out has null data, and `pairs.negatives` then has no columns.
struct PairLossArgs {
  Pairs pairs;
  PairTables<const float> tables;
  PairTables<float> gradients;  ///< Apart, or one matrix.
  double* loss = nullptr;
  PairLossOptions options;
};

HOPVEC_HOST_DEVICE std::int64_t terms_per_pair(const PairLossArgs& args) {
  return 1 + args.pairs.negatives.cols;
}

HOPVEC_HOST_DEVICE bool pair_counts(const PairLossArgs& args, std::int64_t pair) {
  return in_range(args.pairs.sources.data[pair], args.tables.sources.rows) &&
         in_range(args.pairs.targets.data[pair], args.tables.targets.rows);
}

/// It adds weight * loss(score, label).
struct PairTerm {
  NodeId target = kNoNode;  ///< kNoNode if the term is skipped.
  float label = 0;
  float weight = 0;
};

/// Of a pair that counts.
HOPVEC_HOST_DEVICE PairTerm pair_term(const PairLossArgs& args, std::int64_t pair,
                                      std::int64_t term) {
  const Pairs& pairs = args.pairs;
  const NodeId target = term == 0 ? pairs.targets.data[pair] : pairs.negatives.row(pair)[term - 1];
  if (!in_range(target, args.tables.targets.rows)) return {};
  const float value = pairs.values.data == nullptr ? 1.0F : pairs.values.data[pair];
  if (args.options.loss == Loss::NegativeSampling) {
    return {target, term == 0 ? 1.0F : 0.0F, args.options.scale * value};
  }
  return {target, term == 0 ? value : 0.0F, args.options.scale};
}

template <typename Real>
struct TermLoss {
  Real loss;
  Real slope;  ///< The derivative with respect to the score.
};

template <typename Real>
HOPVEC_HOST_DEVICE TermLoss<Real> term_loss(const PairLossOptions& options, const PairTerm& term,
                                            Real score) {
  if (options.loss == Loss::Squared) {
    const Real error = score - term.label;
    return {term.weight * error * error, 2 * term.weight * error};
  }
  const Real sign = options.decoder == Decoder::Dot ? 1 : -1;
  const Real logit = sign * score;
  // softplus(logit) - label * logit, arranged so that a confident right answer does not cancel.
  const Real linear = ((logit > 0 ? 1 : 0) - Real{term.label}) * logit;
  return {term.weight * (linear + softplus(-std::fabs(logit))),
          term.weight * sign * (sigmoid(logit) - term.label)};
}

}  // namespace hopvec::kernels

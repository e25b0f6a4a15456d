// How well a linear map of an embedding predicts numbers.
#pragma once

#include <span>

#include "hopvec/trainer.hpp"

namespace hopvec::analysis {

/// Fits on split.train and scores split.test. It minimises the summed squared error plus the
/// squared weights, with a free intercept, as scikit-learn's Ridge does.
RegressionScore regress_nodes(Context& context, const HostMatrix<>& embeddings,
                              std::span<const double> targets, const Split& split);

}  // namespace hopvec::analysis

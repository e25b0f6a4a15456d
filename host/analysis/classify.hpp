// How well a linear classifier on an embedding predicts labels.
#pragma once

#include <span>

#include "hopvec/buffer.hpp"
#include "hopvec/dataset.hpp"

namespace hopvec::analysis {

/// Both minimise the summed log loss plus half the squared weights, as scikit-learn does at C = 1.
enum class Classifier {
  OneVsRest,  ///< One logistic regression a class. As in LIBLINEAR, the bias is penalised too.
  Softmax     ///< For one label a node.
};

struct F1 {
  double micro = 0;  ///< With one label a node, this is the accuracy.
  double macro = 0;
};

/// Fits on split.train and scores split.test. As in the DeepWalk paper, each test node is given as
/// many labels as it really has.
F1 classify_nodes(Context& context, const HostMatrix<>& embeddings, const Csr& labels,
                  const Split& split, Classifier classifier);

/// Row i of `scores` belongs to nodes[i]. A class with no true and no predicted node has an F1 of
/// 0.
F1 score_top_labels(const HostMatrix<>& scores, const Csr& labels, std::span<const NodeId> nodes);

}  // namespace hopvec::analysis

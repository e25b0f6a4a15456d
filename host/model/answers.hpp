// What a classifier's logits say. With `multi_label` each class is a question of its own.
#pragma once

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// The first class with the largest logit, or each class whose logit is positive.
Csr predicted_classes(const HostMatrix<>& logits, bool multi_label);

/// The softmax of each row, or the sigmoid of each logit.
HostMatrix<> class_probabilities(HostMatrix<> logits, bool multi_label);

}  // namespace hopvec

#include "host/model/answers.hpp"

#include "kernels/common/answer_steps.hpp"

namespace hopvec {

Csr predicted_classes(const HostMatrix<>& logits, bool multi_label) {
  Csr predicted{logits.rows, logits.cols};
  for (std::int64_t node = 0; node < logits.rows; ++node) {
    if (multi_label) {
      for (NodeId label = 0; label < logits.cols; ++label) {
        if (logits(node, label) > 0) predicted.indices.push_back(label);
      }
    } else {
      predicted.indices.push_back(kernels::largest_logit(logits.view(), node));
    }
    predicted.offsets.push_back(std::ssize(predicted.indices));
  }
  return predicted;
}

HostMatrix<> class_probabilities(HostMatrix<> logits, bool multi_label) {
  const kernels::WeighClasses weigh{logits.rows, logits.view(), multi_label, logits.view()};
  for (std::int64_t node = 0; node < logits.rows; ++node) weigh(node, nullptr);
  return logits;
}

}  // namespace hopvec

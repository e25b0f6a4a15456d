#include "host/model/answers.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/common/scalar.hpp"

namespace hopvec {

Csr predicted_classes(const HostMatrix<>& logits, bool multi_label) {
  Csr predicted{logits.rows, logits.cols};
  for (std::int64_t node = 0; node < logits.rows; ++node) {
    const float* row = logits.view().row(node);
    if (multi_label) {
      for (NodeId label = 0; label < logits.cols; ++label) {
        if (row[label] > 0) predicted.indices.push_back(label);
      }
    } else {
      predicted.indices.push_back(std::max_element(row, row + logits.cols) - row);
    }
    predicted.offsets.push_back(std::ssize(predicted.indices));
  }
  return predicted;
}

HostMatrix<> class_probabilities(HostMatrix<> logits, bool multi_label) {
  if (multi_label) {
    for (float& value : logits.values) value = kernels::sigmoid(value);
    return logits;
  }
  for (std::int64_t node = 0; node < logits.rows; ++node) {
    const std::span row(logits.view().row(node), logits.cols);
    const float largest = std::ranges::max(row);
    double sum = 0;
    for (float& value : row) sum += value = std::exp(value - largest);
    for (float& value : row) value = static_cast<float>(value / sum);
  }
  return logits;
}

}  // namespace hopvec

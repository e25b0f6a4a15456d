#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hopvec/buffer.hpp"
#include "hopvec/dataset.hpp"

namespace hopvec {

/// Throws Error unless some nodes, or subgraphs, are for training, and each in the split is in one
/// part and, without `multi_label`, has one label, and the labels repeat.
void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label);

inline constexpr std::int64_t kFewestOfAClass = 2;

/// Throws Error about `what` if there are over a dozen classes, with under `fewest` labels each on
/// average. Those are measurements or names.
void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest = kFewestOfAClass);

/// Labels on the device, and the cross-entropy that suits them.
class LabelLoss {
 public:
  LabelLoss(Context& context, const Csr& labels, bool multi_label);

  /// A row for each node, only to be copied or gathered: a class is the bits of a float.
  [[nodiscard]] MatrixView<float> words();

  /// As softmax_cross_entropy or sigmoid_cross_entropy.
  void operator()(Context& context, MatrixView<const float> logits, Span<const NodeId> rows,
                  MatrixView<float> gradient, Span<double> totals) const;

 private:
  Buffer<std::int32_t> classes_;
  Matrix<> targets_;
};

/// Accuracy, or micro-F1, from a cross-entropy's totals.
double accuracy_of(std::span<const double> totals);

}  // namespace hopvec

// A classifier's answers, counted class by class on the host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hopvec/trainer.hpp"

namespace hopvec {

/// Row i lists the classes of rows[i], sorted and each once.
Csr labels_of(const Csr& labels, std::span<const NodeId> rows);

/// Some nodes' logits beside their labels.
struct LabelledLogits {
  HostMatrix<> logits = {};
  Csr labels = {};

  /// Adds these rows of a matrix on the context's device. Their labels are from labels_of().
  void append(Context& context, MatrixView<const float> all, Span<const NodeId> rows,
              const Csr& their_labels);
  [[nodiscard]] bool has_label(std::int64_t row, NodeId label) const;
};

std::vector<ClassScore> class_scores(const LabelledLogits& tested, bool multi_label);

/// Sets the report's scores by class, for this many test nodes.
void add_test_scores(std::vector<ClassScore> classes, std::int64_t nodes, TrainingReport& report);

}  // namespace hopvec

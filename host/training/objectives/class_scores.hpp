// A classifier's answers, counted class by class on the host.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/training/batches/labels.hpp"

namespace hopvec {

/// Some nodes' logits beside their labels.
struct LabelledLogits {
  bool multi_label = false;
  HostMatrix<> logits = {};
  HostMatrix<> words = {};  ///< As in PlacedLabels.

  /// Adds a part's rows of a matrix, which like them is on the context's device.
  void append(Context& context, MatrixView<const float> all, const PlacedLabels& placed, Part part);
  [[nodiscard]] bool has_label(std::int64_t row, NodeId label) const;
};

std::vector<ClassScore> class_scores(const LabelledLogits& tested);

/// Sets the report's scores by class, for this many test nodes.
void add_test_scores(std::vector<ClassScore> classes, std::int64_t nodes, TrainingReport& report);

}  // namespace hopvec

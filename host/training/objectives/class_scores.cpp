#include "host/training/objectives/class_scores.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "host/model/answers.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {

void LabelledLogits::append(Context& context, MatrixView<const float> all,
                            const PlacedLabels& placed, Part part) {
  const Span<const NodeId> rows = placed.rows[part].view();
  const Csr& their_labels = placed.classes[part];
  Matrix<> gathered(context, rows.size, all.cols);
  gather_rows(context, all, rows, gathered.view());
  const std::int64_t first = logits.rows;
  labels.rows = logits.rows += rows.size;
  labels.cols = logits.cols = all.cols;
  logits.values.resize(logits.rows * logits.cols);
  copy(context, gathered.view(), logits.view().row_block(first, rows.size));
  for (const std::int64_t end : std::span(their_labels.offsets).subspan(1)) {
    labels.offsets.push_back(std::ssize(labels.indices) + end);
  }
  std::ranges::copy(their_labels.indices, std::back_inserter(labels.indices));
}

bool LabelledLogits::has_label(std::int64_t row, NodeId label) const {
  return std::binary_search(labels.indices.begin() + labels.offsets[row],
                            labels.indices.begin() + labels.offsets[row + 1], label);
}

std::vector<ClassScore> class_scores(const LabelledLogits& tested, bool multi_label) {
  const auto& [logits, labels] = tested;
  std::vector<ClassScore> classes(labels.cols);
  for (const NodeId label : labels.indices) ++classes[label].actual;
  const Csr predicted = predicted_classes(logits, multi_label);
  for (std::int64_t row = 0; row < predicted.rows; ++row) {
    for (std::int64_t at = predicted.offsets[row]; at < predicted.offsets[row + 1]; ++at) {
      const NodeId label = predicted.indices[at];
      ++classes[label].predicted;
      classes[label].hits += tested.has_label(row, label);
    }
  }
  return classes;
}

void add_test_scores(std::vector<ClassScore> classes, std::int64_t nodes, TrainingReport& report) {
  double f1_sum = 0;
  double occurring = 0;
  std::int64_t labels = 0;
  std::int64_t commonest = 0;
  for (const ClassScore& score : classes) {
    f1_sum += score.f1();
    occurring += score.actual + score.predicted > 0;
    labels += score.actual;
    commonest = std::max(commonest, score.actual);
  }
  report.test_macro_f1 = occurring == 0 ? 0 : f1_sum / occurring;
  report.majority_accuracy = ClassScore{labels, nodes, commonest}.f1();
  report.test_classes = std::move(classes);
}

}  // namespace hopvec

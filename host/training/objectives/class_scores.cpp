#include "host/training/objectives/class_scores.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "host/model/answers.hpp"
#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {

void LabelledLogits::append(Context& context, MatrixView<const float> all,
                            const PlacedLabels& placed, Part part) {
  const Span<const NodeId> rows = placed.rows[part].view();
  const auto gather = [&](MatrixView<const float> from, HostMatrix<>& to) {
    Matrix<> gathered(context, rows.size, from.cols);
    gather_rows(context, from, rows, gathered.view());
    to.rows += rows.size;
    to.cols = from.cols;
    to.values.resize(to.rows * to.cols);
    copy(context, gathered.view(), to.view().row_block(to.rows - rows.size, rows.size));
  };
  gather(all, logits);
  gather(placed.words.view(), words);
}

bool LabelledLogits::has_label(std::int64_t row, NodeId label) const {
  return multi_label ? words(row, label) != 0 : std::bit_cast<NodeId>(words(row, 0)) == label;
}

std::vector<ClassScore> class_scores(const LabelledLogits& tested) {
  const Csr predicted = predicted_classes(tested.logits, tested.multi_label);
  std::vector<ClassScore> classes(predicted.cols);
  for (std::int64_t row = 0; row < predicted.rows; ++row) {
    for (NodeId label = 0; label < predicted.cols; ++label) {
      classes[label].actual += tested.has_label(row, label);
    }
    for (const NodeId label : row_of(predicted, row)) {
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

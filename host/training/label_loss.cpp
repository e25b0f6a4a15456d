#include "host/training/label_loss.hpp"

#include <algorithm>
#include <vector>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/graph/csr.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label) {
  const char* item = of_subgraphs ? "subgraph" : "node";
  const std::int64_t count = of_subgraphs ? data.subgraphs.rows : data.graph.nodes();
  require(data.labels.cols > 0, "this method trains on labels, and none were given");
  require(data.labels.rows == count, "the labels have {} rows, but there are {} {}s",
          data.labels.rows, count, item);
  const CsrView labels = data.labels.view();
  check_csr(labels, "the labels");
  require(!data.split.train.empty(), "the split has no training {}s", item);
  std::vector<bool> seen(count);
  for (const auto* part : {&data.split.train, &data.split.validation, &data.split.test}) {
    for (const NodeId row : *part) {
      require(row >= 0 && row < count, "the split has {} {}, but there are {}", item, row, count);
      require(!seen[row], "{} {} is in the split twice", item, row);
      seen[row] = true;
      require(multi_label || row_length(labels, row) == 1,
              "{} {} has {} labels; Loss::Softmax needs one, and Loss::Logistic takes any number",
              item, row, row_length(labels, row));
    }
  }
  std::vector<bool> used(labels.cols);
  for (const NodeId label : data.labels.indices) used[label] = true;
  check_labels_repeat("the labels", labels.entries, std::count(used.begin(), used.end(), true));
}

void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest) {
  constexpr std::int64_t kFewClasses = 12;
  require(classes <= kFewClasses || labels >= fewest * classes,
          "{} take {} different values in {} rows, so they are no classes; hopvec does not predict "
          "numbers, so group them into a few ranges",
          what, classes, labels);
}

LabelLoss::LabelLoss(Context& context, const Csr& labels, bool multi_label) {
  if (multi_label) {
    auto targets = HostMatrix<>::zeros(labels.rows, labels.cols);
    for (std::int64_t node = 0; node < labels.rows; ++node) {
      for (std::int64_t e = labels.offsets[node]; e < labels.offsets[node + 1]; ++e) {
        targets(node, labels.indices[e]) = 1;
      }
    }
    targets_ = Matrix<>(context, targets.view());
    return;
  }
  std::vector<std::int32_t> classes(labels.rows, -1);
  for (std::int64_t node = 0; node < labels.rows; ++node) {
    if (row_length(labels.view(), node) == 1) classes[node] = labels.indices[labels.offsets[node]];
  }
  classes_ = Buffer<std::int32_t>(context, classes);
}

MatrixView<float> LabelLoss::words() {
  if (targets_.rows() > 0) return targets_.view();
  return {reinterpret_cast<float*>(classes_.data()), classes_.size(), 1, 1, classes_.view().device};
}

void LabelLoss::operator()(Context& context, MatrixView<const float> logits,
                           Span<const NodeId> rows, MatrixView<float> gradient,
                           Span<double> totals) const {
  if (targets_.rows() > 0) {
    sigmoid_cross_entropy(context, logits, targets_.view(), rows, gradient, totals);
  } else {
    softmax_cross_entropy(context, logits, classes_.view(), rows, gradient, totals);
  }
}

double accuracy_of(std::span<const double> totals) {
  const double claims = totals[kTotalPredicted] + totals[kTotalActual];
  return claims == 0 ? 0 : 2 * totals[kTotalHits] / claims;
}

}  // namespace hopvec

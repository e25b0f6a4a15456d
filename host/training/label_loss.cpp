#include "host/training/label_loss.hpp"

#include <vector>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/graph/csr.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

void check_labels(const Csr& labels, const Split& split, std::int64_t nodes, bool multi_label) {
  require(labels.cols > 0, "this method trains on labels, and none were given");
  require(labels.rows == nodes, "the labels have {} rows, but the graph has {} nodes", labels.rows,
          nodes);
  const CsrView rows = labels.view();
  check_csr(rows, "the labels");
  require(!split.train.empty(), "the split has no training nodes");
  std::vector<bool> seen(nodes);
  for (const auto* part : {&split.train, &split.validation, &split.test}) {
    for (const NodeId node : *part) {
      require(node >= 0 && node < nodes, "the split has node {}, but the graph has {} nodes", node,
              nodes);
      require(!seen[node], "node {} is in the split twice", node);
      seen[node] = true;
      require(multi_label || row_length(rows, node) == 1,
              "node {} has {} labels; Loss::Softmax needs one, and Loss::Logistic takes any number",
              node, row_length(rows, node));
    }
  }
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

#include "host/analysis/classify.hpp"

#include <algorithm>
#include <numeric>

#include "hopvec/ops/cross_entropy.hpp"
#include "hopvec/ops/dense.hpp"
#include "host/analysis/minimize.hpp"
#include "host/model/matrices.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::analysis {
namespace {

/// The nodes' embeddings, and a column of ones for the bias.
Matrix<> design_matrix(Context& context, const HostMatrix<>& embeddings,
                       std::span<const NodeId> nodes) {
  auto rows = HostMatrix<>::zeros(std::ssize(nodes), embeddings.cols + 1);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    std::copy_n(embeddings.view().row(nodes[row]), embeddings.cols, rows.view().row(row));
    rows(row, embeddings.cols) = 1;
  }
  return {context, rows.view()};
}

/// x.cols x classes. Row i of x belongs to nodes[i].
Matrix<> fitted_weights(Context& context, MatrixView<const float> x, const Csr& labels,
                        std::span<const NodeId> nodes, Classifier classifier) {
  std::vector<NodeId> all_rows(nodes.size());
  std::vector<std::int32_t> row_classes(nodes.size());
  auto row_targets = HostMatrix<>::zeros(x.rows, labels.cols);
  for (NodeId row = 0; row < x.rows; ++row) {
    all_rows[row] = row;
    for (const NodeId label : row_of(labels, nodes[row])) {
      row_targets(row, row_classes[row] = label) = 1;
    }
  }
  const Buffer<NodeId> rows(context, all_rows);
  const Buffer<std::int32_t> classes(context, row_classes);
  const Matrix<> targets(context, row_targets.view());
  Matrix<> weights(context, x.cols, labels.cols);
  Matrix<> weight_gradient(context, x.cols, labels.cols);
  Matrix<> logits(context, x.rows, labels.cols);
  Matrix<> logit_gradient(context, x.rows, labels.cols);
  Buffer<double> totals(context, kTotalCount);

  const auto upload = [&](std::span<const double> point) {
    const HostMatrix<> narrowed{x.cols, labels.cols, {point.begin(), point.end()}};
    copy(context, narrowed.view(), weights.view());
  };
  const auto objective = [&](std::span<const double> point, std::span<double> gradient) {
    upload(point);
    matmul(context, x, weights.view(), logits.view());
    if (classifier == Classifier::Softmax) {
      softmax_cross_entropy(context, logits.view(), classes.view(), rows.view(),
                            logit_gradient.view(), totals.view());
    } else {
      sigmoid_cross_entropy(context, logits.view(), targets.view(), rows.view(),
                            logit_gradient.view(), totals.view());
    }
    matmul(context, x, logit_gradient.view(), weight_gradient.view(), {.transpose_a = true});
    const HostMatrix<> mean_gradient = to_host(context, weight_gradient.view());
    double value = to_host(context, totals.view())[kTotalLoss];
    const std::size_t penalised =
        point.size() - (classifier == Classifier::Softmax ? labels.cols : 0);
    for (std::size_t i = 0; i < point.size(); ++i) {
      const double penalty = i < penalised ? point[i] : 0;
      gradient[i] = static_cast<double>(x.rows) * mean_gradient.values[i] + penalty;
      value += penalty * penalty / 2;
    }
    return value;
  };
  upload(minimize(objective, std::vector<double>(x.cols * labels.cols)));
  return weights;
}

}  // namespace

F1 score_top_labels(const HostMatrix<>& scores, const Csr& labels, std::span<const NodeId> nodes) {
  std::vector<double> hits(labels.cols);
  std::vector<double> predicted_or_true(labels.cols);
  std::vector<NodeId> ranked(labels.cols);
  for (std::int64_t row = 0; row < scores.rows; ++row) {
    const std::span<const NodeId> truth = row_of(labels, nodes[row]);
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(truth), {},
                              [&](NodeId label) { return std::pair(-scores(row, label), label); });
    for (std::size_t rank = 0; rank < truth.size(); ++rank) {
      ++predicted_or_true[truth[rank]];
      ++predicted_or_true[ranked[rank]];
      hits[ranked[rank]] += std::ranges::find(truth, ranked[rank]) != truth.end();
    }
  }
  F1 f1{2 * std::reduce(hits.begin(), hits.end()) /
        std::reduce(predicted_or_true.begin(), predicted_or_true.end())};
  for (std::int64_t label = 0; label < labels.cols; ++label) {
    if (hits[label] > 0) f1.macro += 2 * hits[label] / predicted_or_true[label];
  }
  f1.macro /= static_cast<double>(labels.cols);
  return f1;
}

F1 classify_nodes(Context& context, const HostMatrix<>& embeddings, const Csr& labels,
                  const Split& split, Classifier classifier) {
  require(!split.train.empty() && !split.test.empty(),
          "scoring needs labelled nodes in both train and test, but there are {} and {}",
          split.train.size(), split.test.size());
  const Matrix<> weights =
      fitted_weights(context, design_matrix(context, embeddings, split.train).view(), labels,
                     split.train, classifier);
  Matrix<> logits(context, std::ssize(split.test), labels.cols);
  matmul(context, design_matrix(context, embeddings, split.test).view(), weights.view(),
         logits.view());
  return score_top_labels(to_host(context, logits.view()), labels, split.test);
}

}  // namespace hopvec::analysis

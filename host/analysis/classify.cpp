#include "host/analysis/classify.hpp"

#include <algorithm>
#include <numeric>

#include "hopvec/ops/cross_entropy.hpp"
#include "hopvec/ops/dense.hpp"
#include "host/analysis/minimize.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::analysis {
namespace {

std::span<const NodeId> classes_of(const Csr& labels, NodeId node) {
  return {labels.indices.data() + labels.offsets[node],
          labels.indices.data() + labels.offsets[node + 1]};
}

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

class Regression {
 public:
  Regression(Context& context, Matrix<> x, const Csr& labels, std::span<const NodeId> nodes,
             Classifier classifier)
      : context_(context),
        classifier_(classifier),
        x_(std::move(x)),
        weights_(context, x_.cols(), labels.cols),
        weight_gradient_(context, x_.cols(), labels.cols),
        logits_(context, x_.rows(), labels.cols),
        logit_gradient_(context, x_.rows(), labels.cols),
        totals_(context, kTotalCount) {
    std::vector<NodeId> rows(nodes.size());
    std::vector<std::int32_t> classes(nodes.size());
    auto targets = HostMatrix<>::zeros(x_.rows(), labels.cols);
    for (NodeId row = 0; row < std::ssize(nodes); ++row) {
      rows[row] = row;
      for (const NodeId label : classes_of(labels, nodes[row]))
        targets(row, classes[row] = label) = 1;
    }
    rows_ = {context, rows};
    classes_ = {context, classes};
    targets_ = {context, targets.view()};
  }

  void fit() {
    const auto objective = [this](const auto& point, auto& gradient) {
      return evaluate(point, gradient);
    };
    upload(minimize(objective, std::vector<double>(weights_.rows() * weights_.cols())));
  }

  HostMatrix<> logits_of(const Matrix<>& x) {
    Matrix<> logits(context_, x.rows(), weights_.cols());
    matmul(context_, x.view(), weights_.view(), logits.view());
    return to_host(context_, logits.view());
  }

 private:
  void upload(const std::vector<double>& point) {
    const HostMatrix<> weights{weights_.rows(), weights_.cols(), {point.begin(), point.end()}};
    copy(context_, weights.view(), weights_.view());
  }

  double evaluate(const std::vector<double>& point, std::vector<double>& gradient) {
    upload(point);
    matmul(context_, x_.view(), weights_.view(), logits_.view());
    if (classifier_ == Classifier::Softmax) {
      softmax_cross_entropy(context_, logits_.view(), classes_.view(), rows_.view(),
                            logit_gradient_.view(), totals_.view());
    } else {
      sigmoid_cross_entropy(context_, logits_.view(), targets_.view(), rows_.view(),
                            logit_gradient_.view(), totals_.view());
    }
    matmul(context_, x_.view(), logit_gradient_.view(), weight_gradient_.view(),
           {.transpose_a = true});
    const HostMatrix<> mean_gradient = to_host(context_, weight_gradient_.view());
    double value = to_host(context_, totals_.view())[kTotalLoss];
    const std::size_t penalised =
        point.size() - (classifier_ == Classifier::Softmax ? weights_.cols() : 0);
    for (std::size_t i = 0; i < point.size(); ++i) {
      const double penalty = i < penalised ? point[i] : 0;
      gradient[i] = static_cast<double>(x_.rows()) * mean_gradient.values[i] + penalty;
      value += penalty * penalty / 2;
    }
    return value;
  }

  Context& context_;
  Classifier classifier_;
  Matrix<> x_;
  Matrix<> weights_;
  Matrix<> weight_gradient_;
  Matrix<> logits_;
  Matrix<> logit_gradient_;
  Buffer<double> totals_;
  Buffer<NodeId> rows_;
  Buffer<std::int32_t> classes_;
  Matrix<> targets_;
};

}  // namespace

F1 score_top_labels(const HostMatrix<>& scores, const Csr& labels, std::span<const NodeId> nodes) {
  std::vector<double> hits(labels.cols);
  std::vector<double> predicted_or_true(labels.cols);
  std::vector<NodeId> ranked(labels.cols);
  for (std::int64_t row = 0; row < scores.rows; ++row) {
    const std::span<const NodeId> truth = classes_of(labels, nodes[row]);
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
  Regression regression(context, design_matrix(context, embeddings, split.train), labels,
                        split.train, classifier);
  regression.fit();
  return score_top_labels(regression.logits_of(design_matrix(context, embeddings, split.test)),
                          labels, split.test);
}

}  // namespace hopvec::analysis

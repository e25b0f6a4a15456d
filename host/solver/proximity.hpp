// What random walks say of pairs of nodes, computed exactly and without a nodes x nodes matrix.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"
#include "hopvec/ops/aggregate.hpp"

namespace hopvec {

/// A weighted graph on which a walk can always go on.
struct WalkableGraph {
  /// Drops the entries of weight 0, and gives each empty row a self-loop of the mean weight.
  /// Throws Error on a negative weight.
  explicit WalkableGraph(CsrView rows);

  Csr edges;
  std::vector<double> degrees;  ///< Each row's total weight.
};

/// The matrix of a PmiSimilarity, a block of columns at a time. Entry (i, c) is
/// max(0, log(S[i][c] / (shift * the mean of S's column c))), where S[i][c] is the chance that a
/// walk from i is in context c after a step, and the mean weighs nodes by their degrees.
class PmiColumns {
 public:
  /// The seed shuffles the nodes into contexts.
  PmiColumns(Context& context, const Graph& graph, const PmiSimilarity& similarity, float shift,
             std::uint64_t seed);

  [[nodiscard]] int matrices() const { return similarity_.separate_steps ? similarity_.steps : 1; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] std::int64_t block_width() const { return result_.cols(); }
  [[nodiscard]] std::int64_t blocks() const;

  /// Queues the walks for a block of a matrix. A block's matrices must come in order.
  void walk(std::int64_t block, int matrix);
  /// The columns that were walked for last. They stay on the device until the next call.
  MatrixView<const float> logarithms();

 private:
  PmiColumns(Context& context, const WalkableGraph& graph, const PmiSimilarity& similarity,
             float shift, std::uint64_t seed);

  MatrixView<float> in_use(Matrix<>& block) const { return block.view().col_block(0, width_); }

  Context context_;
  PmiSimilarity similarity_;
  float shift_;
  std::int64_t columns_;
  std::int64_t width_ = 0;  ///< Of the latest block.
  AggregationPlan transitions_;
  Matrix<NodeId> members_;  ///< Column c lists the nodes of context c, padded with kNoNode.
  Matrix<> member_weights_;
  Matrix<> degree_shares_;
  Matrix<> means_;
  Matrix<> chances_;
  Matrix<> spare_;
  Matrix<> result_;
};

}  // namespace hopvec

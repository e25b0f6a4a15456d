// What random walks say of pairs of nodes, computed exactly and without a nodes x nodes matrix.
#pragma once

#include <cstdint>
#include <functional>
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
  /// Is given a matrix's number and its columns, on the device, which last only for the call.
  using Reader = std::function<void(int matrix, MatrixView<const float> columns)>;

  /// The seed shuffles the nodes into contexts.
  PmiColumns(Context& context, const Graph& graph, const PmiSimilarity& similarity, double shift,
             std::uint64_t seed);

  [[nodiscard]] int matrices() const { return similarity_.separate_steps ? similarity_.steps : 1; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] std::int64_t blocks() const;

  /// Calls `read` once for each matrix.
  void make_block(std::int64_t block, const Reader& read);

 private:
  PmiColumns(Context& context, const WalkableGraph& graph, const PmiSimilarity& similarity,
             double shift, std::uint64_t seed);

  void start_walks(std::int64_t first, MatrixView<float> chances);
  void take_logarithms(MatrixView<const float> chances, MatrixView<float> out);

  Context context_;
  PmiSimilarity similarity_;
  double shift_;
  std::int64_t columns_;
  AggregationPlan transitions_;
  std::vector<NodeId> shuffled_;  ///< The node at place p belongs to context p % columns.
  std::vector<float> context_weights_;
  Matrix<> degree_shares_;
  Matrix<> chances_;
  Matrix<> spare_;
  Matrix<> result_;
  HostMatrix<> staged_;
};

}  // namespace hopvec

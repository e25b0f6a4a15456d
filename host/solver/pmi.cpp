// NetMF and GraRep. Entry (i, c) of the matrix is max(0, log(S[i][c] / (negatives * the mean of S's
// column c))), where S[i][c] is the chance that a walk from i is in context c after a step, and the
// mean weighs nodes by their degrees.
//
// Each step makes a block of columns and adds it to a streamed singular value decomposition, one
// for each matrix. The host solves one block's eigenproblem while the device walks for the next.
#include <algorithm>
#include <numeric>
#include <utility>

#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/solver/component_rows.hpp"
#include "host/solver/streamed_svd.hpp"
#include "kernels/common/permutation.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kBlockColumns = 128;

class PmiSolver final : public Solver {
 public:
  PmiSolver(const Problem& problem, const PmiSimilarity& similarity, int negatives, CsrView edges,
            const std::vector<double>& degrees)
      : Solver(problem),
        steps_(similarity.steps),
        shift_(static_cast<float>(negatives)),
        columns_(std::min<std::int64_t>(edges.rows, similarity.contexts)),
        transitions_(reweighted(context, edges,
                                [&](NodeId row, NodeId, float w) { return w / degrees[row]; })),
        means_(context, 1, std::min(columns_, kBlockColumns)) {
    const double volume = std::accumulate(degrees.begin(), degrees.end(), 0.0);
    deal_contexts(edges, volume);
    auto shares = HostMatrix<>::zeros(1, edges.rows);
    std::ranges::transform(degrees, shares.values.begin(),
                           [&](double degree) { return static_cast<float>(degree / volume); });
    degree_shares_ = Matrix<>(context, shares.view());
    for (Matrix<>* block : {&chances_, &spare_, &logarithms_}) {
      *block = Matrix<>(context, edges.rows, means_.cols());
    }
    const int matrices = similarity.separate_steps ? steps_ : 1;
    for (int matrix = 0; matrix < matrices; ++matrix) {
      svds_.emplace_back(context, edges.rows, (dimensions + matrix) / matrices, means_.cols());
    }
  }

  [[nodiscard]] std::int64_t steps() const override {
    return kernels::ceil_div(columns_, kBlockColumns);
  }

  // With X the contexts' members, the sum of the steps is P (X + P (X + ...)). X has few entries,
  // so adding it costs next to nothing.
  void step(std::int64_t block) override {
    const std::int64_t first = block * kBlockColumns;
    const std::int64_t width = std::min(kBlockColumns, columns_ - first);
    const auto in_use = [&](Matrix<>& matrix) { return matrix.view().col_block(0, width); };
    zero(context, in_use(chances_));
    for (StreamedSvd& svd : svds_) {
      for (int step = 0; step < steps_ / std::ssize(svds_); ++step) {
        if (&svd == &svds_.front()) {
          scatter_add(context, member_weights_.view().col_block(first, width),
                      members_.view().col_block(first, width), in_use(chances_));
        }
        aggregate(context, transitions_, in_use(chances_), in_use(spare_));
        std::swap(chances_, spare_);
      }
      finish_adding();
      matmul(context, degree_shares_.view(), in_use(chances_), in_use(means_));
      log_ratio(context, in_use(chances_), {means_.view().data, width, context.device()}, shift_,
                in_use(logarithms_));
      svd.start_adding(in_use(logarithms_));
    }
  }

  double loss() override {
    finish_adding();
    double error = 0;
    for (const StreamedSvd& svd : svds_) error += svd.squared_error();
    return error / entries() / static_cast<double>(svds_.size());
  }

  HostMatrix<> embeddings() override {
    // Where the ratio is exactly 1, as all over a star, its logarithm is left as rounding error.
    constexpr double kEntryError = 1e-5;
    finish_adding();
    std::vector<HostMatrix<>> parts;
    parts.reserve(svds_.size());
    for (StreamedSvd& svd : svds_)
      parts.push_back(svd.factor(kEntryError * kEntryError * entries()));
    return join_factors(*this, std::move(parts));
  }

 private:
  [[nodiscard]] double entries() const { return static_cast<double>(graph.nodes() * columns_); }

  /// Deals the shuffled nodes into columns. Each weighs the inverse of how often a step arrives at
  /// it, so that a hub does not outweigh the others. That cancels in a context of one node.
  void deal_contexts(CsrView edges, double volume) {
    constexpr double kLargest = 1e30;
    std::vector<double> arriving(edges.rows);
    for_each_entry(edges, [&](NodeId, NodeId to, float weight) { arriving[to] += weight; });
    const kernels::Permutation order(
        edges.rows, kernels::philox(kernels::philox_key(seed, kernels::Purpose::Shuffle), 0, 0));
    auto shares = HostMatrix<>::zeros(kernels::ceil_div(edges.rows, columns_), columns_);
    HostMatrix<NodeId> nodes{shares.rows, columns_, std::vector(shares.values.size(), kNoNode)};
    for (NodeId place = 0; place < edges.rows; ++place) {
      const auto node = nodes.values[place] = static_cast<NodeId>(order(place));
      if (arriving[node] == 0) continue;
      shares.values[place] = static_cast<float>(std::min(volume / arriving[node], kLargest));
    }
    members_ = Matrix<NodeId>(context, nodes.view());
    member_weights_ = Matrix<>(context, shares.view());
  }

  void finish_adding() {
    for (StreamedSvd& svd : svds_) svd.finish_adding();
  }

  int steps_;
  float shift_;
  std::int64_t columns_;
  AggregationPlan transitions_;
  Matrix<NodeId> members_;  ///< Column c lists the nodes of context c, padded with kNoNode.
  Matrix<> member_weights_;
  Matrix<> means_;
  Matrix<> degree_shares_;
  Matrix<> chances_;
  Matrix<> spare_;
  Matrix<> logarithms_;
  std::vector<StreamedSvd> svds_;
};

}  // namespace

std::unique_ptr<Solver> pmi_solver(const Problem& problem, const PmiSimilarity& similarity,
                                   int negatives) {
  const Csr edges = walkable(problem.graph.outgoing());
  return std::make_unique<PmiSolver>(problem, similarity, negatives, edges.view(),
                                     row_totals(edges.view()));
}

}  // namespace hopvec

// NetMF and GraRep. Entry (i, c) of the matrix is max(0, log(S[i][c] / (negatives * the mean of S's
// column c))), where S[i][c] is the chance that a walk from i is in context c after a step, and the
// mean weighs nodes by their degrees.
//
// Each step makes a block of columns and adds it to a streamed singular value decomposition, one
// for each matrix. The host solves one block's eigenproblem while the device walks for the next.
#include <algorithm>
#include <numeric>
#include <utility>

#include "host/ops/dense.hpp"
#include "host/solver/matrices.hpp"
#include "host/solver/solver.hpp"
#include "host/solver/streamed_svd.hpp"
#include "kernels/common/permutation.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kBlockColumns = 128;

/// Column c of each table lists the nodes of context c, padded with kNoNode.
struct Contexts {
  /// Deals the shuffled nodes into columns. Each weighs the inverse of how often a step arrives at
  /// it, so that a hub does not outweigh the others. That cancels in a context of one node.
  Contexts(const Problem& problem, CsrView edges, double volume, std::int64_t columns) {
    constexpr double kLargest = 1e30;
    std::vector<double> arriving(edges.rows);
    for_each_entry(edges, [&](NodeId, NodeId to, float weight) { arriving[to] += weight; });
    const kernels::Permutation order(
        edges.rows,
        kernels::philox(kernels::philox_key(problem.seed, kernels::Purpose::Shuffle), 0, 0));
    auto shares = HostMatrix<>::zeros(kernels::ceil_div(edges.rows, columns), columns);
    HostMatrix<NodeId> nodes{shares.rows, columns, std::vector(shares.values.size(), kNoNode)};
    for (NodeId place = 0; place < edges.rows; ++place) {
      const auto node = nodes.values[place] = static_cast<NodeId>(order(place));
      if (arriving[node] == 0) continue;
      shares.values[place] = static_cast<float>(std::min(volume / arriving[node], kLargest));
    }
    members = Matrix<NodeId>(problem.context, nodes.view());
    weights = Matrix<>(problem.context, shares.view());
  }

  Matrix<NodeId> members;
  Matrix<> weights;
};

class PmiSolver final : public Solver {
 public:
  PmiSolver(const Problem& problem, const PmiSimilarity& similarity, int negatives, CsrView edges,
            const std::vector<double>& degrees, double volume)
      : context_(problem.context),
        steps_(similarity.steps),
        shift_(static_cast<float>(negatives)),
        nodes_(edges.rows),
        columns_(std::min<std::int64_t>(nodes_, similarity.contexts)),
        transitions_(reweighted(context_, edges,
                                [&](NodeId row, NodeId, float w) { return w / degrees[row]; })),
        contexts_(problem, edges, volume, columns_),
        means_(context_, 1, std::min(columns_, kBlockColumns)) {
    auto shares = HostMatrix<>::zeros(1, nodes_);
    std::ranges::transform(degrees, shares.values.begin(),
                           [&](double degree) { return static_cast<float>(degree / volume); });
    degree_shares_ = Matrix<>(context_, shares.view());
    for (Matrix<>* block : {&chances_, &spare_, &logarithms_}) {
      *block = Matrix<>(context_, nodes_, means_.cols());
    }
    const int matrices = similarity.separate_steps ? steps_ : 1;
    for (int matrix = 0; matrix < matrices; ++matrix) {
      svds_.emplace_back(context_, nodes_, (problem.dimensions + matrix) / matrices, means_.cols());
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
    zero(context_, in_use(chances_));
    for (StreamedSvd& svd : svds_) {
      for (int step = 0; step < steps_ / std::ssize(svds_); ++step) {
        if (&svd == &svds_.front()) {
          scatter_add(context_, contexts_.weights.view().col_block(first, width),
                      contexts_.members.view().col_block(first, width), in_use(chances_));
        }
        aggregate(context_, transitions_, in_use(chances_), in_use(spare_));
        std::swap(chances_, spare_);
      }
      finish_adding();
      matmul(context_, degree_shares_.view(), in_use(chances_), in_use(means_));
      log_ratio(context_, in_use(chances_), {means_.view().data, width, context_.device()}, shift_,
                in_use(logarithms_));
      svd.start_adding(in_use(logarithms_));
    }
  }

  double loss() override {
    finish_adding();
    double error = 0;
    for (const StreamedSvd& svd : svds_) error += svd.squared_error();
    return error / static_cast<double>(nodes_ * columns_) / static_cast<double>(svds_.size());
  }

  std::vector<HostMatrix<>> factors() override {
    finish_adding();
    std::vector<HostMatrix<>> parts;
    parts.reserve(svds_.size());
    // Where the ratio is exactly 1, as all over a star, its logarithm is left as rounding error.
    constexpr double kEntryError = 1e-5;
    const double error = kEntryError * kEntryError * static_cast<double>(nodes_ * columns_);
    for (StreamedSvd& svd : svds_) parts.push_back(svd.factor(error));
    return parts;
  }

 private:
  void finish_adding() {
    for (StreamedSvd& svd : svds_) svd.finish_adding();
  }

  Context context_;
  int steps_;
  float shift_;
  std::int64_t nodes_;
  std::int64_t columns_;
  AggregationPlan transitions_;
  Contexts contexts_;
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
  const std::vector<double> degrees = row_totals(edges.view());
  return std::make_unique<PmiSolver>(problem, similarity, negatives, edges.view(), degrees,
                                     std::accumulate(degrees.begin(), degrees.end(), 0.0));
}

}  // namespace hopvec

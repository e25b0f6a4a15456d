// HOPE. The Katz index S is never formed: its left singular vectors U are the eigenvectors of
// S * S', whose product with a block is a chain of aggregations.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/solver/matrices.hpp"
#include "host/solver/solver.hpp"
#include "host/solver/streamed_svd.hpp"
#include "host/solver/subspace.hpp"

namespace hopvec {
namespace {

/// An upper bound of the largest singular value: the root of the largest row sum times the largest
/// column sum. It is 1 for a matrix of zeros.
double norm_bound(const Graph& graph) {
  double product = 1;
  for (const CsrView rows : {graph.outgoing(), graph.incoming()}) {
    std::vector<double> sums(rows.rows);
    for_each_entry(rows, [&](NodeId row, NodeId, float weight) { sums[row] += std::abs(weight); });
    product *= std::ranges::max(sums);
  }
  return product > 0 ? std::sqrt(product) : 1;
}

/// The Katz index of B = A / unit, which is the sum of decay^(k - 1) * B^k.
class KatzMatrix {
 public:
  /// Multiplies blocks of up to `width` columns.
  KatzMatrix(Context& context, const Graph& graph, const KatzSimilarity& similarity, double unit,
             std::int64_t width)
      : context_(context),
        similarity_(similarity),
        directed_(graph.directed()),
        plan_(reweighted(
            context, graph.outgoing(), [&](NodeId, NodeId, float w) { return w / unit; },
            directed_)),
        sum_(context, graph.nodes(), width),
        spare_(context, graph.nodes(), width),
        halfway_(context, graph.nodes(), width) {}

  /// out = S * x or S' * x, by Horner's rule.
  void multiply(MatrixView<const float> x, MatrixView<float> out, bool transposed,
                bool accumulate = false) {
    const auto step = [&](MatrixView<const float> from, MatrixView<float> to, bool add) {
      if (transposed && directed_)
        return aggregate_backward(context_, plan_, from, to, {.accumulate = add});
      aggregate(context_, plan_, from, to, {.accumulate = add});
    };
    const MatrixView<float> spare = spare_.view().col_block(0, x.cols);
    const MatrixView<float> sum = sum_.view().col_block(0, x.cols);
    MatrixView<const float> inner = x;
    for (int k = 1; k < similarity_.steps; ++k) {
      step(inner, spare, false);
      scaled_sum(context_, 1, x, static_cast<float>(similarity_.decay), spare, sum);
      inner = sum;
    }
    step(inner, out, accumulate);
  }

  /// S * S', if no singular value of B is above 1. It refers to this object.
  SymmetricOperator squared() {
    const double norm =
        (1 - std::pow(similarity_.decay, similarity_.steps)) / (1 - similarity_.decay);
    return {plan_.rows(), 0, norm * norm, [this](MatrixView<const float> x, MatrixView<float> out) {
              multiply(x, halfway_.view(), true);
              multiply(halfway_.view(), out, false, true);
            }};
  }

 private:
  Context context_;
  KatzSimilarity similarity_;
  bool directed_;
  AggregationPlan plan_;
  Matrix<> sum_;
  Matrix<> spare_;
  Matrix<> halfway_;
};

/// The largest singular value of the adjacency matrix, or 1 if that is 0.
double adjacency_norm(Context& context, const Graph& graph, std::uint64_t seed) {
  const double bound = norm_bound(graph);
  if (only_counts(context)) return bound;
  KatzMatrix adjacency(context, graph, {.steps = 1}, bound,
                       SubspaceIteration::block_width(graph.nodes(), 1));
  SubspaceIteration solver(context, adjacency.squared(), 1, seed);
  for (int round = 0; round < SubspaceIteration::kMostRounds; ++round) solver.improve();
  return solver.value(0) > 0 ? bound * std::sqrt(solver.value(0)) : 1;
}

class KatzSolver final : public Solver {
 public:
  KatzSolver(const Problem& problem, const KatzSimilarity& similarity)
      : context_(problem.context),
        seed_(problem.seed),
        nodes_(problem.graph.nodes()),
        directed_(problem.graph.directed()),
        share_(directed_ ? (problem.dimensions + 1) / 2 : problem.dimensions),
        rank_(std::min(share_, nodes_)),
        norm_(adjacency_norm(context_, problem.graph, seed_)),
        matrix_(context_, problem.graph, similarity, norm_,
                SubspaceIteration::block_width(nodes_, rank_)),
        solver_(context_, matrix_.squared(), rank_, seed_) {}

  [[nodiscard]] std::int64_t steps() const override { return SubspaceIteration::kMostRounds; }
  void step(std::int64_t /*number*/) override { solver_.improve(); }
  [[nodiscard]] std::optional<bool> converged() const override { return solver_.converged(); }

  // An estimate, from what the vectors leave of S times a few random columns.
  double loss() override {
    constexpr double kVariance = 1.0 / 3;
    const std::int64_t count = std::min<std::int64_t>(nodes_, 16);
    Matrix<> probes(context_, nodes_, count);
    Matrix<> images(context_, nodes_, count);
    fill_uniform(context_, probes.view(), 1, {seed_, 1});
    matrix_.multiply(probes.view(), images.view(), false);
    TallProducts tall(context_, std::max(count, rank_) * count);
    const SmallMatrix whole = tall.inner_products(images.view(), images.view());
    double error = 0;
    for (std::int64_t i = 0; i < count; ++i) error += whole(i, i);
    for (const double kept : tall.inner_products(solver_.vectors(), images.view()).values) {
      error -= kept * kept;
    }
    const double unit = norm_ / static_cast<double>(nodes_);
    return std::max(error, 0.0) / (kVariance * static_cast<double>(count)) * unit * unit;
  }

  // U * sqrt(sigma), then for a directed graph V * sqrt(sigma), which is S' * U / sqrt(sigma).
  std::vector<HostMatrix<>> factors() override {
    if (!directed_) return one_factor(factor(solver_.vectors(), 0.25));
    // U is taken as S * S' * U / sigma^2. That is exactly 0 for a node that leads nowhere, where
    // the solver leaves an error that would be scaled up to half of its row.
    Matrix<> targets(context_, nodes_, rank_);
    Matrix<> sources(context_, nodes_, rank_);
    matrix_.multiply(solver_.vectors(), targets.view(), true);
    matrix_.multiply(targets.view(), sources.view(), false);
    std::vector<HostMatrix<>> parts = one_factor(factor(sources.view(), -0.75));
    parts.push_back(factor(targets.view(), -0.25));
    return parts;
  }

 private:
  HostMatrix<> factor(MatrixView<const float> vectors, double power) {
    auto result = HostMatrix<>::zeros(nodes_, share_);
    copy(context_, vectors, result.view().col_block(0, rank_));
    std::vector<double> squares(rank_);
    for (std::int64_t i = 0; i < rank_; ++i) squares[i] = solver_.value(i);
    scale_by_singular_values(context_, result, squares, power, std::sqrt(norm_));
    return result;
  }

  Context context_;
  std::uint64_t seed_;
  std::int64_t nodes_;
  bool directed_;
  std::int64_t share_;  ///< The dimensions of one factor.
  std::int64_t rank_;
  double norm_;
  KatzMatrix matrix_;
  SubspaceIteration solver_;
};

}  // namespace

std::unique_ptr<Solver> katz_solver(const Problem& problem, const KatzSimilarity& similarity) {
  return std::make_unique<KatzSolver>(problem, similarity);
}

}  // namespace hopvec

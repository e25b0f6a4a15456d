// HOPE. The Katz index S is never formed: its left singular vectors U are the eigenvectors of
// S * S', whose product with a block is a chain of aggregations.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/solver/component_rows.hpp"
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
  return solver.values()[0] > 0 ? bound * std::sqrt(solver.values()[0]) : 1;
}

class KatzSolver final : public Solver {
 public:
  KatzSolver(const Problem& problem, const KatzSimilarity& similarity)
      : Solver(problem),
        share_(graph.directed() ? (dimensions + 1) / 2 : dimensions),
        rank_(std::min<std::int64_t>(share_, graph.nodes())),
        norm_(adjacency_norm(context, graph, seed)),
        matrix_(context, graph, similarity, norm_,
                SubspaceIteration::block_width(graph.nodes(), rank_)),
        solver_(context, matrix_.squared(), rank_, seed) {}

  [[nodiscard]] std::int64_t steps() const override { return SubspaceIteration::kMostRounds; }
  void step(std::int64_t /*number*/) override { solver_.improve(); }
  [[nodiscard]] std::optional<bool> converged() const override { return solver_.converged(); }

  // An estimate, from what the vectors leave of S times a few random columns.
  double loss() override {
    constexpr double kVariance = 1.0 / 3;
    const std::int64_t count = std::min(graph.nodes(), 16);
    Matrix<> probes(context, graph.nodes(), count);
    Matrix<> images(context, graph.nodes(), count);
    fill_uniform(context, probes.view(), 1, {seed, 1});
    matrix_.multiply(probes.view(), images.view(), false);
    TallProducts tall(context, std::max(count, rank_) * count);
    const SmallMatrix whole = tall.inner_products(images.view(), images.view());
    double error = 0;
    for (std::int64_t i = 0; i < count; ++i) error += whole(i, i);
    for (const double kept : tall.inner_products(solver_.vectors(), images.view()).values) {
      error -= kept * kept;
    }
    const double unit = norm_ / graph.nodes();
    return std::max(error, 0.0) / (kVariance * static_cast<double>(count)) * unit * unit;
  }

  // U * sqrt(sigma), then for a directed graph V * sqrt(sigma), which is S' * U / sqrt(sigma).
  HostMatrix<> embeddings() override {
    std::vector<HostMatrix<>> factors;
    const auto add = [&](MatrixView<const float> vectors, double power) {
      factors.push_back(
          scaled_factor(context, vectors, share_, solver_.values(), power, std::sqrt(norm_)));
    };
    if (graph.directed()) {
      // U is taken as S * S' * U / sigma^2. That is exactly 0 for a node that leads nowhere, where
      // the solver leaves an error that would be scaled up to half of its row.
      Matrix<> targets(context, graph.nodes(), rank_);
      Matrix<> sources(context, graph.nodes(), rank_);
      matrix_.multiply(solver_.vectors(), targets.view(), true);
      matrix_.multiply(targets.view(), sources.view(), false);
      add(sources.view(), -0.75);
      add(targets.view(), -0.25);
    } else {
      add(solver_.vectors(), 0.25);
    }
    return join_factors(*this, std::move(factors));
  }

 private:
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

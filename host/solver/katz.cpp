// HOPE. The Katz index S is never formed: its left singular vectors U are the eigenvectors of
// S * S', whose product with a block is a chain of aggregations.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/solver/solved_training.hpp"
#include "host/solver/streamed_svd.hpp"
#include "host/solver/subspace.hpp"

namespace hopvec {
namespace {

constexpr std::string_view kName = "KatzSimilarity";

/// An upper bound of the largest singular value: the root of the largest row sum times the largest
/// column sum. It is 1 for a matrix of zeros.
double norm_bound(const Graph& graph) {
  double product = 1;
  for (const CsrView rows : {graph.outgoing(), graph.incoming()}) {
    double largest = 0;
    for (std::int64_t row = 0; row < rows.rows; ++row) {
      double sum = 0;
      for (std::int64_t e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e) {
        sum += std::abs(weight_at(rows, e));
      }
      largest = std::max(largest, sum);
    }
    product *= largest;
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
        plan_(scaled_plan(graph, unit)),
        sum_(context, graph.nodes(), width),
        spare_(context, graph.nodes(), width),
        halfway_(context, graph.nodes(), width) {}

  /// out = S * x or S' * x, by Horner's rule.
  void multiply(MatrixView<const float> x, MatrixView<float> out, bool transposed,
                bool accumulate = false) {
    const auto step = transposed && directed_ ? aggregate_backward : forward;
    const MatrixView<float> spare = spare_.view().col_block(0, x.cols);
    const MatrixView<float> sum = sum_.view().col_block(0, x.cols);
    MatrixView<const float> inner = x;
    for (int k = 1; k < similarity_.steps; ++k) {
      step(context_, plan_, inner, spare, {});
      scaled_sum(context_, 1, x, static_cast<float>(similarity_.decay), spare, sum);
      inner = sum;
    }
    step(context_, plan_, inner, out, {.accumulate = accumulate});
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
  static void forward(Context& context, const AggregationPlan& plan, MatrixView<const float> x,
                      MatrixView<float> out, const AggregateOptions& options) {
    aggregate(context, plan, x, out, options);
  }

  AggregationPlan scaled_plan(const Graph& graph, double unit) {
    CsrView rows = graph.outgoing();
    std::vector<float> weights(rows.entries);
    for (std::int64_t e = 0; e < rows.entries; ++e) {
      weights[e] = static_cast<float>(weight_at(rows, e) / unit);
    }
    rows.weights = weights.data();
    return {context_, rows, {.backward = directed_}};
  }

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

const KatzSimilarity& checked(const KatzSimilarity& similarity) {
  require(similarity.steps >= 1, "steps must be at least 1, not {}", similarity.steps);
  require(similarity.decay >= 0 && similarity.decay < 1,
          "the decay must be at least 0 and below 1, not {}", similarity.decay);
  return similarity;
}

class KatzTraining final : public SolvedTraining {
 public:
  explicit KatzTraining(const TrainingSetup& setup)
      : SolvedTraining(factorized(setup, kName), kName, true),
        nodes_(setup.data.graph.nodes()),
        directed_(setup.data.graph.directed()),
        share_(directed_ ? (encoder.dimensions + 1) / 2 : encoder.dimensions),
        rank_(std::min(share_, nodes_)),
        norm_(adjacency_norm(context, setup.data.graph, seed)),
        matrix_(context, setup.data.graph,
                checked(std::get<KatzSimilarity>(setup.method.similarity)), norm_,
                SubspaceIteration::block_width(nodes_, rank_)),
        solver_(context, matrix_.squared(), rank_, seed) {}

  [[nodiscard]] std::int64_t steps_per_epoch() const override {
    return SubspaceIteration::kMostRounds;
  }
  void step(std::int64_t /*number*/) override { solver_.improve(); }
  void complete(TrainingReport& report) override { report.converged = solver_.converged(); }

  // An estimate, from what the vectors leave of S times a few random columns.
  double end_epoch(int /*epoch*/) override {
    constexpr double kVariance = 1.0 / 3;
    const std::int64_t count = std::min<std::int64_t>(nodes_, 16);
    Matrix<> probes(context, nodes_, count);
    Matrix<> images(context, nodes_, count);
    fill_uniform(context, probes.view(), 1, {seed, 1});
    matrix_.multiply(probes.view(), images.view(), false);
    TallProducts tall(context, std::max(count, rank_) * count);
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
  HostMatrix<> embeddings() override {
    std::vector<HostMatrix<>> parts;
    if (!directed_) {
      parts.push_back(factor(solver_.vectors(), 0.25));
      return table_of(std::move(parts));
    }
    // U is taken as S * S' * U / sigma^2. That is exactly 0 for a node that leads nowhere, where
    // the solver leaves an error that would be scaled up to half of its row.
    Matrix<> targets(context, nodes_, rank_);
    Matrix<> sources(context, nodes_, rank_);
    matrix_.multiply(solver_.vectors(), targets.view(), true);
    matrix_.multiply(targets.view(), sources.view(), false);
    parts.push_back(factor(sources.view(), -0.75));
    parts.push_back(factor(targets.view(), -0.25));
    return table_of(std::move(parts));
  }

 private:
  HostMatrix<> factor(MatrixView<const float> vectors, double power) {
    auto result = HostMatrix<>::zeros(nodes_, share_);
    copy(context, vectors, result.view().col_block(0, rank_));
    std::vector<double> squares(rank_);
    for (std::int64_t i = 0; i < rank_; ++i) squares[i] = solver_.value(i);
    scale_by_singular_values(context, result, squares, power, std::sqrt(norm_));
    return result;
  }

  std::int64_t nodes_;
  bool directed_;
  std::int64_t share_;  ///< The dimensions of one factor.
  std::int64_t rank_;
  double norm_;
  KatzMatrix matrix_;
  SubspaceIteration solver_;
};

}  // namespace

std::unique_ptr<Training> make_katz_training(const TrainingSetup& setup) {
  return std::make_unique<KatzTraining>(setup);
}

}  // namespace hopvec

// Laplacian eigenmaps. With Z = D^-1/2 * V, the sum of w * |z_i - z_j|^2 under Z' * D * Z = I is
// least when V holds the leading eigenvectors of N = D^-1/2 * A * D^-1/2.
//
// Each connected component has an eigenvector of eigenvalue 1 that is constant on it in Z. Those
// are known, so the solver gets a matrix in which they come last. They would crowd out all others
// in a graph of many components, so only a few columns are given to mixtures of them.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "host/graph/components.hpp"
#include "host/graph/csr.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/solver/proximity.hpp"
#include "host/solver/solved_training.hpp"
#include "host/solver/subspace.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

/// Where the known eigenvalues are moved: below -1, which a bipartite component has.
constexpr double kBelowAll = -1.05;
constexpr std::int64_t kDimensionsPerMixture = 8;

/// A directed graph becomes A + A', which has the same loss.
WalkableGraph undirected(const Graph& graph) {
  if (!graph.directed()) return WalkableGraph(graph.outgoing());
  Csr both{graph.nodes(), graph.nodes()};
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    for (const CsrView rows : {graph.outgoing(), graph.incoming()}) {
      for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
        both.indices.push_back(rows.indices[e]);
        both.weights.push_back(weight_at(rows, e));
      }
    }
    both.offsets.push_back(std::ssize(both.indices));
  }
  return WalkableGraph(both.view());
}

struct WeighedComponents : Components {
  std::vector<double> volumes;  ///< The total degree of each.

  WeighedComponents(const Graph& graph, const std::vector<double>& degrees)
      : Components(graph), volumes(count()) {
    for (std::size_t node = 0; node < degrees.size(); ++node) {
      volumes[of_node[node]] += degrees[node];
    }
  }
};

/// N + (kBelowAll - 1) * U * U', where U's columns are the components' eigenvectors.
SymmetricOperator deflated_adjacency(Context& context, const WalkableGraph& graph,
                                     const WeighedComponents& components) {
  const std::int64_t nodes = graph.edges.rows;
  Csr normalized = graph.edges;
  Csr known{nodes, components.count(), {0}, components.of_node};
  for (NodeId node = 0; node < nodes; ++node) {
    const double degree = graph.degrees[node];
    for (std::int64_t e = normalized.offsets[node]; e < normalized.offsets[node + 1]; ++e) {
      const double scale = std::sqrt(degree * graph.degrees[normalized.indices[e]]);
      normalized.weights[e] = static_cast<float>(normalized.weights[e] / scale);
    }
    known.offsets.push_back(node + 1);
    known.weights.push_back(
        static_cast<float>(std::sqrt(degree / components.volumes[components.of_node[node]])));
  }
  const auto plan = [&](const Csr& rows) {
    return AggregationPlan(context, rows.view(), {.backward = false});
  };
  const AggregationPlan project = plan(transpose(known.view()));
  for (float& weight : known.weights) weight *= static_cast<float>(kBelowAll - 1);
  return {nodes, kBelowAll, 1,
          [context, project, adjacency = plan(normalized), spread = plan(known),
           shares = std::make_shared<Matrix<>>()](MatrixView<const float> x,
                                                  MatrixView<float> out) mutable {
            if (shares->cols() != x.cols) *shares = Matrix<>(context, project.rows(), x.cols);
            aggregate(context, project, x, shares->view());
            aggregate(context, spread, shares->view(), out, {.accumulate = true});
            aggregate(context, adjacency, x, out, {.accumulate = true});
          }};
}

/// Row 0 mixes the components' eigenvectors into the constant one, which says nothing. The other
/// `count` rows are random, and all are orthonormal.
SmallMatrix mixtures(const WeighedComponents& components, std::int64_t count, std::uint64_t seed) {
  const std::uint64_t key = kernels::philox_key(seed, kernels::Purpose::FillUniform, 1);
  auto rows = SmallMatrix::zeros(count + 1, components.count());
  const auto dot = [&](std::int64_t a, std::int64_t b) {
    return std::inner_product(&rows(a, 0), &rows(a, 0) + rows.cols, &rows(b, 0), 0.0);
  };
  for (std::int64_t row = 0; row <= count; ++row) {
    for (std::int64_t c = 0; c < rows.cols; ++c) {
      rows(row, c) = row == 0 ? std::sqrt(components.volumes[c])
                              : kernels::unit_float(kernels::philox(key, c, row).word[0]) - 0.5;
    }
    for (std::int64_t earlier = 0; earlier < row; ++earlier) {
      const double overlap = dot(row, earlier);
      for (std::int64_t c = 0; c < rows.cols; ++c) rows(row, c) -= overlap * rows(earlier, c);
    }
    const double length = std::sqrt(dot(row, row));
    for (std::int64_t c = 0; c < rows.cols; ++c) rows(row, c) /= length;
  }
  return rows;
}

class EigenmapTraining final : public SolvedTraining {
 public:
  EigenmapTraining(const TrainingSetup& setup, const WalkableGraph& graph)
      : SolvedTraining(setup, "Loss::Spectral", false),
        degrees_(graph.degrees),
        components_(setup.data.graph, degrees_),
        edges_(setup.data.graph.edges()),
        mixtures_(mixtures(components_, mixed_columns(), seed)),
        solver_(context, deflated_adjacency(context, graph, components_),
                std::min(encoder.dimensions - mixed_columns(), unknown_vectors()), seed) {}

  [[nodiscard]] std::int64_t steps_per_epoch() const override {
    return SubspaceIteration::kMostRounds;
  }
  void step(std::int64_t /*number*/) override { solver_.improve(); }
  void complete(TrainingReport& report) override { report.converged = solver_.converged(); }

  double end_epoch(int /*epoch*/) override {
    double total = 0;
    for (std::int64_t i = 0; i < solver_.vectors().cols; ++i) total += 1 - solver_.value(i);
    return total / static_cast<double>(std::max<std::int64_t>(edges_, 1));
  }

  HostMatrix<> embeddings() override {
    const std::int64_t mixed = mixed_columns();
    const MatrixView<const float> vectors = solver_.vectors();
    std::vector<HostMatrix<>> factors;
    HostMatrix<>& table =
        factors.emplace_back(HostMatrix<>::zeros(vectors.rows, encoder.dimensions));
    copy(context, vectors, table.view().col_block(mixed, vectors.cols));
    for_each_host_row(host_threads(context), table.rows, [&](std::int64_t node) {
      const NodeId component = components_.of_node[node];
      for (std::int64_t j = 0; j < mixed; ++j) {
        table(node, j) = static_cast<float>(mixtures_(j + 1, component) /
                                            std::sqrt(components_.volumes[component]));
      }
      const auto scale = static_cast<float>(1 / std::sqrt(degrees_[node]));
      for (std::int64_t j = mixed; j < table.cols; ++j) table(node, j) *= scale;
    });
    return table_of(std::move(factors));
  }

 private:
  [[nodiscard]] std::int64_t unknown_vectors() const {
    return std::ssize(degrees_) - components_.count();
  }

  [[nodiscard]] std::int64_t mixed_columns() const {
    const std::int64_t wanted =
        kernels::ceil_div(std::int64_t{encoder.dimensions}, kDimensionsPerMixture);
    return std::min(components_.count() - 1,
                    std::max(wanted, encoder.dimensions - unknown_vectors()));
  }

  std::vector<double> degrees_;
  WeighedComponents components_;
  std::int64_t edges_;
  SmallMatrix mixtures_;
  SubspaceIteration solver_;
};

}  // namespace

std::unique_ptr<Training> make_eigenmap_training(const TrainingSetup& setup) {
  require(std::holds_alternative<EdgeSimilarity>(setup.method.similarity) &&
              setup.method.decoder == Decoder::SquaredDistance,
          "Loss::Spectral goes only with EdgeSimilarity and Decoder::SquaredDistance");
  return std::make_unique<EigenmapTraining>(setup, undirected(setup.data.graph));
}

}  // namespace hopvec

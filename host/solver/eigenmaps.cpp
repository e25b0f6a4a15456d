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

#include "host/graph/components.hpp"
#include "host/model/matrices.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/solver/component_rows.hpp"
#include "host/solver/subspace.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

/// Where the known eigenvalues are moved: below -1, which a bipartite component has.
constexpr double kBelowAll = -1.05;
constexpr std::int64_t kDimensionsPerMixture = 8;

/// A directed graph becomes A + A', which has the same loss.
Csr undirected(const Graph& graph) {
  if (!graph.directed()) return walkable(graph.outgoing());
  Csr both{graph.nodes(), graph.nodes()};
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    for_each_neighbor(graph, node, [&](NodeId other, float w) { add_entry(both, other, w); });
    end_row(both);
  }
  return walkable(both.view());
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
SymmetricOperator deflated_adjacency(Context& context, CsrView edges,
                                     const std::vector<double>& degrees,
                                     const WeighedComponents& components) {
  Csr known{edges.rows, components.count()};
  for (NodeId node = 0; node < edges.rows; ++node) {
    const NodeId component = components.of_node[node];
    add_entry(known, component, std::sqrt(degrees[node] / components.volumes[component]));
    end_row(known);
  }
  const AggregationPlan project(context, transpose(known.view()).view(), {.backward = false});
  const AggregationPlan spread = reweighted(context, known.view(), [](NodeId, NodeId, float w) {
    return w * static_cast<float>(kBelowAll - 1);
  });
  const AggregationPlan adjacency = reweighted(context, edges, [&](NodeId v, NodeId u, float w) {
    return w / std::sqrt(degrees[v] * degrees[u]);
  });
  return {edges.rows, kBelowAll, 1,
          [context, project, spread, adjacency, shares = std::make_shared<Matrix<>>()](
              MatrixView<const float> x, MatrixView<float> out) mutable {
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

class EigenmapSolver final : public Solver {
 public:
  EigenmapSolver(const Problem& problem, CsrView edges)
      : Solver(problem),
        degrees_(row_totals(edges)),
        components_(graph, degrees_),
        mixtures_(mixtures(components_, mixed_columns(), seed)),
        solver_(context, deflated_adjacency(context, edges, degrees_, components_),
                std::min(dimensions - mixed_columns(), unknown_vectors()), seed) {}

  [[nodiscard]] std::int64_t steps() const override { return SubspaceIteration::kMostRounds; }
  void step(std::int64_t /*number*/) override { solver_.improve(); }
  [[nodiscard]] std::optional<bool> converged() const override { return solver_.converged(); }

  double loss() override {
    double total = 0;
    for (std::int64_t i = 0; i < solver_.vectors().cols; ++i) total += 1 - solver_.values()[i];
    return total / static_cast<double>(std::max<std::int64_t>(graph.edges(), 1));
  }

  HostMatrix<> embeddings() override {
    const std::int64_t mixed = mixed_columns();
    const MatrixView<const float> vectors = solver_.vectors();
    std::vector<HostMatrix<>> factors;
    HostMatrix<>& table = factors.emplace_back(HostMatrix<>::zeros(vectors.rows, dimensions));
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
    return join_factors(*this, std::move(factors));
  }

 private:
  [[nodiscard]] std::int64_t unknown_vectors() const {
    return std::ssize(degrees_) - components_.count();
  }

  [[nodiscard]] std::int64_t mixed_columns() const {
    const std::int64_t wanted = kernels::ceil_div(dimensions, kDimensionsPerMixture);
    return std::min(components_.count() - 1, std::max(wanted, dimensions - unknown_vectors()));
  }

  std::vector<double> degrees_;
  WeighedComponents components_;
  SmallMatrix mixtures_;
  SubspaceIteration solver_;
};

}  // namespace

std::unique_ptr<Solver> eigenmap_solver(const Problem& problem) {
  return std::make_unique<EigenmapSolver>(problem, undirected(problem.graph).view());
}

}  // namespace hopvec

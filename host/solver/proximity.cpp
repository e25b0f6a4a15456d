#include "host/solver/proximity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"
#include "kernels/common/permutation.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kBlockColumns = 128;

Csr transition_matrix(const WalkableGraph& graph) {
  Csr matrix = graph.edges;
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      matrix.weights[e] = static_cast<float>(matrix.weights[e] / graph.degrees[row]);
    }
  }
  return matrix;
}

/// Deals the shuffled nodes into columns.
HostMatrix<NodeId> context_members(std::int64_t nodes, std::int64_t columns, std::uint64_t seed) {
  const kernels::Permutation order(
      nodes, kernels::philox(kernels::philox_key(seed, kernels::Purpose::Shuffle), 0, 0));
  HostMatrix<NodeId> members{kernels::ceil_div(nodes, columns), columns};
  members.values.resize(members.rows * columns, kNoNode);
  for (NodeId place = 0; place < nodes; ++place) {
    members.values[place] = static_cast<NodeId>(order(place));
  }
  return members;
}

/// The inverse of how often a step arrives at each node, so that a hub does not outweigh the other
/// nodes of its context. It cancels in a context of one node.
std::vector<float> context_weights(const Csr& edges, double volume) {
  constexpr double kLargest = 1e30;
  std::vector<double> arriving(edges.rows);
  for (std::size_t e = 0; e < edges.indices.size(); ++e) {
    arriving[edges.indices[e]] += edges.weights[e];
  }
  std::vector<float> weights(edges.rows);
  std::ranges::transform(arriving, weights.begin(), [&](double weight) {
    return weight > 0 ? static_cast<float>(std::min(volume / weight, kLargest)) : 0;
  });
  return weights;
}

}  // namespace

WalkableGraph::WalkableGraph(CsrView rows) : edges{rows.rows, rows.cols}, degrees(rows.rows) {
  double total = 0;
  double count = 0;
  for (std::int64_t e = 0; e < rows.entries; ++e) {
    const float weight = weight_at(rows, e);
    require(weight >= 0, "an edge weighs {}, but this method needs weights that are not negative",
            weight);
    total += weight;
    count += weight > 0 ? 1 : 0;
  }
  edges.indices.reserve(rows.entries + rows.rows);
  edges.weights.reserve(rows.entries + rows.rows);
  const auto add = [&](NodeId row, NodeId column, float weight) {
    edges.indices.push_back(column);
    edges.weights.push_back(weight);
    degrees[row] += weight;
  };
  for (NodeId row = 0; row < rows.rows; ++row) {
    for (std::int64_t e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e) {
      if (weight_at(rows, e) > 0) add(row, rows.indices[e], weight_at(rows, e));
    }
    if (degrees[row] == 0) add(row, row, count > 0 ? static_cast<float>(total / count) : 1);
    edges.offsets.push_back(std::ssize(edges.indices));
  }
}

PmiColumns::PmiColumns(Context& context, const Graph& graph, const PmiSimilarity& similarity,
                       float shift, std::uint64_t seed)
    : PmiColumns(context, WalkableGraph(graph.outgoing()), similarity, shift, seed) {}

PmiColumns::PmiColumns(Context& context, const WalkableGraph& graph,
                       const PmiSimilarity& similarity, float shift, std::uint64_t seed)
    : context_(context),
      similarity_(similarity),
      shift_(shift),
      columns_(std::min<std::int64_t>(graph.edges.rows, similarity.contexts)),
      transitions_(context, transition_matrix(graph).view(), {.backward = false}) {
  require(similarity.steps >= 1, "steps must be at least 1, not {}", similarity.steps);
  require(similarity.contexts >= 1, "contexts must be at least 1, not {}", similarity.contexts);
  const std::int64_t nodes = graph.edges.rows;
  const double volume = std::accumulate(graph.degrees.begin(), graph.degrees.end(), 0.0);
  const std::vector<float> weights = context_weights(graph.edges, volume);
  const HostMatrix<NodeId> members = context_members(nodes, columns_, seed);
  auto member_weights = HostMatrix<>::zeros(members.rows, members.cols);
  for (std::int64_t place = 0; place < nodes; ++place) {
    member_weights.values[place] = weights[members.values[place]];
  }
  members_ = Matrix<NodeId>(context, members.view());
  member_weights_ = Matrix<>(context, member_weights.view());
  auto shares = HostMatrix<>::zeros(1, nodes);
  std::ranges::transform(graph.degrees, shares.values.begin(),
                         [&](double degree) { return static_cast<float>(degree / volume); });
  degree_shares_ = Matrix<>(context, shares.view());
  means_ = Matrix<>(context, 1, std::min(columns_, kBlockColumns));
  for (Matrix<>* block : {&chances_, &spare_, &result_}) {
    *block = Matrix<>(context, nodes, means_.cols());
  }
}

std::int64_t PmiColumns::blocks() const {
  return kernels::ceil_div(columns_, kBlockColumns);
}

// With X the contexts' members, the sum of the steps is P (X + P (X + ...)). X has few entries, so
// adding it costs next to nothing.
void PmiColumns::walk(std::int64_t block, int matrix) {
  const std::int64_t first = block * kBlockColumns;
  width_ = std::min(kBlockColumns, columns_ - first);
  if (matrix == 0) zero(context_, in_use(chances_));
  for (int step = 0; step < similarity_.steps / matrices(); ++step) {
    if (matrix == 0) {
      scatter_add(context_, member_weights_.view().col_block(first, width_),
                  members_.view().col_block(first, width_), in_use(chances_));
    }
    aggregate(context_, transitions_, in_use(chances_), in_use(spare_));
    std::swap(chances_, spare_);
  }
}

MatrixView<const float> PmiColumns::logarithms() {
  matmul(context_, degree_shares_.view(), in_use(chances_), in_use(means_));
  log_ratio(context_, in_use(chances_), {means_.view().data, width_, context_.device()}, shift_,
            in_use(result_));
  return in_use(result_);
}

}  // namespace hopvec

#include "host/graph/proximity.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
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

std::vector<NodeId> shuffled_nodes(std::int64_t nodes, std::uint64_t seed) {
  const kernels::Permutation shuffle(
      nodes, kernels::philox(kernels::philox_key(seed, kernels::Purpose::Shuffle), 0, 0));
  std::vector<NodeId> order(nodes);
  for (NodeId place = 0; place < nodes; ++place) order[place] = static_cast<NodeId>(shuffle(place));
  return order;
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

int threads_of(const Context& context) {
  const int threads = backend_of(context).options().threads;
  return threads > 0 ? threads : omp_get_max_threads();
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
                       double shift, std::uint64_t seed)
    : PmiColumns(context, WalkableGraph(graph.outgoing()), similarity, shift, seed) {}

PmiColumns::PmiColumns(Context& context, const WalkableGraph& graph,
                       const PmiSimilarity& similarity, double shift, std::uint64_t seed)
    : context_(context),
      similarity_(similarity),
      shift_(shift),
      columns_(std::min<std::int64_t>(graph.edges.rows, similarity.contexts)),
      transitions_(context, transition_matrix(graph).view(), {.backward = false}),
      shuffled_(shuffled_nodes(graph.edges.rows, seed)) {
  require(similarity.steps >= 1, "steps must be at least 1, not {}", similarity.steps);
  require(similarity.contexts >= 1, "contexts must be at least 1, not {}", similarity.contexts);
  const std::int64_t nodes = graph.edges.rows;
  const double volume = std::accumulate(graph.degrees.begin(), graph.degrees.end(), 0.0);
  context_weights_ = context_weights(graph.edges, volume);
  auto shares = HostMatrix<>::zeros(1, nodes);
  std::ranges::transform(graph.degrees, shares.values.begin(),
                         [&](double degree) { return static_cast<float>(degree / volume); });
  degree_shares_ = Matrix<>(context, shares.view());
  staged_ = HostMatrix<>::zeros(nodes, std::min(columns_, kBlockColumns));
  for (Matrix<>* block : {&chances_, &spare_, &result_}) {
    *block = Matrix<>(context, nodes, staged_.cols);
  }
}

std::int64_t PmiColumns::blocks() const {
  return kernels::ceil_div(columns_, kBlockColumns);
}

void PmiColumns::make_block(std::int64_t block, const Reader& read) {
  const std::int64_t first = block * kBlockColumns;
  const std::int64_t width = std::min(kBlockColumns, columns_ - first);
  MatrixView<float> chances = chances_.view().col_block(0, width);
  MatrixView<float> spare = spare_.view().col_block(0, width);
  const MatrixView<float> result = result_.view().col_block(0, width);
  start_walks(first, chances);
  zero(context_, result);
  for (int step = 0; step < similarity_.steps; ++step) {
    aggregate(context_, transitions_, chances, spare);
    std::swap(chances, spare);
    if (similarity_.separate_steps) {
      take_logarithms(chances, result);
      read(step, result);
    } else {
      scaled_sum(context_, 1, result, 1, chances, result);
    }
  }
  if (similarity_.separate_steps) return;
  take_logarithms(result, result);
  read(0, result);
}

void PmiColumns::start_walks(std::int64_t first, MatrixView<float> chances) {
  std::ranges::fill(staged_.values, 0.0F);
  for (std::int64_t column = 0; column < chances.cols; ++column) {
    for (std::int64_t place = first + column; place < staged_.rows; place += columns_) {
      staged_(shuffled_[place], column) = context_weights_[shuffled_[place]];
    }
  }
  copy(context_, staged_.view().col_block(0, chances.cols), chances);
}

void PmiColumns::take_logarithms(MatrixView<const float> chances, MatrixView<float> out) {
  Matrix<> means(context_, 1, chances.cols);
  matmul(context_, degree_shares_.view(), chances, means.view());
  std::vector<float> scales = to_host(context_, means.view()).values;
  for (float& scale : scales)
    scale = std::isnormal(scale) ? static_cast<float>(1 / (scale * shift_)) : 0;

  const MatrixView<float> staged = staged_.view().col_block(0, chances.cols);
  copy(context_, chances, staged);
#pragma omp parallel for num_threads(threads_of(context_))
  for (std::int64_t row = 0; row < staged.rows; ++row) {
    float* const values = staged.row(row);
    for (std::int64_t c = 0; c < staged.cols; ++c) {
      const float ratio = values[c] * scales[c];
      values[c] = ratio > 1 ? std::log(ratio) : 0;
    }
  }
  copy(context_, staged, out);
}

}  // namespace hopvec

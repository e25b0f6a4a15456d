#include "host/solver/component_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "host/graph/components.hpp"
#include "host/model/matrices.hpp"
#include "host/model/tables.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"

namespace hopvec {
namespace {

constexpr int kLazySteps = 10;
/// The solvers draw from the streams below it.
constexpr std::uint32_t kFirstStream = 2;

bool is_zero(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return value == 0; });
}

std::span<float> row_of(HostMatrix<>& table, std::int64_t row) {
  return {table.view().row(row), static_cast<std::size_t>(table.cols)};
}

/// How many of the factor's vectors each component holds: its shares of the columns, added up.
std::vector<double> vectors_held(const Components& components, const HostMatrix<>& factor) {
  std::vector<double> squares(factor.cols);
  for (std::int64_t i = 0; i < factor.rows; ++i) {
    for (std::int64_t j = 0; j < factor.cols; ++j)
      squares[j] += double{factor(i, j)} * factor(i, j);
  }
  std::vector<double> held(components.count());
  for (std::int64_t i = 0; i < factor.rows; ++i) {
    for (std::int64_t j = 0; j < factor.cols; ++j) {
      if (squares[j] == 0) continue;
      held[components.of_node[i]] += double{factor(i, j)} * factor(i, j) / squares[j];
    }
  }
  return held;
}

enum class Rows : std::uint8_t { Kept, Blended, Replaced };

std::vector<Rows> judged(const Components& components, const HostMatrix<>& factor) {
  if (components.count() == 1) return {is_zero(factor.values) ? Rows::Replaced : Rows::Kept};
  // One vector gives a component's nodes one direction between them. With nearly a vector for each
  // node, its rows are as unlike each other as they are unlike any others.
  constexpr double kFewestNodesPerVector = 4;
  const double fewest = std::min(1.5, static_cast<double>(factor.cols) / 4);
  const std::vector<double> held = vectors_held(components, factor);
  std::vector<Rows> rows(held.size(), Rows::Kept);
  for (NodeId c = 0; c < components.count(); ++c) {
    if (c == components.largest) {
      if (held[c] < std::min(0.5, fewest)) rows[c] = Rows::Replaced;
    } else if (held[c] < fewest) {
      rows[c] = Rows::Replaced;
    } else if (components.sizes[c] < kFewestNodesPerVector * held[c]) {
      rows[c] = Rows::Blended;
    }
  }
  return rows;
}

/// In a directed graph, nodes of one component may reach nothing in common, so parts of a component
/// can go without vectors too. Their rows are far shorter than the others.
void replace_faint_rows(const std::vector<double>& squares, std::vector<Rows>& rows) {
  constexpr double kFaintSquare = 1e-8;
  const double mean =
      std::reduce(squares.begin(), squares.end()) / static_cast<double>(squares.size());
  for (std::size_t node = 0; node < squares.size(); ++node) {
    if (squares[node] > 0 && squares[node] < kFaintSquare * mean) rows[node] = Rows::Replaced;
  }
}

/// Among `nodes`, which are whole components: stay or take an edge, with even chances.
Csr lazy_step(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<NodeId> places(graph.nodes());
  for (NodeId place = 0; place < std::ssize(nodes); ++place) places[nodes[place]] = place;
  Csr step{std::ssize(nodes), std::ssize(nodes)};
  for (const NodeId node : nodes) {
    double total = 0;
    for_each_neighbor(graph, node, [&](NodeId, float weight) { total += std::abs(weight); });
    for_each_neighbor(graph, node, [&](NodeId other, float weight) {
      add_entry(step, places[other], std::abs(weight) / total / 2);
    });
    add_entry(step, places[node], total > 0 ? 0.5 : 1);
    end_row(step);
  }
  return step;
}

/// Of unit length.
HostMatrix<> diffused_rows(int threads, const Csr& step, std::int64_t width, const RandomKey& key) {
  Context host({.threads = threads});
  const AggregationPlan plan(host, step.view(), {.backward = false});
  auto rows = HostMatrix<>::zeros(step.rows, width);
  auto next = HostMatrix<>::zeros(step.rows, width);
  fill_uniform(host, rows.view(), 1, key);
  for (int k = 0; k < kLazySteps; ++k) {
    aggregate(host, plan, rows.view(), next.view());
    std::swap(rows, next);
  }
  normalize_rows(rows, threads);
  return rows;
}

void complete_factor(int threads, const Graph& graph, const Components& components,
                     const RandomKey& key, HostMatrix<>& factor) {
  constexpr double kOwnLength = 0.5;  // In a blend, beside the diffused row's 1.
  const std::vector<Rows> of_component = judged(components, factor);
  std::vector<Rows> rows(factor.rows);
  std::vector<double> squares(factor.rows);
  for_each_host_row(threads, factor.rows, [&](std::int64_t node) {
    rows[node] = of_component[components.of_node[node]];
    for (const double value : row_of(factor, node)) squares[node] += value * value;
  });
  if (graph.directed()) replace_faint_rows(squares, rows);

  std::vector<bool> diffuses(components.count());
  for (NodeId node = 0; node < factor.rows; ++node) {
    if (rows[node] != Rows::Kept) diffuses[components.of_node[node]] = true;
  }
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < factor.rows; ++node) {
    if (diffuses[components.of_node[node]]) nodes.push_back(node);
  }
  if (nodes.empty()) return;
  const HostMatrix<> diffused = diffused_rows(threads, lazy_step(graph, nodes), factor.cols, key);
  for_each_host_row(threads, diffused.rows, [&](std::int64_t place) {
    const NodeId node = nodes[place];
    if (rows[node] == Rows::Kept) return;
    const std::span<float> row = row_of(factor, node);
    const bool blended = rows[node] == Rows::Blended && squares[node] > 0;
    const double own = blended ? kOwnLength / std::sqrt(squares[node]) : 0;
    for (std::int64_t j = 0; j < factor.cols; ++j) {
      row[j] = static_cast<float>(own * row[j] + diffused(place, j));
    }
  });
}

/// A node that is similar to nothing, such as a hub of no positive PMI, joins its neighbours.
void fill_empty_rows(const Graph& graph, std::vector<HostMatrix<>>& factors) {
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    const auto is_empty = [&](HostMatrix<>& factor) { return is_zero(row_of(factor, node)); };
    if (!std::ranges::all_of(factors, is_empty)) continue;
    for_each_neighbor(graph, node, [&](NodeId other, float /*weight*/) {
      for (HostMatrix<>& factor : factors) {
        for (std::int64_t j = 0; j < factor.cols; ++j) factor(node, j) += factor(other, j);
      }
    });
  }
}

}  // namespace

HostMatrix<> join_factors(const Problem& problem, std::vector<HostMatrix<>> factors) {
  const auto& [context, graph, dimensions, seed, unit_rows] = problem;
  if (unit_rows && !only_counts(context)) {  // None of this is on the device.
    const Components components(graph);
    std::uint32_t stream = kFirstStream;
    for (HostMatrix<>& factor : factors) {
      complete_factor(host_threads(context), graph, components, {seed, stream++}, factor);
    }
    fill_empty_rows(graph, factors);
  }
  return join_parts(context, std::move(factors), dimensions, unit_rows);
}

}  // namespace hopvec

#include "host/ops/walk_tables.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "host/graph/csr.hpp"
#include "host/ops/alias_table.hpp"
#include "kernels/common/biased_walk.hpp"

namespace hopvec {
namespace {

using kernels::Arc;
using kernels::NeighbourBucket;
using kernels::WalkGraph;
using kernels::WalkRow;

struct Entry {
  NodeId node;
  double weight;
};

void merge_repeats(std::vector<Entry>& row) {
  const auto by_node = [](const Entry& a, const Entry& b) { return a.node < b.node; };
  if (!std::is_sorted(row.begin(), row.end(), by_node)) {
    std::stable_sort(row.begin(), row.end(), by_node);
  }
  std::size_t kept = 0;
  for (const Entry& entry : row) {
    if (kept > 0 && row[kept - 1].node == entry.node) {
      row[kept - 1].weight += entry.weight;
    } else {
      row[kept++] = entry;
    }
  }
  row.resize(kept);
}

/// Stores no weights until one differs from 1.
void append_row(const std::vector<Entry>& row, Csr& csr) {
  double largest = 0;
  for (const Entry& entry : row) largest = std::max(largest, entry.weight);
  for (const Entry& entry : row) {
    if (entry.weight != largest || !csr.weights.empty()) {
      csr.weights.resize(csr.indices.size(), 1);
      csr.weights.push_back(
          std::max(static_cast<float>(entry.weight / largest), std::numeric_limits<float>::min()));
    }
    csr.indices.push_back(entry.node);
  }
  csr.offsets.push_back(std::ssize(csr.indices));
}

template <typename T>
std::span<T> row_span(const Csr& rows, std::int64_t row, T* entries) {
  return {entries + rows.offsets[row], entries + rows.offsets[row + 1]};
}

/// Each row adds up to about 2^60, and no weight rounds to 0.
std::vector<std::uint64_t> running_weights(const Csr& rows) {
  std::vector<std::uint64_t> running(rows.weights.size());
  for (std::int64_t row = 0; row < rows.rows && !running.empty(); ++row) {
    const auto weights = row_span(rows, row, rows.weights.data());
    if (weights.empty()) continue;
    const double scale = 0x1p60 / std::accumulate(weights.begin(), weights.end(), 0.0);
    std::transform_inclusive_scan(
        weights.begin(), weights.end(), row_span(rows, row, running.data()).begin(), std::plus(),
        [&](float weight) { return static_cast<std::uint64_t>(std::max(1.0, weight * scale)); });
  }
  return running;
}

std::vector<NeighbourBucket> neighbour_buckets(const Csr& rows, int threads) {
  NeighbourBucket empty{};
  std::ranges::fill(empty.nodes, kNoNode);
  const auto nodes = static_cast<NodeId>(rows.rows);
  std::vector buckets(kernels::NeighbourSet::buckets_for(nodes, rows.indices.size()), empty);
#pragma omp parallel for schedule(dynamic, 1024) num_threads(threads)
  for (NodeId row = 0; row < nodes; ++row) {
    const auto neighbours = row_span(rows, row, rows.indices.data());
    const kernels::NeighbourSet set(row, rows.offsets[row], neighbours.size());
    for (const NodeId node : neighbours) {
      std::int64_t bucket = set.home(node);
      while (buckets[bucket].full()) bucket = set.after(bucket);
      *std::ranges::find(buckets[bucket].nodes, kNoNode) = node;
    }
  }
  return buckets;
}

/// How many of the 2^32 words make up this share of them, short of all.
std::uint32_t words_for(double share) {
  return static_cast<std::uint32_t>(std::min(share * 0x1p32, double{kernels::kAlwaysSure}));
}

/// Sets the shares of a trial that follows the arc; biased_walk.hpp explains them. Where one row is
/// short, the kinds of step are cheap to weigh now. If only one of common and outward occurs, no
/// trial then needs a look-up; and if nearly all trials would fail, none is made.
void plan_trials(const WalkGraph& graph, const WalkRow& from, const WalkRow& to, Arc& arc) {
  constexpr std::uint32_t kShortRow = 8;
  const kernels::StepFactors& factors = graph.factors;
  const kernels::ExactStep step(graph, from, to, arc.back);
  const auto total = static_cast<double>(step.total_weight());
  const double back = static_cast<double>(step.back_weight()) * factors.back;
  double low = std::min(factors.common, factors.outward);
  double high = std::max(factors.common, factors.outward);
  if (std::min(from.size, to.size) <= kShortRow) {
    const kernels::StepWeights weights = step.weights();
    if (weights.common == 0) low = high = weights.outward == 0 ? 0 : factors.outward;
    if (weights.common != 0 && weights.outward == 0) low = high = factors.common;
    const double kept = back + static_cast<double>(weights.common) * factors.common +
                        static_cast<double>(weights.outward) * factors.outward;
    if (kept * kernels::BiasedWalker::kLeastTrials < back + total * high) return;
  }
  const double tried = back + total * high;
  arc.return_below = words_for(back / tried);
  arc.sure_up_to =
      low == high ? kernels::kAlwaysSure : std::max(1U, words_for((back + total * low) / tried));
}

void plan_row(const Csr& rows, const WalkGraph& graph, NodeId node, Arc* arcs) {
  const WalkRow from = row_of(graph, node);
  for (Arc& arc : row_span(rows, node, arcs)) {
    const WalkRow to = row_of(graph, arc.node);
    if (to.size == 0) continue;
    const auto onward = row_span(rows, arc.node, rows.indices.data());
    const auto back = std::ranges::lower_bound(onward, node);
    if (back != onward.end() && *back == node) {
      arc.back = static_cast<std::int32_t>(back - onward.begin());
    }
    plan_trials(graph, from, to, arc);
  }
}

}  // namespace

Csr walkable_rows(CsrView rows) {
  Csr result{rows.rows, rows.cols};
  result.offsets.reserve(rows.rows + 1);
  result.indices.reserve(rows.entries);
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    entries.clear();
    for (std::int64_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      const float weight = weight_at(rows, entry);
      if (weight > 0) entries.push_back({rows.indices[entry], weight});
    }
    merge_repeats(entries);
    append_row(entries, result);
  }
  return result;
}

std::vector<kernels::AliasSlot> alias_slots(const Csr& rows) {
  std::vector<kernels::AliasSlot> slots(rows.weights.size());
  AliasBuilder builder;
  for (std::int64_t row = 0; row < rows.rows && !slots.empty(); ++row) {
    const auto weights = row_span(rows, row, rows.weights.data());
    if (!weights.empty()) builder.build(weights, row_span(rows, row, slots.data()));
  }
  return slots;
}

SecondOrderTables second_order_tables(const Csr& rows, const kernels::StepFactors& factors,
                                      int threads) {
  SecondOrderTables tables{.running_weights = running_weights(rows)};
  if (factors.common != factors.outward) tables.buckets = neighbour_buckets(rows, threads);
  tables.arcs.reserve(rows.indices.size());
  for (const NodeId node : rows.indices) tables.arcs.push_back({node, -1, 0, 0});
  const WalkGraph graph{
      .nodes = static_cast<NodeId>(rows.rows),
      .offsets = rows.offsets.data(),
      .arcs = tables.arcs.data(),
      .buckets = tables.buckets.empty() ? nullptr : tables.buckets.data(),
      .running_weights = rows.weights.empty() ? nullptr : tables.running_weights.data(),
      .factors = factors};
#pragma omp parallel for schedule(dynamic, 1024) num_threads(threads)
  for (NodeId node = 0; node < graph.nodes; ++node) plan_row(rows, graph, node, tables.arcs.data());
  return tables;
}

}  // namespace hopvec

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

constexpr std::int64_t kAhead = 16;  ///< How many entries ahead to prefetch.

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

bool outweighs_the_rest(std::uint64_t weight, std::uint64_t total) {
  return weight > total - weight;
}

std::vector<kernels::AliasSlot> with_minor_slots(const Csr& rows,
                                                 const std::vector<std::uint64_t>& running) {
  std::vector<kernels::AliasSlot> slots = alias_slots(rows);
  slots.resize(2 * running.size());
  AliasBuilder builder;
  std::vector<float> minor;
  for (std::int64_t row = 0; row < rows.rows && !slots.empty(); ++row) {
    const auto weights = row_span(rows, row, rows.weights.data());
    if (weights.size() < 2) continue;
    const auto totals = row_span(rows, row, running.data());
    const auto major = std::ranges::max_element(weights) - weights.begin();
    const std::uint64_t major_weight = totals[major] - (major == 0 ? 0 : totals[major - 1]);
    if (!outweighs_the_rest(major_weight, totals.back())) continue;
    minor.assign(weights.begin(), weights.end());
    minor[major] = 0;
    builder.build(minor, row_span(rows, row, slots.data() + running.size()));
  }
  return slots;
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

/// Sets `node` and `back`. Each row is asked about its nodes in ascending order, so a cursor for
/// each takes the place of a search.
std::vector<Arc> link_arcs(const Csr& rows) {
  const std::int64_t last = std::ssize(rows.indices) - 1;
  struct Cursor {
    std::int64_t begin;
    std::int32_t passed;
    std::int32_t size;
  };
  std::vector<Cursor> cursors(rows.rows);
  for (NodeId row = 0; row < rows.rows; ++row) {
    cursors[row] = {rows.offsets[row], 0,
                    static_cast<std::int32_t>(rows.offsets[row + 1] - rows.offsets[row])};
  }
  const NodeId* nodes = rows.indices.data();
  std::vector<Arc> arcs;
  arcs.reserve(rows.indices.size());
  for (NodeId row = 0; row < rows.rows; ++row) {
    for (std::int64_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      __builtin_prefetch(&cursors[nodes[std::min(entry + 2 * kAhead, last)]]);
      const Cursor& soon = cursors[nodes[std::min(entry + kAhead, last)]];
      __builtin_prefetch(nodes + soon.begin + soon.passed);
      auto& [begin, passed, size] = cursors[nodes[entry]];
      while (passed < size && nodes[begin + passed] < row) ++passed;
      const bool two_way = passed < size && nodes[begin + passed] == row;
      arcs.push_back({nodes[entry], two_way ? passed++ : -1, 0, 0, 0});
    }
  }
  return arcs;
}

std::uint32_t chances_for(double share) {
  return static_cast<std::uint32_t>(share * kernels::kChances);
}

/// Sets the shares of a trial that follows the arc; biased_walk.hpp explains them. Where one row is
/// short, the kinds of step are cheap to weigh now. If only one of common and outward occurs, no
/// trial then needs a look-up; and if nearly all trials would fail, none is made.
void plan_trials(const WalkGraph& graph, const WalkRow& from, const WalkRow& to, Arc& arc) {
  constexpr std::uint32_t kShortRow = 8;
  const kernels::StepFactors& factors = graph.factors;
  const kernels::ExactStep step(graph, from, to, arc.back);
  const bool avoids_back =
      arc.back >= 0 && (graph.running_weights == nullptr ||
                        outweighs_the_rest(step.back_weight(), step.total_weight()));
  const auto drawn =
      static_cast<double>(step.total_weight() - (avoids_back ? step.back_weight() : 0));
  const double back = static_cast<double>(step.back_weight()) * factors.back;
  double low = std::min(factors.common, factors.outward);
  double high = std::max(factors.common, factors.outward);
  if (std::min(from.size, to.size) <= kShortRow) {
    const kernels::StepWeights weights = step.weights();
    if (weights.common == 0) low = high = factors.outward;
    if (weights.outward == 0) low = high = factors.common;
    const double kept = back + static_cast<double>(weights.common) * factors.common +
                        static_cast<double>(weights.outward) * factors.outward;
    if (kept * kernels::BiasedWalker::kLeastTrials < back + drawn * high) return;
  }
  const double tried = back + drawn * high;
  arc.avoids_back = avoids_back ? 1 : 0;
  arc.return_below = chances_for(back / tried);
  arc.sure_up_to = std::clamp(chances_for((back + drawn * low) / tried), 1U, kernels::kAlwaysSure);
}

void plan_row(const WalkGraph& graph, NodeId node, Arc* arcs) {
  const WalkRow from = row_of(graph, node);
  const std::int64_t last = graph.offsets[graph.nodes] - 1;
  for (std::int64_t entry = from.begin; entry < from.begin + from.size; ++entry) {
    __builtin_prefetch(graph.offsets + arcs[std::min(entry + kAhead, last)].node);
    Arc& arc = arcs[entry];
    const WalkRow to = row_of(graph, arc.node);
    if (to.size != 0) plan_trials(graph, from, to, arc);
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
  SecondOrderTables tables{.arcs = link_arcs(rows), .running_weights = running_weights(rows)};
  tables.slots = with_minor_slots(rows, tables.running_weights);
  if (factors.common != factors.outward) tables.buckets = neighbour_buckets(rows, threads);
  const WalkGraph graph{
      .nodes = static_cast<NodeId>(rows.rows),
      .offsets = rows.offsets.data(),
      .arcs = tables.arcs.data(),
      .buckets = tables.buckets.empty() ? nullptr : tables.buckets.data(),
      .running_weights = rows.weights.empty() ? nullptr : tables.running_weights.data(),
      .factors = factors};
#pragma omp parallel for schedule(dynamic, 1024) num_threads(threads)
  for (NodeId node = 0; node < graph.nodes; ++node) plan_row(graph, node, tables.arcs.data());
  return tables;
}

}  // namespace hopvec

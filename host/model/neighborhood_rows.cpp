#include "host/model/neighborhood_rows.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/runtime/require.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec {
namespace {

/// A node passes its mass on only if it has this much for each edge, which bounds a row's cost.
constexpr float kLeastMassPerEdge = 3e-5F;
constexpr std::size_t kMostSurfedEntries = 96;

struct Entry {
  NodeId node;
  float value;
};

/// Where a surfer who restarts at one node spends its time, by local pushes (Andersen, Chung and
/// Lang, 2006). What they leave out is what has a low PMI anyway.
class Surfer {
 public:
  Surfer(CsrView graph, float going_on)
      : graph_(graph), going_on_(going_on), arrived_(graph.rows), waiting_(graph.rows) {}

  /// The probability of each node that it reaches by at least one step.
  void visits_from(NodeId start, std::vector<Entry>& visits) {
    pass_on(start, 1);
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const NodeId node = queue_[next];
      pass_on(node, going_on_ * std::exchange(waiting_[node], 0));
    }
    for (const NodeId node : reached_) {
      visits.push_back({node, (1 - going_on_) * std::exchange(arrived_[node], 0)});
      waiting_[node] = 0;
    }
    queue_.clear();
    reached_.clear();
  }

 private:
  void pass_on(NodeId from, float mass) {
    const std::int64_t first = graph_.offsets[from];
    const std::int64_t last = graph_.offsets[from + 1];
    double total = 0;
    for (std::int64_t e = first; e < last; ++e) total += std::abs(weight_at(graph_, e));
    const double per_weight = mass / total;
    for (std::int64_t e = first; e < last; ++e) {
      const auto share = static_cast<float>(per_weight * std::abs(weight_at(graph_, e)));
      if (share > 0) arrive(graph_.indices[e], share);
    }
  }

  void arrive(NodeId node, float mass) {
    if (arrived_[node] == 0) reached_.push_back(node);
    arrived_[node] += mass;
    const float enough = kLeastMassPerEdge * static_cast<float>(row_length(graph_, node));
    const bool queued = waiting_[node] >= enough;
    waiting_[node] += mass;
    if (!queued && waiting_[node] >= enough) queue_.push_back(node);
  }

  CsrView graph_;
  float going_on_;
  std::vector<float> arrived_;
  std::vector<float> waiting_;
  std::vector<NodeId> queue_;
  std::vector<NodeId> reached_;
};

/// Keeps the likeliest of the entries whose PMI is positive.
void to_positive_pmi(std::vector<Entry>& visits, const std::vector<float>& shares) {
  std::erase_if(visits, [&](const Entry& visit) {
    return shares[visit.node] == 0 || visit.value <= shares[visit.node];
  });
  if (visits.size() > kMostSurfedEntries) {
    std::ranges::nth_element(
        visits, visits.begin() + kMostSurfedEntries, {},
        [](const Entry& visit) { return std::pair(-visit.value, visit.node); });
    visits.resize(kMostSurfedEntries);
  }
  std::ranges::sort(visits, {}, &Entry::node);
  for (Entry& visit : visits) visit.value = std::log(visit.value) - std::log(shares[visit.node]);
}

/// One thread's means of making rows.
class RowMaker {
 public:
  RowMaker(const Architecture& architecture, CsrView edges)
      : architecture_(architecture), edges_(edges) {
    const float surfing = std::get<NeighborhoodEncoder>(architecture.encoder).surfing;
    if (surfing > 0) surfer_.emplace(edges, surfing);
  }

  /// It lasts until the next call.
  const std::vector<Entry>& row_of(NodeId node) {
    row_.clear();
    if (surfer_) {
      surfer_->visits_from(node, row_);
    } else {
      for (std::int64_t e = edges_.offsets[node]; e < edges_.offsets[node + 1]; ++e) {
        row_.push_back({edges_.indices[e], weight_at(edges_, e)});
      }
    }
    std::erase_if(row_, [&](const Entry& entry) { return entry.node >= architecture_.inputs; });
    if (surfer_) to_positive_pmi(row_, architecture_.visit_shares);
    std::erase_if(row_, [](const Entry& entry) { return entry.value == 0; });
    float largest = 0;
    for (const Entry& entry : row_) largest = std::max(largest, std::abs(entry.value));
    for (Entry& entry : row_) entry.value /= largest;
    return row_;
  }

 private:
  const Architecture& architecture_;
  CsrView edges_;
  std::optional<Surfer> surfer_;
  std::vector<Entry> row_;
};

std::vector<std::vector<Entry>> all_rows(const Architecture& architecture, CsrView edges,
                                         int threads) {
  std::vector<std::vector<Entry>> rows(edges.rows);
  std::exception_ptr failure;
  const kernels::Interruption interruption;
#pragma omp parallel num_threads(threads)
  {
    std::optional<RowMaker> maker;
#pragma omp for schedule(dynamic, 16)
    for (std::int64_t node = 0; node < edges.rows; ++node) {
      if (interruption.pending()) continue;
      try {
        if (!maker) maker.emplace(architecture, edges);
        rows[node] = maker->row_of(static_cast<NodeId>(node));
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
  }
  interruption.check();
  if (failure) std::rethrow_exception(failure);
  return rows;
}

}  // namespace

std::vector<float> visit_shares(const Graph& graph) {
  const CsrView rows = graph.outgoing();
  std::vector<double> weights(graph.nodes());
  double total = 0;
  for (std::int64_t e = 0; e < rows.entries; ++e) {
    weights[rows.indices[e]] += std::abs(weight_at(rows, e));
    total += std::abs(weight_at(rows, e));
  }
  for (double& weight : weights) weight = total > 0 ? weight / total : 0;
  return {weights.begin(), weights.end()};
}

Csr neighborhood_rows(const Context& context, const Architecture& architecture,
                      const Graph& graph) {
  require(graph.nodes() >= architecture.inputs,
          "the graph has {} nodes, but must start with the {} that the model was trained on",
          graph.nodes(), architecture.inputs);
  Csr rows{graph.nodes(), architecture.inputs};
  for (const auto& row : all_rows(architecture, graph.outgoing(), host_threads(context))) {
    for (const Entry& entry : row) {
      rows.indices.push_back(entry.node);
      rows.weights.push_back(entry.value);
    }
    rows.offsets.push_back(std::ssize(rows.indices));
  }
  return rows;
}

}  // namespace hopvec

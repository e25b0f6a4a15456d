#include "host/model/neighborhood_rows.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "host/model/matrices.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/runtime/pieces.hpp"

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
class alignas(128) Surfer {  // Each thread writes to its own.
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
    double total = 0;
    for_each_entry(graph_, from, [&](NodeId, float weight) { total += std::abs(weight); });
    const double per_weight = mass / total;
    for_each_entry(graph_, from, [&](NodeId to, float weight) {
      const auto share = static_cast<float>(per_weight * std::abs(weight));
      if (share > 0) arrive(to, share);
    });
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

/// The node's edges, or if there is a surfer, where that goes from it.
std::vector<Entry> make_row(const Architecture& architecture, CsrView edges, NodeId node,
                            std::optional<Surfer>& surfer) {
  std::vector<Entry> row;
  if (surfer) {
    surfer->visits_from(node, row);
  } else {
    for_each_entry(edges, node, [&](NodeId other, float weight) {
      row.push_back({other, weight});
    });
  }
  std::erase_if(row, [&](const Entry& entry) { return entry.node >= architecture.inputs; });
  if (surfer) to_positive_pmi(row, architecture.visit_shares);
  std::erase_if(row, [](const Entry& entry) { return entry.value == 0; });
  float largest = 0;
  for (const Entry& entry : row) largest = std::max(largest, std::abs(entry.value));
  for (Entry& entry : row) entry.value /= largest;
  row.shrink_to_fit();
  return row;
}

}  // namespace

std::vector<float> visit_shares(const Graph& graph) {
  std::vector<double> weights(graph.nodes());
  double total = 0;
  for_each_entry(graph.outgoing(), [&](NodeId, NodeId to, float weight) {
    weights[to] += std::abs(weight);
    total += std::abs(weight);
  });
  for (double& weight : weights) weight = total > 0 ? weight / total : 0;
  return {weights.begin(), weights.end()};
}

Csr neighborhood_rows(const Context& context, const Architecture& architecture,
                      const Graph& graph) {
  require(graph.nodes() >= architecture.inputs,
          "the graph has {} nodes, but must start with the {} that the model was trained on",
          graph.nodes(), architecture.inputs);
  const float surfing = std::get<NeighborhoodEncoder>(architecture.encoder).surfing;
  const int threads = host_threads(context);
  std::vector<std::optional<Surfer>> surfers(threads);
  std::vector<std::vector<Entry>> made(graph.nodes());
  const auto make_rows = [&](std::int64_t first, std::int64_t last) {
    std::optional<Surfer>& surfer = surfers[omp_get_thread_num()];
    if (surfing > 0 && !surfer) surfer.emplace(graph.outgoing(), surfing);
    for (auto node = static_cast<NodeId>(first); node < last; ++node) {
      made[node] = make_row(architecture, graph.outgoing(), node, surfer);
    }
  };
  for_each_piece(graph.nodes(), 16, make_rows, threads);
  Csr rows{graph.nodes(), architecture.inputs};
  for (const std::vector<Entry>& row : made) {
    for (const Entry& entry : row) add_entry(rows, entry.node, entry.value);
    end_row(rows);
  }
  return rows;
}

}  // namespace hopvec

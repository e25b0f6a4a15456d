#include "bench/harness/communities.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/permutation.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::bench {
namespace {

using kernels::philox;
using kernels::RandomWords;

constexpr NodeId kSmallest = 50;
constexpr NodeId kLargest = 20'000;
constexpr double kMixing = 0.2;

enum Key : std::uint64_t { kSizes = 1, kDegrees, kIds, kInside, kOutside };

/// Each community's first node, and then the node count. The sizes' logarithms are uniform.
std::vector<NodeId> community_starts(NodeId nodes) {
  std::vector<NodeId> starts{0};
  while (starts.back() < nodes) {
    const double point = kernels::unit_float(philox(kSizes, starts.size(), 0).word[0]);
    const auto size = static_cast<NodeId>(kSmallest * std::pow(kLargest / kSmallest, point));
    const NodeId left = nodes - starts.back();
    starts.push_back(starts.back() + (left < size + kSmallest ? left : size));
  }
  return starts;
}

/// Draws nodes in proportion to their degrees to be: each holds that many tickets, side by side.
struct Urn {
  Urn(NodeId nodes, double skew) {
    constexpr double kMeanTickets = 8;
    const auto levels = static_cast<int>(std::bit_width<std::uint32_t>(nodes - 1));
    for (NodeId node = 0; node < nodes; ++node) {
      const int ones = std::popcount(philox(kDegrees, node, 0).word[0] >> (32 - levels));
      const double weight = std::pow(2 * skew, levels - ones) * std::pow(2 - 2 * skew, ones);
      tickets.insert(tickets.end(), std::max(1L, std::lround(kMeanTickets * weight)), node);
      first.push_back(std::ssize(tickets));
    }
  }

  [[nodiscard]] std::int64_t held(NodeId begin, NodeId end) const {
    return first[end] - first[begin];
  }
  /// One of the nodes from `begin` to `end`.
  [[nodiscard]] NodeId inside(NodeId begin, NodeId end, const std::uint32_t* words) const {
    return tickets[first[begin] + kernels::below(held(begin, end), words[0], words[1])];
  }
  [[nodiscard]] NodeId outside(NodeId begin, NodeId end, const std::uint32_t* words) const {
    const std::int64_t at = kernels::below(first.back() - held(begin, end), words[0], words[1]);
    return tickets[at < first[begin] ? at : at + held(begin, end)];
  }

  std::vector<NodeId> tickets;
  std::vector<std::int64_t> first{0};
};

using Edges = std::vector<std::pair<NodeId, NodeId>>;

/// Hubs of one community are drawn together again and again, so repeats are drawn anew, or the
/// graph would fall short of its size. `joined` is a flag for each pair, all clear between calls.
Edges inner_edges(const Urn& urn, NodeId begin, NodeId end, std::int64_t wanted,
                  std::vector<bool>& joined) {
  constexpr std::int64_t kMostDrawsEach = 4;  // A small community may not have so many pairs.
  const std::int64_t size = end - begin;
  joined.resize(std::max<std::size_t>(joined.size(), size * size));
  const auto flag = [&](NodeId one, NodeId other) {
    return joined[(std::min(one, other) - begin) * size + std::max(one, other) - begin];
  };
  wanted = std::max(wanted, size);
  Edges edges;
  for (std::int64_t draw = 0; draw < kMostDrawsEach * wanted && std::ssize(edges) < wanted;
       ++draw) {
    const RandomWords random = philox(kInside, draw, begin);
    const NodeId source =
        draw < size ? begin + static_cast<NodeId>(draw) : urn.inside(begin, end, random.word);
    NodeId target = urn.inside(begin, end, random.word + 2);
    if (target == source) target = source == begin ? end - 1 : source - 1;
    if (flag(source, target)) continue;
    flag(source, target) = true;
    edges.emplace_back(source, target);
  }
  for (const auto& [source, target] : edges) flag(source, target) = false;
  return edges;
}

}  // namespace

EdgeList with_communities(NodeId nodes, double mean_degree, double skew) {
  const std::vector<NodeId> starts = community_starts(nodes);
  const std::int64_t communities = std::ssize(starts) - 1;
  const Urn urn(nodes, skew);
  const double edges_per_ticket = nodes * mean_degree / 2 / static_cast<double>(urn.held(0, nodes));
  const kernels::Permutation shuffle(nodes, philox(kIds, 0, 0));
  std::vector<NodeId> ids(nodes);
  for (NodeId node = 0; node < nodes; ++node) ids[node] = static_cast<NodeId>(shuffle(node));

  std::vector<Edges> parts(communities);
  std::vector<bool> joined;
#pragma omp parallel for schedule(dynamic) firstprivate(joined)
  for (std::int64_t community = 0; community < communities; ++community) {
    const NodeId begin = starts[community];
    const NodeId end = starts[community + 1];
    const double share = edges_per_ticket * static_cast<double>(urn.held(begin, end));
    const std::int64_t leaving = communities > 1 ? std::llround(kMixing * share) : 0;
    Edges& edges = parts[community];
    edges = inner_edges(urn, begin, end, std::llround(share) - leaving, joined);
    for (std::int64_t draw = 0; draw < leaving; ++draw) {
      const RandomWords random = philox(kOutside, draw, begin);
      edges.emplace_back(urn.inside(begin, end, random.word),
                         urn.outside(begin, end, random.word + 2));
    }
    for (auto& edge : edges) edge = {ids[edge.first], ids[edge.second]};
  }

  EdgeList list{.nodes = nodes};
  for (Edges& part : parts) {
    for (const auto& [source, target] : std::exchange(part, {})) {
      list.sources.push_back(source);
      list.targets.push_back(target);
    }
  }
  return list;
}

}  // namespace hopvec::bench

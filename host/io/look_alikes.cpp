#include "host/io/look_alikes.hpp"

#include <algorithm>
#include <set>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

std::span<const NodeId> after_first(const std::vector<NodeId>& ends) {
  return std::span(ends).subspan(1);
}

/// -1 for text.
std::int64_t number_of(const NamedEdges& edges, NodeId node) {
  return parse_integer(edges.names[node]).value_or(-1);
}

/// Whether `count` is the number of ids up to `node`'s, from 0 or from 1.
bool counts_up_to(std::int64_t count, const NamedEdges& edges, NodeId node) {
  const std::int64_t last = number_of(edges, node);
  return count == last || count == last + 1;
}

bool counts_nodes_and_edges(std::int64_t nodes, std::int64_t count, const NamedEdges& edges) {
  const auto sources = after_first(edges.list.sources);
  const auto targets = after_first(edges.list.targets);
  const std::int64_t rows = std::ssize(sources);
  // A file may list both directions of what it counts once.
  const bool doubled = count > nodes + 1 && count < rows && rows <= 2 * count;
  if (count != rows && !doubled) return false;
  std::int64_t named = edges.list.nodes;
  for (const NodeId node : std::set{edges.list.sources[0], edges.list.targets[0]}) {
    named -= std::ranges::count(sources, node) + std::ranges::count(targets, node) == 0 ? 1 : 0;
  }
  const NodeId last = std::max(std::ranges::max(sources), std::ranges::max(targets));
  if (nodes == named || counts_up_to(nodes, edges, last)) return true;
  // Nodes with no edge are counted too.
  return !doubled && nodes > std::max(named, number_of(edges, last));
}

std::size_t count_distinct(std::span<const std::string> cells) {
  return std::set<std::string_view>(cells.begin(), cells.end()).size();
}

}  // namespace

bool counts_the_rest(std::span<const std::string> first_row, const NamedEdges& edges) {
  std::vector<std::int64_t> counts;
  for (const std::string& cell : first_row) {
    counts.push_back(is_whole_number(cell) ? parse_integer(cell).value_or(0) : 0);
  }
  const std::int64_t rows = std::ssize(edges.list.sources) - 1;
  if (rows < 2 || std::ranges::count(counts, 0) > 0) return false;
  if (counts.size() == 2) {
    // With one node more than edges, it is how a small cycle may be listed.
    return counts_nodes_and_edges(counts[0], counts[1], edges) ||
           (counts[0] == rows && counts[1] != rows + 1 &&
            counts_nodes_and_edges(counts[1], counts[0], edges));
  }
  if (counts.size() != 3 || counts[2] != rows) return false;
  if (counts[0] == counts[1]) return counts_nodes_and_edges(counts[0], rows, edges);
  return counts_up_to(counts[0], edges, std::ranges::max(after_first(edges.list.sources))) &&
         counts_up_to(counts[1], edges, std::ranges::max(after_first(edges.list.targets)));
}

void refuse_triples(const NamedEdges& edges, std::span<const std::string> seconds,
                    std::span<const std::string> thirds, std::size_t second) {
  constexpr std::size_t kFewestTails = 4;
  constexpr std::size_t kMostRatings = 101;  // From 0 to 100.
  const std::size_t tails = count_distinct(thirds);
  const auto text = std::ranges::partition_point(edges.names, is_whole_number);
  const std::int64_t largest =
      text == edges.names.begin() ? -1 : parse_integer(text[-1]).value_or(-1);
  // In a sparse graph most tails are no heads, but they are numbered among them.
  const auto is_node = [&](const std::string& cell) {
    return find_name(edges.names, cell) ||
           (is_whole_number(cell) && parse_integer(cell).value_or(INT64_MAX) <= largest);
  };
  if (tails < kFewestTails || tails <= count_distinct(seconds) ||
      2 * std::ranges::count_if(thirds, is_node) < std::ssize(thirds)) {
    return;
  }
  std::vector<bool> seen(edges.names.size());
  std::size_t relations = 0;
  for (const NodeId target : edges.list.targets) {
    if (seen[target]) continue;
    seen[target] = true;
    if (2 * ++relations > seen.size()) return;
  }
  if (tails > std::min(relations, kMostRatings)) fail_as_triples(edges.file, second);
}

void fail_as_triples(const std::string& file, std::size_t second) {
  fail(
      "{}: its rows look like triples of a head, a relation and a tail; pass --target-column {} "
      "for edges from head to tail, or --target-column {} if that column holds the targets",
      file, second + 2, second + 1);
}

}  // namespace hopvec::io

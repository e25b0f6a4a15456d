#include "host/io/sides.hpp"

#include <algorithm>

#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

std::vector<bool> marked(std::span<const NodeId> some, NodeId nodes) {
  std::vector<bool> marks(nodes);
  for (const NodeId node : some) marks[node] = true;
  return marks;
}

/// Adds a side's nodes to `names`, and returns each old node's place there.
std::vector<NodeId> add_side(std::string_view side, std::span<const NodeId> members,
                             const Names& old_names, Names& names) {
  const std::vector<bool> is_member = marked(members, static_cast<NodeId>(old_names.size()));
  std::vector<NodeId> order;
  for (NodeId node = 0; node < std::ssize(old_names); ++node) {
    if (is_member[node]) order.push_back(node);
  }
  sort_on_threads(order, [&](NodeId a, NodeId b) { return old_names[a] < old_names[b]; });
  const std::size_t first = names.size();
  require(first + order.size() <= INT32_MAX, "the graph has over {} nodes", INT32_MAX);
  resize_on_threads(names, first + order.size());
  std::vector<NodeId> ids(old_names.size(), kNoNode);
  for_each_item(std::ssize(order), [&](std::int64_t rank) {
    ids[order[rank]] = static_cast<NodeId>(first + rank);
    names[first + rank].append(side).append(old_names[order[rank]]);
  });
  return ids;
}

}  // namespace

std::string_view without_side(std::string_view name) {
  for (const std::string_view side : {kLeft, kRight}) {
    if (name.starts_with(side)) return name.substr(side.size());
  }
  return name;
}

bool declares_two_sides(Input& input) {
  const std::string_view start = input.peek(64);
  const std::size_t word = start.find_first_not_of("\xEF\xBB\xBF \t\r\n%");
  return word != std::string_view::npos && start.find('%') < word &&
         start.substr(word, start.find_first_of(" \t\r\n,;", word) - word) == "bip";
}

std::optional<NodeId> node_at_both_ends(const EdgeList& list) {
  const std::vector<bool> is_source = marked(list.sources, list.nodes);
  const auto found =
      std::ranges::find_if(list.targets, [&](NodeId node) { return is_source[node]; });
  return found == list.targets.end() ? std::nullopt : std::optional(*found);
}

void separate_sides(NamedEdges& edges, std::span<const NodeId> left,
                    std::span<const NodeId> right) {
  Names names;
  const std::vector<NodeId> left_ids = add_side(kLeft, left, edges.names, names);
  const std::vector<NodeId> right_ids = add_side(kRight, right, edges.names, names);
  EdgeList& list = edges.list;
  for_each_item(std::ssize(list.sources), [&](std::int64_t edge) {
    list.sources[edge] = left_ids[list.sources[edge]];
    list.targets[edge] = right_ids[list.targets[edge]];
  });
  list.nodes = static_cast<NodeId>(names.size());
  edges.names = std::move(names);
  edges.bipartite = true;
}

NodeId count_left_nodes(const NamedEdges& edges) {
  NodeId left = 0;
  for (const std::string& name : edges.names) {
    if (without_side(name).size() == name.size()) {
      fail("{} has two sides, so the name of the node {} must start with {} or {}", edges.file,
           shown(name), shown(kLeft), shown(kRight));
    }
    left += name.starts_with(kLeft) ? 1 : 0;
  }
  return left;
}

}  // namespace hopvec::io

// Graphs with two sides. A node's name starts with its side, so that it is one name wherever names
// go, and the left nodes come before the right ones.
#pragma once

#include <span>
#include <string_view>

#include "host/io/edges.hpp"

namespace hopvec::io {

inline constexpr std::string_view kLeft = "left:";
inline constexpr std::string_view kRight = "right:";

/// The name as the file gave it.
std::string_view without_side(std::string_view name);

/// Whether the first line is KONECT's "% bip".
bool declares_two_sides(Input& input);
/// A node that is the source of one edge and the target of one, if there is any.
std::optional<NodeId> node_at_both_ends(const EdgeList& list);

/// Replaces the nodes by one on the left for each of `left` and one on the right for each of
/// `right`. They may repeat a node, and cover the sources and the targets.
void separate_sides(NamedEdges& edges, std::span<const NodeId> left, std::span<const NodeId> right);
/// Throws Error if a name has no side, as may one that came with the features.
NodeId count_left_nodes(const NamedEdges& edges);

}  // namespace hopvec::io

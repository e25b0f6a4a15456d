// What parses as a list of edges, but is something else.
#pragma once

#include <span>
#include <string>

#include "host/io/graph.hpp"

namespace hopvec::io {

/// Whether the row that gave the first edge holds the counts of the other edges and their nodes:
/// "nodes edges", "edges nodes" or "rows columns entries".
bool counts_the_rest(std::span<const std::string> first_row, const NamedEdges& edges);

/// Throws Error if the targets are few, like relations, while the column after them names nodes.
/// `seconds` and `thirds` are those two columns' first cells; `second` is the first one's position.
void refuse_triples(const NamedEdges& edges, std::span<const std::string> seconds,
                    std::span<const std::string> thirds, std::size_t second);
[[noreturn]] void fail_as_triples(const std::string& file, std::size_t second);

}  // namespace hopvec::io

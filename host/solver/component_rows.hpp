// A truncated decomposition gives each of its vectors to one connected component, and most small
// components get none. Their rows hold only rounding error, which scaling to unit length would pass
// off as a result. They get diffused rows instead: random vectors, averaged over short lazy walks,
// which are close for close nodes and unrelated between components.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// Completes the factors of a table whose rows will have unit length. Each has a row for each node,
/// and its columns are about orthogonal. The same at any thread count.
void complete_rows(const Context& context, const Graph& graph, std::uint64_t seed,
                   std::vector<HostMatrix<>>& factors);

}  // namespace hopvec

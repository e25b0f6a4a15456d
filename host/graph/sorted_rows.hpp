#pragma once

#include "hopvec/graph.hpp"

namespace hopvec {

/// Row v lists in order the nodes that v leads to. A repeated edge keeps its largest weight: that
/// is the same in any order, and a file that lists each edge in both directions gives the same
/// graph as one that lists it once. The edges have been checked.
Csr sorted_rows(const EdgeList& edges);
/// Likewise, of the nodes that lead to v.
Csr sorted_incoming_rows(const EdgeList& edges);

}  // namespace hopvec

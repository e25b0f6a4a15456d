#pragma once

#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"

namespace hopvec {

/// How many walks from each node give the pairs that `walks` would give without dead ends. It is at
/// most walk_length times as many, which bounds the time. The host estimates it from a fixed sample
/// of unbiased walks, so no seed or back end changes it.
int enough_walks(const Graph& graph, const WalkSimilarity& walks);

}  // namespace hopvec

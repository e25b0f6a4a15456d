// A truncated decomposition gives each of its vectors to one connected component, and most small
// components get none. Their rows hold only rounding error, which scaling to unit length would pass
// off as a result. They get diffused rows instead: random vectors, averaged over short lazy walks,
// which are close for close nodes and unrelated between components.
#pragma once

#include <vector>

#include "host/solver/solver.hpp"

namespace hopvec {

/// Sets the factors side by side, and first completes them if the rows will have unit length. Their
/// columns are about orthogonal, and may be one too many in all. The same at any thread count.
HostMatrix<> join_factors(const Problem& problem, std::vector<HostMatrix<>> factors);

}  // namespace hopvec

#pragma once

#include "hopvec/buffer.hpp"
#include "kernels/common/communities.hpp"

namespace hopvec {

/// In which order, if any, the rows of a square matrix mostly read rows that are near them.
struct Locality {
  enum Kind { None, AsGiven, Found };

  Kind kind = None;
  /// Each row's place in an order that was found, with a community's rows side by side. It is empty
  /// if the rows are numbered in that order.
  Buffer<NodeId> ranks = {};
};

/// `csr` is on the context's device and well formed. A GPU is waited for once, unless the matrix
/// has too few rows or entries to gain. The result is the same on every back end.
Locality find_locality(Context& context, CsrView csr, NodeId near_rows = kernels::kNearRows);

}  // namespace hopvec

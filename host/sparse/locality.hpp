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

/// A smaller matrix stays in the cache, and a sparser one hardly reads a row twice.
inline bool may_gain_from_order(CsrView csr, NodeId near_rows = kernels::kNearRows) {
  return csr.rows >= 4 * std::int64_t{near_rows} && csr.entries >= 4 * csr.rows;
}

/// `csr` is on the context's device and well formed. If it may gain, a GPU is waited for once. The
/// result is the same on every back end.
Locality find_locality(Context& context, CsrView csr, NodeId near_rows = kernels::kNearRows);

}  // namespace hopvec

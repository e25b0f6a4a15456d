#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// node2vec's second-order bias. After a step t -> v, the weight of v -> x is divided by p if x is
/// t, kept if t also leads to x, and otherwise divided by q.
struct WalkBias {
  double p = 1;
  double q = 1;
};

/// An immutable copy of a graph on a context's device, prepared for walks in memory linear in its
/// edges. Row v lists the nodes that v leads to. Copies of a plan share its memory.
class WalkPlan {
 public:
  /// `rows` is square, and on the host or the context's device. Steps follow its weights, if any.
  /// Repeated entries add up, and one of weight 0 is no edge. Throws Error if `rows` is malformed,
  /// a weight is negative or not finite, or p or q is not from 1e-100 to 1e100.
  HOPVEC_API WalkPlan(Context& context, CsrView rows, WalkBias bias = {});

  [[nodiscard]] HOPVEC_API NodeId nodes() const;

  struct Data;

 private:
  friend struct Access;
  explicit WalkPlan(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

struct WalkOptions {
  std::uint64_t seed = 0;
  /// Row i is walk number first_walk + i. A walk depends only on the seed, its number and its
  /// start, so a corpus is the same however it is cut into batches.
  std::int64_t first_walk = 0;
  /// One start for each row; a start out of range gives a row of kNoNode. Without starts, each run
  /// of nodes() walk numbers starts once from every node, in an order shuffled anew for each run.
  Span<const NodeId> starts = {};
};

/// Fills each row of `walks` with a walk of walks.cols nodes, the start included, padded with
/// kNoNode after a dead end. The result is identical on every back end.
HOPVEC_API void random_walks(Context& context, const WalkPlan& plan, MatrixView<NodeId> walks,
                             const WalkOptions& options = {});

}  // namespace hopvec

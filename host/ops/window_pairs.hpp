#pragma once

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Pairs each position of each walk with the `window` positions on either side, grouped by source.
/// sources and targets hold walks.rows * walks.cols * 2 * window elements; where there is no such
/// position, or either holds padding, both are kNoNode.
void window_pairs(Context& context, MatrixView<const NodeId> walks, int window,
                  Span<NodeId> sources, Span<NodeId> targets);

}  // namespace hopvec

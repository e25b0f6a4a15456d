// Tables of signatures. Their distances are the similarity itself, so nothing is fitted.
#pragma once

#include <algorithm>
#include <string_view>

#include "host/graph/entries.hpp"
#include "host/runtime/require.hpp"
#include "host/solver/solver.hpp"

namespace hopvec {

/// Throws Error on a negative weight, or unless each of `parts` gets a cosine and a sine. `which`
/// says what they are.
inline void check_roles(const Problem& problem, std::int64_t parts, std::string_view which) {
  for_each_entry(problem.graph.outgoing(), [](NodeId, NodeId, float weight) {
    require(weight >= 0, "structural roles need weights of at least 0, not {}", weight);
  });
  require(problem.dimensions >= 2 * parts, "dimensions must be at least {}, two for {}, not {}",
          2 * parts, which, problem.dimensions);
}

/// Part `part` of the columns. No part is wider than the one before it.
inline MatrixView<float> column_share(MatrixView<float> table, std::int64_t part,
                                      std::int64_t parts) {
  const std::int64_t width = table.cols / parts;
  const std::int64_t wider = table.cols % parts;
  return table.col_block(part * width + std::min(part, wider), width + (part < wider ? 1 : 0));
}

}  // namespace hopvec

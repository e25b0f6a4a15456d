#pragma once

#include "hopvec/buffer.hpp"

namespace hopvec::analysis {

/// On the context's device. Dot products of these rows are cosines; a row of zeros stays zero.
Matrix<> unit_rows(Context& context, const HostMatrix<>& vectors);

struct Match {
  NodeId row = kNoNode;
  float score = 0;
};

/// queries x k: the rows of `table` with the largest dot products, best first and the lower row on
/// a tie. The search is exact. k is from 1 to table.rows.
HostMatrix<Match> nearest_rows(Context& context, MatrixView<const float> queries,
                               MatrixView<const float> table, std::int64_t k);

/// Up to `count` other rows of `vectors`, which is on the host or the device, by their cosine.
std::vector<Match> most_similar(Context& context, MatrixView<const float> vectors, NodeId row,
                                std::int64_t count);

}  // namespace hopvec::analysis

#include "host/analysis/nearest.hpp"

#include <algorithm>

#include "hopvec/ops/candidates.hpp"
#include "hopvec/ops/dense.hpp"

namespace hopvec::analysis {

Matrix<> unit_rows(Context& context, const HostMatrix<>& vectors) {
  Matrix<> unit(context, vectors.view());
  activate(context, {.normalize = true}, unit.view());
  return unit;
}

HostMatrix<Match> nearest_rows(Context& context, MatrixView<const float> queries,
                               MatrixView<const float> table, std::int64_t k) {
  Matrix<NodeId> rows(context, queries.rows, k);
  Matrix<> scores(context, queries.rows, k);
  top_k(context, {queries, table}, rows.view(), scores.view());
  auto matches = HostMatrix<Match>::zeros(queries.rows, k);
  std::ranges::transform(to_host(context, rows.view()).values,
                         to_host(context, scores.view()).values, matches.values.begin(),
                         [](NodeId row, float score) {
                           return Match{row, score};
                         });
  return matches;
}

std::vector<Match> most_similar(Context& context, MatrixView<const float> vectors, NodeId row,
                                std::int64_t count) {
  Matrix<> table(context, vectors);
  activate(context, {.normalize = true}, table.view());
  count = std::min(count, table.rows() - 1);
  std::vector<Match> matches =
      nearest_rows(context, table.view().row_block(row, 1), table.view(), count + 1).values;
  std::erase_if(matches,
                [&](const Match& match) { return match.row == row || match.row == kNoNode; });
  matches.resize(std::min(count, std::ssize(matches)));
  return matches;
}

}  // namespace hopvec::analysis

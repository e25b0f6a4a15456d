#include "host/analysis/nearest.hpp"

#include <algorithm>
#include <span>

#include "hopvec/ops/dense.hpp"

namespace hopvec::analysis {
namespace {

constexpr std::int64_t kScoresInBlock = 1 << 22;

bool is_better(const Match& a, const Match& b) {
  return a.score != b.score ? a.score > b.score : a.row < b.row;
}

/// A heap keeps the worst of the best on top, so most scores cost one comparison.
void select_best(std::span<const float> scores, std::span<Match> best) {
  NodeId row = 0;
  for (; row < std::ssize(best); ++row) best[row] = {row, scores[row]};
  std::ranges::make_heap(best, is_better);
  for (float worst = best.front().score; row < std::ssize(scores); ++row) {
    if (scores[row] <= worst) [[likely]]
      continue;
    std::ranges::pop_heap(best, is_better);
    best.back() = {row, scores[row]};
    std::ranges::push_heap(best, is_better);
    worst = best.front().score;
  }
  std::ranges::sort_heap(best, is_better);
}

}  // namespace

Matrix<> unit_rows(Context& context, const HostMatrix<>& vectors) {
  Matrix<> unit(context, vectors.view());
  activate(context, {.normalize = true}, unit.view());
  return unit;
}

HostMatrix<Match> nearest_rows(Context& context, MatrixView<const float> queries,
                               MatrixView<const float> table, std::int64_t k) {
  auto matches = HostMatrix<Match>::zeros(queries.rows, k);
  const std::int64_t block =
      std::min(queries.rows, std::max<std::int64_t>(1, kScoresInBlock / table.rows));
  Matrix<> scores(context, block, table.rows);
  auto host = HostMatrix<>::zeros(block, table.rows);
  for (std::int64_t first = 0; first < queries.rows; first += block) {
    const std::int64_t count = std::min(block, queries.rows - first);
    const MatrixView<float> part = scores.view().row_block(0, count);
    matmul(context, queries.row_block(first, count), table, part, {.transpose_b = true});
    copy(context, part, host.view().row_block(0, count));
    for (std::int64_t row = 0; row < count; ++row) {
      select_best(std::span(host.view().row(row), table.rows),
                  std::span(matches.view().row(first + row), k));
    }
  }
  return matches;
}

std::vector<Match> most_similar(Context& context, MatrixView<const float> vectors, NodeId row,
                                std::int64_t count) {
  Matrix<> table(context, vectors);
  activate(context, {.normalize = true}, table.view());
  count = std::min(count, table.rows() - 1);
  std::vector<Match> matches =
      nearest_rows(context, table.view().row_block(row, 1), table.view(), count + 1).values;
  std::erase_if(matches, [&](const Match& match) { return match.row == row; });
  matches.resize(count);
  return matches;
}

}  // namespace hopvec::analysis

#include "host/model/column_summaries.hpp"

#include <algorithm>
#include <utility>

#include "host/graph/csr.hpp"
#include "host/model/features.hpp"
#include "host/runtime/pieces.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;
using kernels::ColumnCounts;
using kernels::ColumnDraw;
using kernels::ColumnMarks;
using kernels::ColumnRuns;
using TakeColumn = std::function<void(std::int64_t, const ColumnSummary&)>;

constexpr std::int64_t kMostSampled = 1 << 14;
constexpr std::int64_t kLargePrime = 2654435761;  // Keeps in step with no pattern of the rows.

bool needs_sample(const ColumnSummary& column) {
  return !column.is_constant() && !column.has_two_values();
}

/// The column is `values` and so many further zeros, which if there are any are most of it.
ColumnSummary summary_of(std::vector<float>& values, std::int32_t zeros) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  ColumnSummary column;
  if (zeros > 0) column.marks = {0, 0, 0, zeros};
  for (const float value : values) column.marks.add(value);
  column.counts.add(column.marks, 0, zeros);
  for (const float value : values) column.counts.add(column.marks, value);
  if (!needs_sample(column)) return column;
  if (column.has_usual_value()) std::erase(values, column.marks.usual);
  column.sample.resize(std::min(std::ssize(values), kMostSampled));
  for (std::int64_t i = 0; i < std::ssize(column.sample); ++i) {
    column.sample[i] = values[i * kLargePrime % std::ssize(values)];
  }
  return column;
}

void summarize(const HostMatrix<>& features, const TakeColumn& take) {
  constexpr std::int64_t kColumnsAtOnce = 8;
  const std::int64_t rows = features.rows;
  const std::int64_t piece = std::max<std::int64_t>(kColumnsAtOnce, (1 << 18) / rows);
  for_each_piece(features.cols, piece, [&](std::int64_t first, std::int64_t last) {
    std::vector<std::vector<float>> columns(last - first, std::vector<float>(rows));
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t col = first; col < last; ++col) {
        columns[col - first][row] = features(row, col);
      }
    }
    for (std::int64_t col = first; col < last; ++col)
      take(col, summary_of(columns[col - first], 0));
  });
}

void summarize(const Csr& features, const TakeColumn& take) {
  const Csr columns = transpose(features.view());
  for_each_piece(features.cols, 4096, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> values;
    for (std::int64_t col = first; col < last; ++col) {
      const auto [begin, end] = std::pair(columns.offsets[col], columns.offsets[col + 1]);
      const bool mostly_zeros = 2 * (end - begin) < features.rows;
      values.assign(mostly_zeros ? 0 : features.rows, 0);
      for (std::int64_t e = begin; e < end; ++e) {
        (mostly_zeros ? values.emplace_back() : values[columns.indices[e]]) = columns.weights[e];
      }
      const auto zeros = static_cast<std::int32_t>(features.rows - (end - begin));
      take(col, summary_of(values, mostly_zeros ? zeros : 0));
    }
  });
}

/// The step that undoes a multiplication by kLargePrime, modulo `count`, by Euclid's algorithm.
std::int64_t inverse_step(std::int64_t count) {
  std::pair<std::int64_t, std::int64_t> remainders{count, kLargePrime % count};
  std::pair<std::int64_t, std::int64_t> factors{0, 1};
  while (remainders.second != 0) {
    const std::int64_t times = remainders.first / remainders.second;
    remainders = std::pair(remainders.second, remainders.first - times * remainders.second);
    factors = std::pair(factors.second, factors.first - times * factors.second);
  }
  return (factors.first + count) % count;
}

/// `counts` are those of each item of `runs`.
void draw_samples(Context& context, const ColumnRuns& runs, const std::vector<ColumnCounts>& counts,
                  std::vector<ColumnSummary>& columns) {
  std::vector<ColumnDraw> draws(columns.size());
  std::vector<std::int32_t> first_ranks(counts.size());
  for (std::size_t item = 0; item < counts.size(); ++item) {
    const std::size_t col = item % columns.size();
    first_ranks[item] = static_cast<std::int32_t>(draws[col].count);
    draws[col].count +=
        counts[item].all - (columns[col].has_usual_value() ? counts[item].usuals : 0);
  }
  std::int64_t places = 0;
  for (std::size_t col = 0; col < columns.size(); ++col) {
    if (!needs_sample(columns[col])) continue;
    ColumnDraw& draw = draws[col];
    if (columns[col].has_usual_value()) draw.left_out = columns[col].marks.usual;
    draw.step = inverse_step(draw.count);
    draw.places = std::min(draw.count, kMostSampled);
    draw.first_place = std::exchange(places, places + draw.places);
  }
  const Buffer<ColumnDraw> placed_draws(context, draws);
  const Buffer<std::int32_t> placed_ranks(context, first_ranks);
  Buffer<float> samples(context, places);
  run_step(context, kernels::DrawFromColumns{std::ssize(counts), runs, placed_draws.data(),
                                             placed_ranks.data(), samples.data()});
  const std::vector<float> drawn = to_host(context, samples.view());
  for (std::size_t col = 0; col < columns.size(); ++col) {
    const auto first = drawn.begin() + draws[col].first_place;
    columns[col].sample.assign(first, first + draws[col].places);
  }
}

void summarize(const FeatureView& features, const TakeColumn& take) {
  constexpr std::int64_t kUsualItems = 1 << 16;
  constexpr std::int64_t kShortestRun = 256;
  Context context = features.context;
  const MatrixView<const float> x = features.values;
  const ColumnRuns runs{x, std::max(kShortestRun, ceil_div(x.rows, ceil_div(kUsualItems, x.cols)))};
  const std::int64_t items = ceil_div(x.rows, runs.run_rows) * x.cols;

  Buffer<ColumnMarks> marks(context, items);
  run_step(context, kernels::MarkColumns{items, runs, marks.data()});
  std::vector<ColumnMarks> merged = to_host(context, marks.view());
  for (std::int64_t item = x.cols; item < items; ++item) merged[item % x.cols].add(merged[item]);
  copy(context, {merged.data(), x.cols}, marks.view().subspan(0, x.cols));

  Buffer<ColumnCounts> placed_counts(context, items);
  run_step(context, kernels::CountMarks{items, runs, marks.data(), placed_counts.data()});
  const std::vector<ColumnCounts> counts = to_host(context, placed_counts.view());
  std::vector<ColumnSummary> columns(x.cols);
  for (std::int64_t item = 0; item < items; ++item) {
    columns[item % x.cols].marks = merged[item % x.cols];
    columns[item % x.cols].counts.add(counts[item]);
  }
  draw_samples(context, runs, counts, columns);
  for_each_piece(x.cols, 8, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t col = first; col < last; ++col) take(col, columns[col]);
  });
}

}  // namespace

void summarize_columns(const Features& features, const TakeColumn& take) {
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) return summarize(*dense, take);
  if (const auto* view = std::get_if<FeatureView>(&features)) return summarize(*view, take);
  summarize(sparse_features(features, {}, true), take);
}

}  // namespace hopvec

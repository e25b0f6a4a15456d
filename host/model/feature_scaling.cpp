#include "host/model/feature_scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "host/model/column_summaries.hpp"
#include "host/model/features.hpp"

namespace hopvec {
namespace {

struct ColumnFit {
  ColumnScale scale;
  std::int64_t entries = 0;  ///< That it does not turn into 0.
};

/// With the twentieth at either end moved in to the next value.
std::vector<double> winsorized(std::span<const float> values) {
  std::vector<double> sample(values.begin(), values.end());
  std::ranges::sort(sample);
  const std::size_t tail = sample.size() / 20;
  std::fill_n(sample.begin(), tail, sample[tail]);
  std::fill_n(sample.rbegin(), tail, sample[sample.size() - 1 - tail]);
  return sample;
}

double inverse_spread(std::span<const double> values, double origin) {
  double squares = 0;
  for (const double value : values) squares += (value - origin) * (value - origin);
  return squares > 0 ? 1 / std::sqrt(squares / static_cast<double>(values.size())) : 0;
}

ColumnFit fit_column(const ColumnSummary& column) {
  const auto [low, high, usual, lead] = column.marks;
  const auto [rows, lows, highs, usuals] = column.counts;
  if (column.is_constant()) return {{rows == 0 ? 0 : low, 0}};
  if (column.has_two_values()) {
    const double step = double{high} - low;
    if (lows < kMostSparseDensity * rows) return {{high, -1 / step}, lows};
    return {{low, 1 / step}, highs};
  }
  const std::vector<double> sample = winsorized(column.sample);
  if (column.has_usual_value()) return {{usual, inverse_spread(sample, usual)}, rows - usuals};
  const double mean =
      std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
  return {{mean, inverse_spread(sample, mean), true}, rows};
}

}  // namespace

FeatureScaling fit_scaling(const Features& features) {
  const auto rows = static_cast<double>(shape_of(features).first);
  std::vector<ColumnFit> fits(shape_of(features).second);
  summarize_columns(features, [&](std::int64_t col, const ColumnSummary& column) {
    fits[col] = fit_column(column);
  });
  FeatureScaling scaling;
  double entries = 0;
  double counted_entries = 0;
  for (const ColumnFit& fit : fits) {
    scaling.columns.push_back(fit.scale);
    entries += static_cast<double>(fit.entries);
    if (!fit.scale.centered) counted_entries += static_cast<double>(fit.entries);
  }
  if (entries == 0) {
    // Constants alone become ones, from which a sum still learns degrees.
    for (ColumnScale& column : scaling.columns) {
      const double step = std::max(1.0, std::abs(column.origin));
      column = {column.origin - step, 1 / step};
    }
  } else if (entries <= kMostSparseDensity * rows * static_cast<double>(scaling.columns.size())) {
    scaling.rows = RowDivisor::Count;
    scaling.usual_divisor = std::max(1.0, counted_entries / rows);
  }
  return scaling;
}

FeatureScaling fit_row_sums(const Features& features) {
  const bool like_words =
      are_sparse(features) &&
      std::ranges::all_of(sparse_features(features).weights, [](float value) { return value > 0; });
  return {.rows = like_words ? RowDivisor::Sum : RowDivisor::None};
}

std::string describe(const FeatureScaling& scaling) {
  if (scaling.rows == RowDivisor::Sum) return "each row divided by its sum";
  if (scaling.columns.empty()) return "none";
  const auto centered = std::ranges::count(scaling.columns, true, &ColumnScale::centered);
  const auto constant = std::ranges::count(scaling.columns, 0.0, &ColumnScale::factor);
  std::string text;
  const auto add = [&](std::int64_t count, const char* fate) {
    if (count == 0) return;
    text += fmt::format("{}{} column{} {}", text.empty() ? "" : ", ", count, count == 1 ? "" : "s",
                        fate);
  };
  add(centered, "standardised");
  add(std::ssize(scaling.columns) - centered - constant, "scaled to about 0 or 1");
  add(constant, "constant and unused");
  if (scaling.rows == RowDivisor::Count) text += "; each row divided by its count of non-zeros";
  return text;
}

}  // namespace hopvec

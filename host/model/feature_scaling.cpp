#include "host/model/feature_scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "host/graph/csr.hpp"
#include "host/model/features.hpp"
#include "host/runtime/pieces.hpp"

namespace hopvec {
namespace {

struct ColumnFit {
  ColumnScale scale;
  std::int64_t entries = 0;  ///< That it does not turn into 0.
};

/// A sample of them, with the twentieth at either end moved in to the next value.
std::vector<double> winsorized(std::span<const float> values) {
  constexpr std::size_t kMostSampled = 1 << 14;
  constexpr std::size_t kLargePrime = 2654435761;  // Keeps in step with no pattern of the rows.
  std::vector<double> sample(std::min(values.size(), kMostSampled));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = values[i * kLargePrime % values.size()];
  }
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

/// The value that more than half of them have, if one does (Boyer and Moore's vote).
float majority_candidate(std::span<const float> values, std::int64_t zeros) {
  float candidate = 0;
  std::int64_t lead = zeros;
  for (const float value : values) {
    if (lead == 0) candidate = value;
    lead += value == candidate ? 1 : -1;
  }
  return candidate;
}

/// The column is `values` and so many further zeros, which if there are any are most of it.
ColumnFit fit_column(std::vector<float>& values, std::int64_t zeros) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  const std::int64_t rows = std::ssize(values) + zeros;
  const auto count = [&](float value) {
    return std::ranges::count(values, value) + (value == 0 ? zeros : 0);
  };
  float low = zeros > 0 || values.empty() ? 0 : values[0];
  float high = low;
  for (const float value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low == high) return {{low, 0}};
  if (const std::int64_t lows = count(low); lows + count(high) == rows) {
    const double step = double{high} - low;
    if (lows < kMostSparseDensity * static_cast<double>(rows)) return {{high, -1 / step}, lows};
    return {{low, 1 / step}, rows - lows};
  }
  if (const float usual = majority_candidate(values, zeros); 2 * count(usual) > rows) {
    std::erase(values, usual);
    return {{usual, inverse_spread(winsorized(values), usual)}, std::ssize(values)};
  }
  const std::vector<double> sample = winsorized(values);
  const double mean =
      std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
  return {{mean, inverse_spread(sample, mean), true}, rows};
}

std::vector<ColumnFit> fit_columns(const HostMatrix<>& features) {
  constexpr std::int64_t kColumnsAtOnce = 8;
  const std::int64_t rows = features.rows;
  std::vector<ColumnFit> fits(features.cols);
  const std::int64_t piece = std::max<std::int64_t>(kColumnsAtOnce, (1 << 18) / rows);
  for_each_piece(features.cols, piece, [&](std::int64_t first, std::int64_t last) {
    std::vector<std::vector<float>> columns(last - first, std::vector<float>(rows));
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t col = first; col < last; ++col) {
        columns[col - first][row] = features(row, col);
      }
    }
    for (std::int64_t col = first; col < last; ++col) {
      fits[col] = fit_column(columns[col - first], 0);
    }
  });
  return fits;
}

std::vector<ColumnFit> fit_columns(const Csr& features) {
  const Csr columns = transpose(features.view());
  std::vector<ColumnFit> fits(features.cols);
  for_each_piece(features.cols, 4096, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> values;
    for (std::int64_t col = first; col < last; ++col) {
      const auto [begin, end] = std::pair(columns.offsets[col], columns.offsets[col + 1]);
      const bool mostly_zeros = 2 * (end - begin) < features.rows;
      values.assign(mostly_zeros ? 0 : features.rows, 0);
      for (std::int64_t e = begin; e < end; ++e) {
        (mostly_zeros ? values.emplace_back() : values[columns.indices[e]]) = columns.weights[e];
      }
      fits[col] = fit_column(values, mostly_zeros ? features.rows - (end - begin) : 0);
    }
  });
  return fits;
}

}  // namespace

FeatureScaling fit_scaling(const Features& features) {
  const auto* dense = std::get_if<HostMatrix<>>(&features);
  const auto rows = static_cast<double>(dense ? dense->rows : std::get<Csr>(features).rows);
  FeatureScaling scaling;
  double entries = 0;
  double counted_entries = 0;
  for (const ColumnFit& fit :
       dense ? fit_columns(*dense) : fit_columns(sparse_features(features, {}, true))) {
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

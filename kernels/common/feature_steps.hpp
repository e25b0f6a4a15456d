// Measuring and scaling dense features where they lie.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/column_scale.hpp"
#include "kernels/common/row_pieces.hpp"

namespace hopvec::kernels {

/// An item is one column of a run of rows. Neighbouring items read neighbouring columns.
struct ColumnRuns {
  MatrixView<const float> x;
  std::int64_t run_rows;

  HOPVEC_HOST_DEVICE void for_each_finite(std::int64_t item, const auto& visit) const {
    const std::int64_t first = item / x.cols * run_rows;
    const std::int64_t last = first + run_rows < x.rows ? first + run_rows : x.rows;
    const std::int64_t col = item % x.cols;
    for (std::int64_t row = first; row < last; ++row) {
      if (const float value = x.row(row)[col]; std::isfinite(value)) visit(value);
    }
  }
};

/// The values whose counts decide a column's scale.
struct ColumnMarks {
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  float usual = 0;        ///< What over half of them are, if anything is (Boyer and Moore's vote).
  std::int32_t lead = 0;  ///< Of `usual` in that vote.

  HOPVEC_HOST_DEVICE void add(const ColumnMarks& more) {
    if (more.low < low) low = more.low;
    if (more.high > high) high = more.high;
    lead += more.usual == usual ? more.lead : -more.lead;
    if (lead >= 0) return;
    usual = more.usual;
    lead = -lead;
  }
  HOPVEC_HOST_DEVICE void add(float value) { add({value, value, value, 1}); }
};

struct ColumnCounts {
  std::int32_t all = 0;
  std::int32_t lows = 0;
  std::int32_t highs = 0;
  std::int32_t usuals = 0;

  HOPVEC_HOST_DEVICE void add(const ColumnCounts& more) {
    *this = {all + more.all, lows + more.lows, highs + more.highs, usuals + more.usuals};
  }
  HOPVEC_HOST_DEVICE void add(const ColumnMarks& marks, float value, std::int32_t times = 1) {
    add({times, value == marks.low ? times : 0, value == marks.high ? times : 0,
         value == marks.usual ? times : 0});
  }
};

struct MarkColumns {
  std::int64_t items;
  ColumnRuns runs;
  ColumnMarks* marks;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    ColumnMarks found;
    runs.for_each_finite(item, [&](float value) { found.add(value); });
    marks[item] = found;
  }
};

struct CountMarks {
  std::int64_t items;
  ColumnRuns runs;
  const ColumnMarks* of_columns;
  ColumnCounts* counts;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const ColumnMarks marks = of_columns[item % runs.x.cols];
    ColumnCounts found;
    runs.for_each_finite(item, [&](float value) { found.add(marks, value); });
    counts[item] = found;
  }
};

/// Of a column's `count` values other than `left_out`, the one of rank r goes to the place
/// r * step % count of its sample, if the sample is that long.
struct ColumnDraw {
  float left_out = NAN;
  std::int64_t count = 0;
  std::int64_t step = 0;
  std::int64_t first_place = 0;
  std::int64_t places = 0;
};

struct DrawFromColumns {
  std::int64_t items;
  ColumnRuns runs;
  const ColumnDraw* of_columns;
  const std::int32_t* first_ranks;
  float* samples;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const ColumnDraw draw = of_columns[item % runs.x.cols];
    if (draw.places == 0) return;
    std::int64_t place = first_ranks[item] * draw.step % draw.count;
    runs.for_each_finite(item, [&](float value) {
      if (value == draw.left_out) return;
      if (place < draw.places) samples[draw.first_place + place] = value;
      place += draw.step;
      if (place >= draw.count) place -= draw.count;
    });
  }
};

struct ScaledFeatures {
  MatrixView<const float> x;
  const ColumnScale* columns;  ///< Optional.
  RowDivisor divisor;
  double usual_divisor;
  double* row_divisors;  ///< SurveyFeatures writes them.

  [[nodiscard]] HOPVEC_HOST_DEVICE bool is_centered(std::int64_t col) const {
    return columns != nullptr && columns[col].centered;
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE float undivided(std::int64_t row, std::int64_t col) const {
    return columns == nullptr ? x.row(row)[col] : columns[col](x.row(row)[col]);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE float divided(float value, std::int64_t row,
                                                 std::int64_t col) const {
    if (value == 0) return 0;
    if (divisor == RowDivisor::None) return value;
    return static_cast<float>(value / (is_centered(col) ? usual_divisor : row_divisors[row]));
  }
};

/// It starts as zero. A place is row * columns + column.
struct FeatureFindings {
  FirstPlace infinite;
  FirstPlace gap;  ///< That scaling does not fill.
  std::uint64_t entries;
};

/// An item is a row.
struct SurveyFeatures {
  std::int64_t items;
  ScaledFeatures features;
  std::uint64_t* entries;  ///< Those of each row that are not zero. Null keeps no row's.
  FeatureFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto atomics) const {
    std::uint64_t count = 0;
    double total = 0;
    for (std::int64_t col = 0; col < features.x.cols; ++col) {
      const float value = features.undivided(row, col);
      if (value == 0) continue;
      ++count;
      if (!features.is_centered(col)) {
        total += features.divisor == RowDivisor::Sum ? std::abs(value) : 1;
      }
      if (std::isfinite(value)) continue;
      (std::isnan(value) ? findings->gap : findings->infinite)
          .note(row * features.x.cols + col, atomics);
    }
    atomics.add(&findings->entries, count);
    if (entries == nullptr) return;
    entries[row] = count;
    features.row_divisors[row] = total;
  }
};

/// An item is an element.
struct WriteDenseFeatures {
  std::int64_t items;
  ScaledFeatures features;
  MatrixView<float> out;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const std::int64_t row = item / out.cols;
    const std::int64_t col = item % out.cols;
    out.row(row)[col] = features.divided(features.undivided(row, col), row, col);
  }
};

/// An item is a row.
struct WriteSparseFeatures {
  std::int64_t items;
  ScaledFeatures features;
  const std::uint64_t* offsets;
  NodeId* indices;
  float* values;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    std::uint64_t entry = offsets[row];
    for (NodeId col = 0; col < features.x.cols; ++col) {
      const float value = features.undivided(row, col);
      if (value == 0) continue;
      indices[entry] = col;
      values[entry++] = features.divided(value, row, col);
    }
  }
};

}  // namespace hopvec::kernels

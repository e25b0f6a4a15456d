// All that the scale of a feature depends on. It is the same wherever the features lie.
#pragma once

#include <functional>
#include <vector>

#include "hopvec/dataset.hpp"
#include "kernels/common/feature_steps.hpp"

namespace hopvec {

/// Of a column's finite values.
struct ColumnSummary {
  kernels::ColumnMarks marks;
  kernels::ColumnCounts counts;
  /// In any order, and without a usual value. Empty if it has two values or fewer.
  std::vector<float> sample;

  [[nodiscard]] bool is_constant() const { return !(marks.low < marks.high); }
  [[nodiscard]] bool has_two_values() const {
    return counts.lows + std::int64_t{counts.highs} == counts.all;
  }
  [[nodiscard]] bool has_usual_value() const { return counts.usuals > counts.all / 2; }
};

/// Calls `take` once for each column, from several threads.
void summarize_columns(const Features& features,
                       const std::function<void(std::int64_t col, const ColumnSummary&)>& take);

}  // namespace hopvec

// What a network makes of its features before its first layer, so that no column's unit or offset
// matters. docs/methods/networks.md states the rule.
#pragma once

#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "kernels/common/column_scale.hpp"

namespace hopvec {

using kernels::ColumnScale;
using kernels::RowDivisor;

/// As constructed, it changes nothing.
struct FeatureScaling {
  std::vector<ColumnScale> columns = {};  ///< One for each, or none.
  RowDivisor rows = RowDivisor::None;
  double usual_divisor = 1;  ///< Divides the centered columns in its place.
};

/// For features that checked_width() accepts, like the next.
FeatureScaling fit_scaling(const Features& features);
/// The rule of a run whose checkpoint has format 1: row sums, for sparse features of no negatives.
FeatureScaling fit_row_sums(const Features& features);

/// For a summary.
std::string describe(const FeatureScaling& scaling);

}  // namespace hopvec

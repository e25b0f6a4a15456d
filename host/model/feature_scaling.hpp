// What a network makes of its features before its first layer, so that no column's unit or offset
// matters. docs/methods/networks.md states the rule.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "hopvec/dataset.hpp"

namespace hopvec {

struct ColumnScale {
  double origin = 0;
  double factor = 1;
  bool centered = false;  ///< The origin is a mean, not a value that many nodes have.
  /// What a reader took off the training values, which fp32 could not have told apart otherwise.
  double shift = 0;

  /// A missing value becomes 0. Far out the scale is logarithmic, so no outlier drowns the rest.
  [[nodiscard]] float operator()(float value) const {
    constexpr double kLinearUpTo = 4;
    if (std::isnan(value) || (!centered && value == static_cast<float>(shift + origin))) return 0;
    const double scaled = (value - shift - origin) * factor;
    const double excess = std::abs(scaled) - kLinearUpTo;
    return static_cast<float>(excess > 0 ? std::copysign(kLinearUpTo + std::log1p(excess), scaled)
                                         : scaled);
  }
};

/// Of a row's entries that are neither zero nor centered.
enum class RowDivisor { None, Count, Sum };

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

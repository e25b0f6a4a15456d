#pragma once

#include <cmath>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

struct ColumnScale {
  double origin = 0;
  double factor = 1;
  bool centered = false;  ///< The origin is a mean, not a value that many nodes have.
  /// What a reader took off the training values, which fp32 could not have told apart otherwise.
  double shift = 0;

  /// A missing value becomes 0. Far out the scale is logarithmic, so no outlier drowns the rest.
  [[nodiscard]] HOPVEC_HOST_DEVICE float operator()(float value) const {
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

}  // namespace hopvec::kernels

// Combines the changes that several replicas of a table have made since they last agreed. Changes
// that have nothing in common add up. Changes that agree are the same step taken many times, and
// are averaged. Between the two, a row's sum is scaled by
//
//   min(1, boldness * the sum of |change|^2 / |the sum of the changes|^2).
//
// One direction, which all the rows of the other table share, settles within a few visits. It gets
// a scale of its own, or it would hold every other direction to the mean.
#pragma once

#include <cstdint>

#include "hopvec/view.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// A row of changes ends in its squares along the direction, and across it.
inline constexpr int kChangeSquares = 2;

/// changes = table - agreed.
struct MeasureChangesArgs {
  MatrixView<const float> table;
  MatrixView<const float> agreed;
  const float* direction = nullptr;  ///< Of length 1, or zeros.
  MatrixView<float> changes;
};

/// Adds the combined change to `agreed`, and puts it in the place of `own` in the table, which may
/// have trained on meanwhile.
struct MergeChangesArgs {
  MatrixView<const float> own;
  MatrixView<const float> summed;
  const float* direction = nullptr;
  MatrixView<float> table;
  MatrixView<float> agreed;
};

/// Of a change: its product with the direction, and its squared length.
struct ChangeSize {
  float along = 0;
  float square = 0;

  [[nodiscard]] HOPVEC_HOST_DEVICE float across() const {
    return square > along * along ? square - along * along : 0;
  }
  HOPVEC_HOST_DEVICE void store(float* squares) const {
    squares[0] = along * along;
    squares[1] = across();
  }
};

/// Makes a row's combined change of the sum.
class ChangeBlend {
 public:
  HOPVEC_HOST_DEVICE ChangeBlend(const ChangeSize& sum, const float* squares)
      : scale_(share(kBoldness * squares[1], sum.across())),
        of_direction_((share(squares[0], sum.along * sum.along) - scale_) * sum.along) {}

  [[nodiscard]] HOPVEC_HOST_DEVICE float operator()(float summed, float direction) const {
    return scale_ * summed + of_direction_ * direction;
  }

 private:
  /// From 2 on, a row that every replica takes all the way would overshoot by more each time.
  static constexpr float kBoldness = 1.5F;

  static HOPVEC_HOST_DEVICE float share(float part, float whole) {
    return part < whole ? part / whole : 1;
  }

  float scale_;
  float of_direction_;
};

}  // namespace hopvec::kernels

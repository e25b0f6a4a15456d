// The small dense problems inside the solvers, in double on the host. Each gives the same bits at
// any thread count.
#pragma once

#include <vector>

#include "hopvec/buffer.hpp"

namespace hopvec {

using SmallMatrix = HostMatrix<double>;

struct Eigensystem {
  std::vector<double> values;  ///< Largest first.
  SmallMatrix vectors;         ///< One in each row.
};

/// Solves a * v = value * b * v with v' * b * v = 1, reading lower triangles. `a` is symmetric, and
/// `b` positive definite, or else empty for the identity.
Eigensystem symmetric_eigensystem(SmallMatrix a, SmallMatrix b = {});

struct Whitening {
  SmallMatrix transform;  ///< Lower triangular: x * transform' has orthonormal columns.
  /// The mean factor by which it magnifies the square of an error. 1 if x's columns are orthogonal.
  double magnification = 0;
};

/// From gram = x' * x. If x's columns are dependent up to rounding, it only makes them less so.
Whitening whitening(const SmallMatrix& gram);

/// Products of tall matrices on the device, whose small factor or result is on the host. Each waits
/// for the device once, and none allocates.
class TallProducts {
 public:
  /// No small matrix may have more elements than `most_elements`.
  TallProducts(Context& context, std::int64_t most_elements);

  /// a' * b.
  SmallMatrix inner_products(MatrixView<const float> a, MatrixView<const float> b);

  /// Column j of `out` becomes x's columns weighted by row j of `weights`, or has that added.
  void mix_columns(MatrixView<const float> x, MatrixView<const double> weights,
                   MatrixView<float> out, bool accumulate = false);

 private:
  MatrixView<float> room_for(std::int64_t rows, std::int64_t cols);

  Context context_;
  Buffer<float> small_;
};

}  // namespace hopvec

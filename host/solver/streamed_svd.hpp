#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"

namespace hopvec {

/// The leading left singular vectors of a matrix whose columns are too costly to make twice. It
/// keeps the leading part U * S of the columns so far, with more vectors than are wanted, and
/// truncates again after each block. Deterministic.
class StreamedSvd {
 public:
  StreamedSvd(Context& context, std::int64_t rows, std::int64_t rank);

  void add(MatrixView<const float> columns);

  /// U * sqrt(S): rows x rank.
  [[nodiscard]] HostMatrix<> factor();
  /// The sum of the squares that the wanted vectors leave unexplained.
  [[nodiscard]] double squared_error() const;

 private:
  Context context_;
  std::int64_t rank_;
  Matrix<> kept_;
  Matrix<> spare_;
  std::vector<double> squares_;  ///< Of the kept singular values.
  double total_ = 0;
};

/// Multiplies column j by squares[j]^power, where `squares` are squared singular values, largest
/// first. A column whose singular value is only rounding error becomes 0.
void scale_by_singular_values(HostMatrix<>& columns, const std::vector<double>& squares,
                              double power);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/solver/small_dense.hpp"

namespace hopvec {

/// The leading left singular vectors of a matrix whose columns are too costly to make twice. It
/// keeps the leading part U * S of the columns so far, with more vectors than are wanted, and
/// truncates again after each block. Deterministic.
class StreamedSvd {
 public:
  /// No block may be wider than `block_width`.
  StreamedSvd(Context& context, std::int64_t rows, std::int64_t rank, std::int64_t block_width);

  /// Takes a block's inner products. The block must stay as it is until finish_adding().
  void start_adding(MatrixView<const float> columns);
  /// Solves the block's eigenproblem on the host, while the device runs whatever has been queued
  /// since, and truncates. It does nothing unless a block has been started.
  void finish_adding();

  /// U * sqrt(S): rows x rank. It is 0 unless the sum of the matrix's squares is above `error`.
  [[nodiscard]] HostMatrix<> factor(double error);
  /// The sum of the squares that the wanted vectors leave unexplained.
  [[nodiscard]] double squared_error() const;

 private:
  Context context_;
  std::int64_t rank_;
  Matrix<> kept_;
  Matrix<> spare_;
  TallProducts tall_;
  MatrixView<const float> started_;
  SmallMatrix gram_;             ///< The lower triangle of the inner products of [kept, started].
  std::vector<double> squares_;  ///< Of the kept singular values.
  double total_ = 0;
};

/// The device's vectors on the host, padded with zeros to `width`. Column j is multiplied by scale
/// * squares[j]^power, where `squares` are squared singular values, largest first. A column whose
/// singular value is only rounding error becomes 0.
HostMatrix<> scaled_factor(Context& context, MatrixView<const float> vectors, std::int64_t width,
                           const std::vector<double>& squares, double power, double scale = 1);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/solver/small_dense.hpp"

namespace hopvec {

/// A symmetric matrix that is known by its products with blocks of columns.
struct SymmetricOperator {
  std::int64_t order = 0;
  double lowest = 0;   ///< No eigenvalue is below it.
  double highest = 0;  ///< None is above it.
  /// out += the matrix * x.
  std::function<void(MatrixView<const float> x, MatrixView<float> out)> add_product;
};

/// The eigenvectors of the largest eigenvalues, by Chebyshev-filtered subspace iteration. A round
/// multiplies a block of vectors by a polynomial of the matrix that is small on the unwanted
/// eigenvalues, then takes the best approximations within the block's span. Deterministic.
class SubspaceIteration {
 public:
  static constexpr int kMostRounds = 40;

  /// The columns of the blocks that the matrix is multiplied by.
  static std::int64_t block_width(std::int64_t order, std::int64_t count);

  /// Finds `count` eigenvectors, from 0 to the matrix's order.
  SubspaceIteration(Context& context, SymmetricOperator matrix, std::int64_t count,
                    std::uint64_t seed);

  /// Runs a round, unless it has converged.
  void improve();
  /// Whether every residual is small beside its eigenvalue and beside the wanted ones' spread.
  [[nodiscard]] bool converged() const { return converged_; }

  /// Largest first, and 0 before the first round.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// order x count.
  [[nodiscard]] MatrixView<const float> vectors() const {
    return vectors_.view().col_block(0, count_);
  }

 private:
  void filter();
  SmallMatrix condition_vectors();
  void extract();
  void check_residuals();

  Context context_;
  SymmetricOperator matrix_;
  std::int64_t count_;
  Matrix<> vectors_;
  Matrix<> products_;  ///< The matrix times the vectors, between rounds.
  Matrix<> spare_;
  TallProducts tall_;
  std::vector<double> values_;
  double top_;  ///< An estimate of the largest eigenvalue, from above.
  int rounds_ = 0;
  bool converged_;
};

}  // namespace hopvec

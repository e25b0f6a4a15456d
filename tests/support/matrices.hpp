#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <span>

#include "hopvec/buffer.hpp"

namespace hopvec::test {

/// Uniform in [-1, 1).
HostMatrix<> random_matrix(std::int64_t rows, std::int64_t cols, std::uint32_t seed);

/// Succeeds if the sizes agree and each |actual - expected| <= tolerance * (1 + |expected|).
::testing::AssertionResult near(std::span<const float> actual, std::span<const float> expected,
                                double tolerance);
::testing::AssertionResult near(const HostMatrix<>& actual, const HostMatrix<>& expected,
                                double tolerance);

/// The sum of the element-wise product, in double.
double inner_product(const HostMatrix<>& a, const HostMatrix<>& b);

/// Central differences of `loss` at `point`, for each element.
HostMatrix<> numeric_gradient(const std::function<double(const HostMatrix<>&)>& loss,
                              HostMatrix<> point, float step = 1e-2F);

enum class Layout {
  Packed,
  Padded,    ///< A longer stride that keeps rows as aligned as packed ones.
  Unaligned  ///< An odd offset and stride.
};

/// A device copy of a matrix in the middle of a larger allocation, whose other elements are guards.
class GuardedMatrix {
 public:
  GuardedMatrix(Context& context, const HostMatrix<>& values, Layout layout = Layout::Packed);

  [[nodiscard]] MatrixView<float> view() const { return view_; }
  /// Fails the test if a guard has changed.
  [[nodiscard]] HostMatrix<> read();

 private:
  Context context_;
  Buffer<float> memory_;
  MatrixView<float> view_;
};

}  // namespace hopvec::test

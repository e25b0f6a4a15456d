#include "tests/support/matrices.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace hopvec::test {
namespace {

// Large enough to spoil any result that it is read into.
constexpr float kGuard = 3e30F;
constexpr std::int64_t kGuardElements = 64;

}  // namespace

HostMatrix<> random_matrix(std::int64_t rows, std::int64_t cols, std::uint32_t seed) {
  std::mt19937 random(seed);
  auto matrix = HostMatrix<>::zeros(rows, cols);
  for (float& value : matrix.values) value = static_cast<float>(random() >> 8) * 0x1p-23F - 1;
  return matrix;
}

::testing::AssertionResult near(std::span<const float> actual, std::span<const float> expected,
                                double tolerance) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
    if (!std::isfinite(error) || error > tolerance * (1 + std::abs(expected[i]))) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult near(const HostMatrix<>& actual, const HostMatrix<>& expected,
                                double tolerance) {
  if (actual.cols != expected.cols) {
    return ::testing::AssertionFailure() << actual.cols << " columns, not " << expected.cols;
  }
  return near(actual.values, expected.values, tolerance) << " (" << actual.cols << " a row)";
}

double inner_product(const HostMatrix<>& a, const HostMatrix<>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    sum += static_cast<double>(a.values[i]) * b.values.at(i);
  }
  return sum;
}

HostMatrix<> numeric_gradient(const std::function<double(const HostMatrix<>&)>& loss,
                              HostMatrix<> point, float step) {
  HostMatrix<> gradient = point;
  for (std::size_t i = 0; i < point.values.size(); ++i) {
    const float centre = point.values[i];
    point.values[i] = centre + step;
    const double above = loss(point);
    point.values[i] = centre - step;
    const double below = loss(point);
    point.values[i] = centre;
    gradient.values[i] = static_cast<float>((above - below) / (2.0 * step));
  }
  return gradient;
}

GuardedMatrix::GuardedMatrix(Context& context, const HostMatrix<>& values, Layout layout)
    : context_(context) {
  std::int64_t offset = kGuardElements;
  std::int64_t stride = values.cols;
  if (layout == Layout::Padded) stride += 16;
  if (layout == Layout::Unaligned) {
    offset += 1;
    stride = (stride + 2) | 1;
  }
  const std::vector<float> guards(offset + values.rows * stride + kGuardElements, kGuard);
  memory_ = Buffer<float>(context, guards);
  view_ = {memory_.data() + offset, values.rows, values.cols, stride, context.device()};
  copy(context, values.view(), view_);
}

HostMatrix<> GuardedMatrix::read() {
  std::vector<float> all = to_host(context_, memory_.view());
  auto values = HostMatrix<>::zeros(view_.rows, view_.cols);
  for (std::int64_t r = 0; r < view_.rows; ++r) {
    float* row = all.data() + (view_.row(r) - memory_.data());
    std::copy_n(row, view_.cols, values.view().row(r));
    std::fill_n(row, view_.cols, kGuard);
  }
  EXPECT_EQ(std::count(all.begin(), all.end(), kGuard), std::ssize(all))
      << "something wrote outside the matrix";
  return values;
}

}  // namespace hopvec::test

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/analysis/layout.hpp"
#include "host/ops/dense.hpp"

namespace hopvec::analysis {
namespace {

constexpr int kPowerIterations = 100;

/// Also scales them to at most 1, so that no product overflows.
void center_columns(HostMatrix<>& vectors) {
  std::vector<double> means(vectors.cols);
  double largest = 1e-30;
  for (std::size_t i = 0; i < vectors.values.size(); ++i) {
    means[i % vectors.cols] += vectors.values[i] / static_cast<double>(vectors.rows);
    largest = std::max<double>(largest, std::abs(vectors.values[i]));
  }
  for (std::size_t i = 0; i < vectors.values.size(); ++i) {
    vectors.values[i] =
        static_cast<float>((vectors.values[i] - means[i % vectors.cols]) / largest / 2);
  }
}

double row_dot(const HostMatrix<>& axes, int a, int b) {
  const float* first = axes.view().row(a);
  return std::inner_product(first, first + axes.cols, axes.view().row(b), 0.0);
}

/// Gram-Schmidt on two rows. One that depends on the other becomes zero.
void orthonormalize(HostMatrix<>& axes) {
  for (const int axis : {0, 1}) {
    const double before = std::sqrt(row_dot(axes, axis, axis));
    const double overlap = axis == 0 ? 0 : row_dot(axes, 0, 1);
    for (std::int64_t col = 0; col < axes.cols; ++col) axes(axis, col) -= overlap * axes(0, col);
    const double length = std::sqrt(row_dot(axes, axis, axis));
    for (std::int64_t col = 0; col < axes.cols; ++col) {
      axes(axis, col) = length > 1e-5 * before ? axes(axis, col) / length : 0;
    }
  }
}

}  // namespace

std::vector<Point> principal_components(Context& context, HostMatrix<> vectors) {
  center_columns(vectors);
  const Matrix<> x(context, vectors.view());
  Matrix<> axes(context, 2, x.cols());
  Matrix<> projected(context, x.rows(), 2);
  fill_uniform(context, axes.view(), 1, {});
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    HostMatrix<> host = to_host(context, axes.view());
    orthonormalize(host);
    copy(context, host.view(), axes.view());
    matmul(context, x.view(), axes.view(), projected.view(), {.transpose_b = true});
    matmul(context, projected.view(), x.view(), axes.view(), {.transpose_a = true});
  }
  const HostMatrix<> host = to_host(context, projected.view());
  std::vector<Point> points(host.rows);
  for (std::int64_t row = 0; row < host.rows; ++row) points[row] = {host(row, 0), host(row, 1)};
  return points;
}

}  // namespace hopvec::analysis

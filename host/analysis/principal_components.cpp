#include <algorithm>
#include <cmath>

#include "host/analysis/layout.hpp"
#include "host/solver/small_dense.hpp"

namespace hopvec::analysis {
namespace {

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

}  // namespace

std::vector<Point> principal_components(Context& context, HostMatrix<> vectors) {
  center_columns(vectors);
  const Matrix<> x(context, vectors.view());
  const std::int64_t axes = std::min<std::int64_t>(x.cols(), 2);
  TallProducts tall(context, x.cols() * x.cols());
  const Eigensystem spread = symmetric_eigensystem(tall.inner_products(x.view(), x.view()));
  Matrix<> projected(context, x.rows(), 2);
  zero(context, projected.view());
  tall.mix_columns(x.view(), spread.vectors.view().row_block(0, axes),
                   projected.view().col_block(0, axes));
  const HostMatrix<> host = to_host(context, projected.view());
  std::vector<Point> points(host.rows);
  for (std::int64_t row = 0; row < host.rows; ++row) points[row] = {host(row, 0), host(row, 1)};
  return points;
}

}  // namespace hopvec::analysis

#include "host/solver/streamed_svd.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/solver/small_dense.hpp"

namespace hopvec {

StreamedSvd::StreamedSvd(Context& context, std::int64_t rows, std::int64_t rank)
    : context_(context),
      rank_(rank),
      kept_(context, rows, std::min(rows, rank + std::max<std::int64_t>(rank / 2, 32))),
      spare_(context, rows, kept_.cols()),
      squares_(kept_.cols()) {
  zero(context_, kept_.view());
}

void StreamedSvd::add(MatrixView<const float> columns) {
  // The inner products of [kept, columns]. The kept ones are orthogonal already.
  const std::int64_t old = kept_.cols();
  auto gram = SmallMatrix::zeros(old + columns.cols, old + columns.cols);
  const SmallMatrix across = inner_products(context_, columns, kept_.view());
  const SmallMatrix within = inner_products(context_, columns, columns);
  for (std::int64_t i = 0; i < old; ++i) gram(i, i) = squares_[i];
  for (std::int64_t i = 0; i < columns.cols; ++i) {
    std::copy_n(across.view().row(i), old, &gram(old + i, 0));
    std::copy_n(within.view().row(i), columns.cols, &gram(old + i, old));
    total_ += within(i, i);
  }
  const Eigensystem system = symmetric_eigensystem(std::move(gram));
  const MatrixView<const double> leading = system.vectors.view().row_block(0, old);
  mix_columns(context_, kept_.view(), leading.col_block(0, old), spare_.view());
  mix_columns(context_, columns, leading.col_block(old, columns.cols), spare_.view(), true);
  std::swap(kept_, spare_);
  std::copy_n(system.values.begin(), old, squares_.begin());
}

HostMatrix<> StreamedSvd::factor() {
  const std::int64_t found = std::min(rank_, kept_.cols());
  auto result = HostMatrix<>::zeros(kept_.rows(), rank_);
  copy(context_, kept_.view().col_block(0, found), result.view().col_block(0, found));
  scale_by_singular_values(result, squares_, -0.25);
  return result;
}

double StreamedSvd::squared_error() const {
  const auto end = squares_.begin() + std::min(rank_, kept_.cols());
  return std::max(total_ - std::accumulate(squares_.begin(), end, 0.0), 0.0);
}

void scale_by_singular_values(HostMatrix<>& columns, const std::vector<double>& squares,
                              double power) {
  constexpr double kRounding = 1e-6;
  std::vector<double> scales(columns.cols);
  for (std::int64_t j = 0; j < std::min(columns.cols, std::ssize(squares)); ++j) {
    if (squares[j] > kRounding * std::abs(squares[0])) scales[j] = std::pow(squares[j], power);
  }
  for (std::int64_t i = 0; i < columns.rows; ++i) {
    for (std::int64_t j = 0; j < columns.cols; ++j) {
      columns(i, j) = static_cast<float>(columns(i, j) * scales[j]);
    }
  }
}

}  // namespace hopvec

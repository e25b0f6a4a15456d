#include "host/solver/streamed_svd.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/runtime/host_threads.hpp"

namespace hopvec {

StreamedSvd::StreamedSvd(Context& context, std::int64_t rows, std::int64_t rank,
                         std::int64_t block_width)
    : context_(context),
      rank_(rank),
      kept_(context, rows, std::min(rows, rank + std::max<std::int64_t>(rank / 2, 32))),
      spare_(context, rows, kept_.cols()),
      tall_(context, std::max(kept_.cols(), block_width) * std::max(kept_.cols(), block_width)),
      squares_(kept_.cols()) {
  zero(context_, kept_.view());
}

void StreamedSvd::start_adding(MatrixView<const float> columns) {
  const std::int64_t old = kept_.cols();
  const SmallMatrix across = tall_.inner_products(columns, kept_.view());
  const SmallMatrix within = tall_.inner_products(columns, columns);
  gram_ = SmallMatrix::zeros(old + columns.cols, old + columns.cols);
  for (std::int64_t i = 0; i < old; ++i) gram_(i, i) = squares_[i];  // They are orthogonal already.
  for (std::int64_t i = 0; i < columns.cols; ++i) {
    std::copy_n(across.view().row(i), old, &gram_(old + i, 0));
    std::copy_n(within.view().row(i), columns.cols, &gram_(old + i, old));
    total_ += within(i, i);
  }
  started_ = columns;
}

void StreamedSvd::finish_adding() {
  const MatrixView<const float> columns = std::exchange(started_, {});
  if (columns.empty()) return;
  const std::int64_t old = kept_.cols();
  const Eigensystem system = symmetric_eigensystem(std::move(gram_));
  const MatrixView<const double> leading = system.vectors.view().row_block(0, old);
  tall_.mix_columns(kept_.view(), leading.col_block(0, old), spare_.view());
  tall_.mix_columns(columns, leading.col_block(old, columns.cols), spare_.view(), true);
  std::swap(kept_, spare_);
  std::copy_n(system.values.begin(), old, squares_.begin());
}

HostMatrix<> StreamedSvd::factor(double error) {
  const std::int64_t found = std::min(rank_, kept_.cols());
  auto result = HostMatrix<>::zeros(kept_.rows(), rank_);
  if (total_ <= error) return result;
  copy(context_, kept_.view().col_block(0, found), result.view().col_block(0, found));
  scale_by_singular_values(context_, result, squares_, -0.25);
  return result;
}

double StreamedSvd::squared_error() const {
  const auto end = squares_.begin() + std::min(rank_, kept_.cols());
  return std::max(total_ - std::accumulate(squares_.begin(), end, 0.0), 0.0);
}

void scale_by_singular_values(const Context& context, HostMatrix<>& columns,
                              const std::vector<double>& squares, double power, double factor) {
  constexpr double kRounding = 1e-6;
  std::vector<double> scales(columns.cols);
  for (std::int64_t j = 0; j < std::min(columns.cols, std::ssize(squares)); ++j) {
    if (squares[j] > kRounding * std::abs(squares[0])) {
      scales[j] = factor * std::pow(squares[j], power);
    }
  }
  for_each_host_row(host_threads(context), columns.rows, [&](std::int64_t i) {
    for (std::int64_t j = 0; j < columns.cols; ++j) {
      columns(i, j) = static_cast<float>(columns(i, j) * scales[j]);
    }
  });
}

}  // namespace hopvec

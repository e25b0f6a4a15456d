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
  const std::int64_t found = total_ > error ? std::min(rank_, kept_.cols()) : 0;
  return scaled_factor(context_, kept_.view().col_block(0, found), rank_, squares_, -0.25);
}

double StreamedSvd::squared_error() const {
  const auto end = squares_.begin() + std::min(rank_, kept_.cols());
  return std::max(total_ - std::accumulate(squares_.begin(), end, 0.0), 0.0);
}

HostMatrix<> scaled_factor(Context& context, MatrixView<const float> vectors, std::int64_t width,
                           const std::vector<double>& squares, double power, double scale) {
  constexpr double kRounding = 1e-6;
  std::vector<double> scales(vectors.cols);
  for (std::int64_t j = 0; j < vectors.cols; ++j) {
    if (squares[j] > kRounding * std::abs(squares[0])) {
      scales[j] = scale * std::pow(squares[j], power);
    }
  }
  auto factor = HostMatrix<>::zeros(vectors.rows, width);
  copy(context, vectors, factor.view().col_block(0, vectors.cols));
  for_each_host_row(host_threads(context), factor.rows, [&](std::int64_t i) {
    for (std::int64_t j = 0; j < vectors.cols; ++j) {
      factor(i, j) = static_cast<float>(factor(i, j) * scales[j]);
    }
  });
  return factor;
}

}  // namespace hopvec

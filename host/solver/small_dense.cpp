// LAPACK is column-major, so our lower triangle is its upper one, and its columns are our rows.
#include "host/solver/small_dense.hpp"

#include <lapack.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "hopvec/ops/dense.hpp"
#include "host/runtime/require.hpp"
#include "kernels/cpu/serial_blas.hpp"

namespace hopvec {
namespace {

/// Its work space must be counted in an int.
constexpr std::int64_t kLargestOrder = 30'000;

template <typename Call>
void on_one_thread(const Call& call) {
  const kernels::SerialBlas serial;
#pragma omp parallel num_threads(1)
  {
    omp_set_num_threads(1);
    call();
  }
}

/// Replaces a lower triangle by the inverse of its Cholesky factor, if it has one.
bool invert_cholesky_factor(SmallMatrix& a) {
  const int n = static_cast<int>(a.rows);
  int status = 0;
  on_one_thread([&] {
    LAPACK_dpotrf("U", &n, a.values.data(), &n, &status);
    if (status == 0) LAPACK_dtrtri("U", "N", &n, a.values.data(), &n, &status);
  });
  return status == 0;
}

}  // namespace

Eigensystem symmetric_eigensystem(SmallMatrix a, SmallMatrix b) {
  require(a.rows <= kLargestOrder, "the solver cannot work on {} vectors; ask for fewer dimensions",
          a.rows);
  for (double& value : a.values) value = -value;  // LAPACK puts the smallest first.
  const int n = static_cast<int>(a.rows);
  const int kind = 1;
  const int work_size = 1 + 70 * n + 2 * n * n;
  const int integers_size = 3 + 5 * n;
  std::vector<double> values(n);
  std::vector<double> work(work_size);
  std::vector<int> integers(integers_size);
  int status = 0;
  on_one_thread([&] {
    if (b.rows == 0) {
      LAPACK_dsyevd("V", "U", &n, a.values.data(), &n, values.data(), work.data(), &work_size,
                    integers.data(), &integers_size, &status);
    } else {
      LAPACK_dsygvd(&kind, "V", "U", &n, a.values.data(), &n, b.values.data(), &n, values.data(),
                    work.data(), &work_size, integers.data(), &integers_size, &status);
    }
  });
  require(status == 0, "the solver's eigenproblem of order {} failed with LAPACK status {}", n,
          status);
  for (double& value : values) value = -value;
  return {std::move(values), std::move(a)};
}

Whitening whitening(const SmallMatrix& gram) {
  const std::int64_t n = gram.rows;
  std::vector<double> scales(n);
  for (std::int64_t i = 0; i < n; ++i) scales[i] = gram(i, i) > 0 ? 1 / std::sqrt(gram(i, i)) : 0;

  // Rounding can leave the matrix indefinite, which a shift of its diagonal undoes.
  Whitening result{SmallMatrix::zeros(n, n)};
  SmallMatrix& factor = result.transform;
  double shift = 1e-7;
  do {
    shift *= 10;
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j < i; ++j) factor(i, j) = gram(i, j) * scales[i] * scales[j];
      factor(i, i) = 1 + shift;
    }
  } while (!invert_cholesky_factor(factor));

  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j <= i; ++j) {
      result.magnification += factor(i, j) * factor(i, j) / static_cast<double>(n);
      factor(i, j) *= scales[j];
    }
  }
  return result;
}

TallProducts::TallProducts(Context& context, std::int64_t most_elements)
    : context_(context), small_(context, most_elements) {}

MatrixView<float> TallProducts::room_for(std::int64_t rows, std::int64_t cols) {
  require(rows * cols <= small_.size(), "the solver has no room for {} x {} products", rows, cols);
  return as_matrix(small_.view().subspan(0, rows * cols), rows, cols);
}

SmallMatrix TallProducts::inner_products(MatrixView<const float> a, MatrixView<const float> b) {
  const MatrixView<float> products = room_for(a.cols, b.cols);
  matmul(context_, a, b, products, {.transpose_a = true});
  const std::vector<float> values = to_host(context_, products).values;
  require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
          "the solver overflowed: the edge weights span too wide a range");
  return {a.cols, b.cols, {values.begin(), values.end()}};
}

void TallProducts::mix_columns(MatrixView<const float> x, MatrixView<const double> weights,
                               MatrixView<float> out, bool accumulate) {
  // Smaller weights change nothing, and their denormal products would slow a CPU down.
  constexpr double kNegligible = 1e-25;
  auto narrowed = HostMatrix<>::zeros(weights.rows, weights.cols);
  for (std::int64_t row = 0; row < weights.rows; ++row) {
    std::transform(weights.row(row), weights.row(row) + weights.cols, narrowed.view().row(row),
                   [](double w) { return std::abs(w) < kNegligible ? 0 : static_cast<float>(w); });
  }
  const MatrixView<float> uploaded = room_for(weights.rows, weights.cols);
  copy(context_, narrowed.view(), uploaded);
  matmul(context_, x, uploaded, out, {.transpose_b = true, .accumulate = accumulate});
}

}  // namespace hopvec

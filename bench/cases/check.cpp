#include "bench/cases/check.hpp"

#include <algorithm>
#include <cmath>

#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/require.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::bench {

Context reference_context() {
  return ContextAccess::wrap(std::make_shared<kernels::ReferenceBackend>(ContextOptions{}));
}

void randomize(Context& context, MatrixView<float> target, float bound) {
  static std::uint64_t seed = 0;
  fill_uniform(context, target, bound, {.seed = ++seed});
}

Matrix<> random_matrix(Context& context, std::int64_t rows, std::int64_t cols, float bound) {
  Matrix<> matrix(context, rows, cols);
  randomize(context, matrix.view(), bound);
  return matrix;
}

void spoil(Context& context, MatrixView<float> output) {
  constexpr std::int64_t kRandomRows = 1024;  // Copying is far cheaper than drawing, on a CPU.
  randomize(context, output.row_block(0, std::min(kRandomRows, output.rows)));
  for (std::int64_t done = kRandomRows; done < output.rows; done *= 2) {
    const std::int64_t rows = std::min(done, output.rows - done);
    copy(context, output.row_block(0, rows), output.row_block(done, rows));
  }
}

void fetch(Context& context, MatrixView<const float> from, std::span<const NodeId> rows,
           MatrixView<float> to) {
  const Buffer<NodeId> wanted(context, rows);
  Matrix<> gathered(context, wanted.size(), from.cols);
  gather_rows(context, from, wanted.view(), gathered.view());
  copy(context, gathered.view(), to);
}

HostMatrix<> fetch(Context& context, MatrixView<const float> from, std::span<const NodeId> rows) {
  auto host = HostMatrix<>::zeros(std::ssize(rows), from.cols);
  fetch(context, from, rows, host.view());
  return host;
}

std::vector<NodeId> spread(std::int64_t count, std::int64_t most) {
  std::vector<NodeId> picks(std::min(count, most));
  const std::int64_t gaps = std::max<std::int64_t>(std::ssize(picks) - 1, 1);
  for (std::int64_t pick = 0; pick < std::ssize(picks); ++pick) {
    picks[pick] = static_cast<NodeId>(pick * (count - 1) / gaps);
  }
  return picks;
}

NodeId Renumbering::operator()(NodeId node) {
  if (numbers_[node] == kNoNode) {
    numbers_[node] = static_cast<NodeId>(nodes_.size());
    nodes_.push_back(node);
  }
  return numbers_[node];
}

RowSample sample_rows(CsrView matrix) {
  constexpr std::int64_t kSmallEntries = 20'000;
  constexpr std::int64_t kSampledRows = 256;
  Renumbering number(matrix.cols);
  NodeId longest = 0;
  for (NodeId row = 0; row < matrix.rows; ++row) {
    if (row_length(matrix, row) > row_length(matrix, longest)) longest = row;
  }
  number(longest);
  const bool small = matrix.entries <= kSmallEntries;
  for (const NodeId row : spread(matrix.rows, small ? matrix.rows : kSampledRows)) number(row);

  RowSample sample{.rows = number.nodes()};
  Csr& part = sample.matrix;
  for (const NodeId row : sample.rows) {
    for (std::int64_t entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      part.indices.push_back(number(matrix.indices[entry]));
      if (matrix.weights != nullptr) part.weights.push_back(matrix.weights[entry]);
    }
    part.offsets.push_back(std::ssize(part.indices));
  }
  sample.columns = number.nodes();
  part.rows = std::ssize(sample.rows);
  part.cols = std::ssize(sample.columns);
  return sample;
}

void require_close(std::string_view what, const HostMatrix<>& actual, const HostMatrix<>& expected,
                   double tolerance) {
  std::vector<double> lengths(expected.rows);
  std::vector<double> errors(expected.rows);
  for (std::int64_t row = 0; row < expected.rows; ++row) {
    for (std::int64_t col = 0; col < expected.cols; ++col) {
      const double value = expected(row, col);
      const double error = actual(row, col) - value;
      lengths[row] += value * value;
      errors[row] += error * error;
    }
  }
  std::vector<double> nonzero = lengths;
  std::erase(nonzero, 0.0);
  require(!nonzero.empty(), "{} cannot be checked: the reference gives only zeros", what);
  const auto median = nonzero.begin() + std::ssize(nonzero) / 2;
  std::ranges::nth_element(nonzero, median);
  for (std::int64_t row = 0; row < expected.rows; ++row) {
    const double error = std::sqrt(errors[row] / std::max(lengths[row], *median));
    require(error <= tolerance, "{} is wrong: a row's relative error is {:.2g}, and {} is allowed",
            what, error, tolerance);
  }
}

}  // namespace hopvec::bench

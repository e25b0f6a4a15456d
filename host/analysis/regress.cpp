#include "host/analysis/regress.hpp"

#include <cmath>
#include <vector>

#include "host/runtime/require.hpp"
#include "host/solver/small_dense.hpp"
#include "host/training/moments.hpp"

namespace hopvec::analysis {

RegressionScore regress_nodes(Context& context, const HostMatrix<>& embeddings,
                              std::span<const double> targets, const Split& split) {
  require(!split.test.empty(), "the split has no test nodes");
  const std::int64_t width = embeddings.cols;
  const std::int64_t count = std::ssize(split.train);
  const Moments trained = moments_of(targets, split.train);
  require(trained.variance > 0, "every training target is {}, so there is nothing to learn",
          trained.mean);
  const double spread = std::sqrt(trained.variance);
  std::vector<double> means(width);
  for (const NodeId node : split.train) {
    for (std::int64_t col = 0; col < width; ++col)
      means[col] += embeddings(node, col) / static_cast<double>(count);
  }
  auto centered = HostMatrix<>::zeros(count, width + 1);  // The targets come last.
  for (std::int64_t row = 0; row < count; ++row) {
    const NodeId node = split.train[row];
    for (std::int64_t col = 0; col < width; ++col) {
      centered(row, col) = static_cast<float>(embeddings(node, col) - means[col]);
    }
    centered(row, width) = static_cast<float>((targets[node] - trained.mean) / spread);
  }
  const Matrix<> placed(context, centered.view());
  const MatrixView<const float> x = placed.view().col_block(0, width);
  TallProducts products(context, width * width);
  const Eigensystem system = symmetric_eigensystem(products.inner_products(x, x));
  const SmallMatrix pulls = products.inner_products(x, placed.view().col_block(width, 1));

  std::vector<double> weights(width);
  for (std::int64_t axis = 0; axis < width; ++axis) {
    double pull = 0;
    for (std::int64_t col = 0; col < width; ++col)
      pull += system.vectors(axis, col) * pulls.values[col];
    const double length = spread * pull / (std::abs(system.values[axis]) + 1);
    for (std::int64_t col = 0; col < width; ++col)
      weights[col] += length * system.vectors(axis, col);
  }
  double squares = 0;
  for (const NodeId node : split.test) {
    double error = trained.mean - targets[node];
    for (std::int64_t col = 0; col < width; ++col)
      error += (embeddings(node, col) - means[col]) * weights[col];
    squares += error * error;
  }
  return regression_score(squares / static_cast<double>(split.test.size()),
                          moments_of(targets, split.test).variance);
}

}  // namespace hopvec::analysis

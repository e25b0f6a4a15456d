// What the tests of the factorization methods share.
#pragma once

#include <cmath>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/graph/csr.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {

inline Method with_dimensions(Method method, int dimensions) {
  std::get<LookupEncoder>(method.encoder).dimensions = dimensions;
  return method;
}

inline Method unnormalized(Method method, int dimensions) {
  std::get<LookupEncoder>(method.encoder).normalize = false;
  return with_dimensions(method, dimensions);
}

inline HostMatrix<> embedded(Context& context, const Method& method, const Graph& graph) {
  Trainer trainer(context, method, {graph});
  EXPECT_TRUE(trainer.fit().converged.value_or(true));
  return trainer.embeddings();
}

/// a * b'.
inline HostMatrix<> row_products(MatrixView<const float> a, MatrixView<const float> b) {
  Context context;
  auto products = HostMatrix<>::zeros(a.rows, b.rows);
  matmul(context, a, b, products.view(), {.transpose_b = true});
  return products;
}

inline HostMatrix<> row_products(const HostMatrix<>& z) {
  return row_products(z.view(), z.view());
}

/// For each column, the sum over an undirected graph's edges of w * (z[u] - z[v])^2.
inline std::vector<float> laplacian_energies(const Graph& graph, const HostMatrix<>& z) {
  const CsrView rows = graph.outgoing();
  std::vector<double> sums(z.cols);
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
      for (std::int64_t j = 0; j < z.cols; ++j) {
        sums[j] += weight_at(rows, e) * std::pow(z(node, j) - z(rows.indices[e], j), 2) / 2;
      }
    }
  }
  return {sums.begin(), sums.end()};
}

}  // namespace hopvec::test

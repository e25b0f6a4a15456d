// One call of skipgram_update, and what it leaves.
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "hopvec/ops/skipgram.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test::skipgram {

struct Problem {
  HostMatrix<NodeId> walks = {};
  HostMatrix<> embeddings = {};
  HostMatrix<> contexts = {};
  std::vector<float> noise = {};  ///< Uniform if empty.
  SkipGramOptions options = {};
  Layout layout = Layout::Packed;
  bool totals = true;
};

struct Result {
  HostMatrix<> embeddings;
  HostMatrix<> contexts;
  double loss = 0;
  double pairs = 0;
};

inline Result run(Context context, const Problem& problem) {
  const Matrix<NodeId> walks(context, problem.walks.view());
  const std::vector<float> uniform(problem.embeddings.rows, 1);
  const NodeDistribution noise(context, problem.noise.empty() ? uniform : problem.noise);
  GuardedMatrix embeddings(context, problem.embeddings, problem.layout);
  GuardedMatrix contexts(context, problem.contexts, problem.layout);
  Buffer<double> totals(context, std::vector<double>{3, 4});
  skipgram_update(context, walks.view(), noise, embeddings.view(), contexts.view(),
                  problem.totals ? totals.view() : Span<double>{}, problem.options);
  const std::vector<double> sums = to_host(context, totals.view());
  return {embeddings.read(), contexts.read(), sums[0] - 3, sums[1] - 4};
}

/// Below 64 nodes, every back end trains one walk at a time in either mode.
struct Shape {
  int nodes = 20;
  int walks = 2;
  int length = 19;
  int width = 8;
  std::uint32_t seed = 1;
};

/// A quarter of the visits are to node 0.
inline Problem random_problem(const Shape& shape, const SkipGramOptions& options = {}) {
  std::mt19937 random(shape.seed);
  const auto table = [&] {
    HostMatrix<> values = random_matrix(shape.nodes, shape.width, random());
    for (float& value : values.values) value /= std::sqrt(static_cast<float>(shape.width));
    return values;
  };
  Problem problem{HostMatrix<NodeId>::zeros(shape.walks, shape.length), table(), table()};
  for (NodeId& node : problem.walks.values) node = random() % 4 == 0 ? 0 : random() % shape.nodes;
  for (int node = 0; node < shape.nodes; ++node) problem.noise.push_back(1 + node % 3);
  problem.options = options;
  return problem;
}

inline void expect_padding_untrained(const Context& context, int negatives) {
  Problem problem =
      random_problem({.nodes = 100, .width = 20}, {.window = 1, .negatives = negatives});
  problem.walks = {
      4, 5, {5, 6, 7, kNoNode, 8, 9, kNoNode, 1, 2, 3, 100, 1, 2, 3, 4, -7, 0, 1, 2, 3}};
  problem.noise.assign(100, 0);
  problem.noise[6] = 1;
  // Row 0 must not even be read.
  problem.embeddings(0, 0) = problem.contexts(0, 0) = INFINITY;
  const Result result = run(context, problem);
  EXPECT_NEAR(result.pairs, 4, 1e-6);
  for (std::size_t i = 0; i < problem.embeddings.values.size(); ++i) {
    const bool trained = i / 20 >= 5 && i / 20 <= 7;
    ASSERT_EQ(result.embeddings.values[i] != problem.embeddings.values[i], trained) << i;
    ASSERT_EQ(result.contexts.values[i] != problem.contexts.values[i], trained) << i;
  }
  EXPECT_TRUE(std::isfinite(result.loss));
}

}  // namespace hopvec::test::skipgram

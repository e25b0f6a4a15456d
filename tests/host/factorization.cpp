// The factorization methods against dense answers, and on awkward graphs.
#include "tests/support/factorization.hpp"

#include <algorithm>
#include <numbers>
#include <random>

#include "host/solver/small_dense.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

/// Connected and weighted, with three communities of unequal density.
Graph random_graph(NodeId nodes, bool directed) {
  std::mt19937 random(nodes);
  EdgeList edges{.nodes = nodes, .directed = directed};
  for (NodeId u = 0; u < nodes; ++u) {
    for (NodeId v = 0; v < nodes; ++v) {
      const unsigned percent = u % 3 == v % 3 ? 20 + 10 * (u % 3) : 2;
      if (v != (u + 1) % nodes && random() % 100 >= percent) continue;
      edges.sources.push_back(u);
      edges.targets.push_back(v);
      edges.weights.push_back(static_cast<float>(1 + random() % 4));
    }
  }
  return Graph(edges);
}

template <typename Adjacent>
Graph graph_where(NodeId nodes, const Adjacent& adjacent) {
  EdgeList edges{nodes};
  for (NodeId u = 0; u < nodes; ++u) {
    for (NodeId v = u + 1; v < nodes; ++v) {
      if (!adjacent(u, v)) continue;
      edges.sources.push_back(u);
      edges.targets.push_back(v);
    }
  }
  return Graph(edges);
}

template <typename Entry>
SmallMatrix square(std::int64_t n, const Entry& entry) {
  auto matrix = SmallMatrix::zeros(n, n);
  for (std::int64_t i = 0; i < n * n; ++i) matrix.values[i] = entry(i / n, i % n);
  return matrix;
}

template <typename Term>
double sum(std::int64_t count, const Term& term) {
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k) total += term(k);
  return total;
}

SmallMatrix product(const SmallMatrix& a, const SmallMatrix& b) {
  const std::int64_t n = a.rows;
  auto result = SmallMatrix::zeros(n, n);
  for (std::int64_t i = 0; i < n * n; ++i) {
    const double* from = b.view().row(i % n);
    double* to = result.view().row(i / n);
    if (const double x = a.values[i]; x != 0) {
      for (std::int64_t j = 0; j < n; ++j) to[j] += x * from[j];
    }
  }
  return result;
}

Eigensystem left_singular(const SmallMatrix& m) {
  return symmetric_eigensystem(product(m, square(m.rows, [&](auto i, auto j) { return m(j, i); })));
}

SmallMatrix adjacency(const Graph& graph) {
  const CsrView rows = graph.outgoing();
  auto a = SmallMatrix::zeros(rows.rows, rows.rows);
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
      a(node, rows.indices[e]) = weight_at(rows, e);
    }
  }
  return a;
}

std::vector<double> row_sums(const SmallMatrix& a) {
  std::vector<double> sums(a.rows);
  for (std::int64_t i = 0; i < a.rows * a.rows; ++i) sums[i / a.rows] += a.values[i];
  return sums;
}

/// The sum of ratio^(k - 1) * a^k for k from `first` to `last`.
SmallMatrix power_sum(const SmallMatrix& a, double ratio, int first, int last) {
  auto total = SmallMatrix::zeros(a.rows, a.rows);
  SmallMatrix power = a;
  for (int k = 1; k <= last; ++k) {
    if (k > 1) power = product(a, power);
    const double weight = k >= first ? std::pow(ratio, k - 1) : 0;
    total = square(a.rows, [&](auto i, auto j) { return total(i, j) + weight * power(i, j); });
  }
  return total;
}

SmallMatrix katz(const Graph& graph, const KatzSimilarity& similarity) {
  const SmallMatrix a = adjacency(graph);
  return power_sum(a, similarity.decay / std::sqrt(left_singular(a).values[0]), 1,
                   similarity.steps);
}

SmallMatrix pmi(const Graph& graph, int first_step, int last_step, double shift) {
  const SmallMatrix a = adjacency(graph);
  const std::int64_t n = a.rows;
  const std::vector<double> degrees = row_sums(a);
  const double volume = sum(n, [&](auto i) { return degrees[i]; });
  const SmallMatrix s = power_sum(square(n, [&](auto i, auto j) { return a(i, j) / degrees[i]; }),
                                  1, first_step, last_step);
  std::vector<double> means(n);
  for (std::int64_t i = 0; i < n * n; ++i) means[i % n] += degrees[i / n] / volume * s.values[i];
  return square(
      n, [&](auto i, auto j) { return std::log(std::max(s(i, j) / means[j] / shift, 1.0)); });
}

HostMatrix<> narrowed(const SmallMatrix& m) {
  return {m.rows, m.cols, {m.values.begin(), m.values.end()}};
}

/// U * S * U' for the leading singular values, which is Z * Z' if Z = U * sqrt(S).
HostMatrix<> factor_products(const SmallMatrix& m, int rank) {
  const Eigensystem u = left_singular(m);
  return narrowed(square(m.rows, [&](auto i, auto j) {
    return sum(rank,
               [&](auto k) { return std::sqrt(u.values[k]) * u.vectors(k, i) * u.vectors(k, j); });
  }));
}

class Factorization : public ::testing::Test {
 protected:
  Context context;
  const std::vector<Method> solved = {eigenmaps(), hope(), grarep(), netmf()};
};

TEST_F(Factorization, EigenmapsFindTheSmallestEigenvaluesUnderTheConstraint) {
  const Graph graph = random_graph(90, false);
  const SmallMatrix a = adjacency(graph);
  const std::vector<double> degrees = row_sums(a);
  const Eigensystem exact = symmetric_eigensystem(
      square(90, [&](auto i, auto j) { return a(i, j) / std::sqrt(degrees[i] * degrees[j]); }));
  const HostMatrix<> z = embedded(context, unnormalized(eigenmaps(), 12), graph);
  const std::vector<float> energies = laplacian_energies(graph, z);
  for (int j = 0; j < 12; ++j) {
    EXPECT_NEAR(energies[j], 1 - exact.values[j + 1], 1e-3);
    for (int k = 0; k <= j; ++k) {
      EXPECT_NEAR(sum(90, [&](auto i) { return degrees[i] * z(i, j) * z(i, k); }), j == k, 1e-4);
    }
  }
}

TEST_F(Factorization, EigenmapsResolveTheNarrowGapsOfALongCycle) {
  const Graph cycle = graph_where(600, [](auto u, auto v) { return v - u == 1 || v - u == 599; });
  const std::vector<float> energies =
      laplacian_energies(cycle, embedded(context, unnormalized(eigenmaps(), 6), cycle));
  for (int j = 0; j < 6; ++j) {
    const int waves = j / 2 + 1;
    EXPECT_NEAR(energies[j] / (1 - std::cos(2 * std::numbers::pi * waves / 600)), 1, 0.02);
  }
}

TEST_F(Factorization, ManyComponentsLeaveMostColumnsToTheLargeOne) {
  // A path of 100 nodes, and 50 pairs.
  const Graph graph =
      graph_where(200, [](auto u, auto v) { return v - u == 1 && (v < 100 || u % 2 == 0); });
  const std::vector<float> energies =
      laplacian_energies(graph, embedded(context, unnormalized(eigenmaps(), 16), graph));
  for (int j = 0; j < 16; ++j) {
    EXPECT_NEAR(energies[j], 1 - std::cos(std::numbers::pi * std::max(j - 1, 0) / 99), 1e-4);
  }
}

TEST_F(Factorization, EigenmapsAddTheTwoDirectionsOfAnEdge) {
  const Graph directed({4, {0, 1, 1, 3}, {1, 0, 2, 2}, {1, 2, 5, 1}, true});
  const Graph added({4, {0, 1, 2}, {1, 2, 3}, {3, 5, 1}});
  EXPECT_TRUE(near(row_products(embedded(context, unnormalized(eigenmaps(), 2), directed)),
                   row_products(embedded(context, unnormalized(eigenmaps(), 2), added)), 1e-5));
}

TEST_F(Factorization, HopeFindsTheLeadingFactorOfTheKatzIndex) {
  const Graph graph = random_graph(90, false);
  EXPECT_TRUE(near(row_products(embedded(context, unnormalized(hope(), 3), graph)),
                   factor_products(katz(graph, {}), 3), 0.02));
}

TEST_F(Factorization, HopeGivesSourcesAndTargetsOfADirectedGraph) {
  const Graph graph = random_graph(12, true);
  const HostMatrix<> z = embedded(context, unnormalized(hope(), 32), graph);
  EXPECT_TRUE(near(row_products(z.view().col_block(0, 16), z.view().col_block(16, 16)),
                   narrowed(katz(graph, {})), 1e-3));
}

TEST_F(Factorization, NetMfFollowsTheDenseMatrixAcrossBlocks) {
  for (const bool directed : {false, true}) {
    const Graph graph = random_graph(150, directed);
    Method method = unnormalized(netmf(), 3);
    method.similarity = PmiSimilarity{.steps = 3};
    EXPECT_TRUE(near(row_products(embedded(context, method, graph)),
                     factor_products(pmi(graph, 1, 3, 1), 3), 2e-3));
  }
}

TEST_F(Factorization, GraRepFactorsEachStep) {
  const Graph graph = random_graph(40, false);
  Method method = unnormalized(grarep(), 7);
  method.similarity = PmiSimilarity{.steps = 2, .separate_steps = true};
  method.negatives = 2;
  const HostMatrix<> z = embedded(context, method, graph);
  for (const int step : {1, 2}) {
    const MatrixView<const float> part = z.view().col_block(3 * (step - 1), 2 + step);
    EXPECT_TRUE(
        near(row_products(part, part), factor_products(pmi(graph, step, step, 2), 2 + step), 1e-3));
  }
}

TEST_F(Factorization, GroupedContextsKeepCommunities) {
  const Dataset data = communities({.nodes = 90});
  Method method = with_dimensions(netmf(), 3);
  method.similarity = PmiSimilarity{.contexts = 40};
  EXPECT_GE(neighbor_agreement(embedded(context, method, data.graph), data.labels), 0.9);
}

TEST_F(Factorization, AwkwardGraphsGetFiniteRowsOfLengthOne) {
  const std::vector<Graph> graphs = {
      Graph(EdgeList{1}),
      Graph(EdgeList{70}),
      Graph({3, {0}, {1}}),
      Graph({3, {0, 1}, {1, 2}, {}, true}),
      Graph({70, {0, 1, 2, 3}, {0, 2, 3, 4}, {1e-30F, 0, 1e30F, 1}}),
      graph_where(200, [](auto u, auto) { return u == 0; }),
      graph_where(70, [](auto, auto) { return true; }),
      graph_where(70, [](auto u, auto v) { return u % 2 != v % 2; })};
  for (const Method& method : solved) {
    for (const Graph& graph : graphs) {
      SCOPED_TRACE(testing::Message()
                   << "method " << &method - solved.data() << ", graph " << &graph - graphs.data());
      const HostMatrix<> z = embedded(context, with_dimensions(method, 9), graph);
      ASSERT_EQ(z.rows, graph.nodes());
      ASSERT_EQ(z.cols, 9);
      for (NodeId node = 0; node < graph.nodes(); ++node) {
        const double length = sum(9, [&](auto j) { return z(node, j) * z(node, j); });
        ASSERT_NEAR(length, 1, 1e-5) << node;
      }
    }
  }
}

TEST_F(Factorization, ASeedGivesTheSameBitsAtAnyThreadCount) {
  const Graph graph = random_graph(300, false);
  Context serial({.threads = 1});
  Context parallel({.threads = 3});
  for (const Method& method : solved) {
    EXPECT_EQ(embedded(serial, method, graph).values, embedded(parallel, method, graph).values);
  }
}

TEST_F(Factorization, LineJoinsItsOrdersAndItsModelKeepsThem) {
  Context serial({.threads = 1});
  const Graph graph = random_graph(30, false);
  Trainer both(serial, with_dimensions(line(), 9), {graph});
  both.fit();
  const HostMatrix<> z = both.embeddings();
  EXPECT_EQ(both.model().embed(serial, graph).values, z.values);

  Method first_order = line();
  first_order.encoder = LookupEncoder{.dimensions = 4, .context_table = false, .normalize = true};
  const HostMatrix<> first = embedded(serial, first_order, graph);
  for (int i = 0; i < 30 * 4; ++i) {
    EXPECT_NEAR(z(i / 4, i % 4) * std::numbers::sqrt2, first.values[i], 1e-5);
  }
}

TEST_F(Factorization, PartsThatDoNotGoTogetherAreRefused) {
  const Graph graph = random_graph(6, false);
  const auto refused = [&](const char* words, Method method, void (*change)(Method&)) {
    change(method);
    return fails_with(words, [&] { Trainer(context, method, {graph}); });
  };
  EXPECT_TRUE(refused("Loss::Squared", hope(), [](Method& m) { m.loss = Loss::Spectral; }));
  EXPECT_TRUE(refused("SquaredDistance", eigenmaps(), [](Method& m) { m.decoder = Decoder::Dot; }));
  EXPECT_TRUE(
      refused("lookup encoder", netmf(), [](Method& m) { m.encoder = AggregationEncoder{}; }));
  EXPECT_TRUE(refused("one epoch", eigenmaps(), [](Method& m) { m.epochs = 2; }));
  EXPECT_TRUE(refused("one negative", netmf(), [](Method& m) { m.negatives = 0; }));
  EXPECT_TRUE(refused("decay", hope(), [](Method& m) { m.similarity = KatzSimilarity{2, 1}; }));
  EXPECT_TRUE(refused("steps", netmf(), [](Method& m) { m.similarity = PmiSimilarity{0}; }));
  EXPECT_TRUE(
      refused("as many dimensions", grarep(), [](Method& m) { m = with_dimensions(m, 3); }));
  EXPECT_TRUE(refused("2 dimensions", line(), [](Method& m) { m = with_dimensions(m, 1); }));
  for (const Method& method : {eigenmaps(), netmf()}) {
    EXPECT_TRUE(fails_with("weighs -1", [&] {
      Trainer(context, method, {Graph({2, {0}, {1}, {-1}})});
    }));
  }
}

}  // namespace
}  // namespace hopvec::test

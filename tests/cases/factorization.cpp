// The factorization methods from graph to embedding, small enough to run under emulation.
#include "tests/support/factorization.hpp"
#include "hopvec/trainer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"

namespace hopvec::test {
namespace {

class Factorizes : public BackendTest {
 protected:
  /// In the default precision, which on CUDA is TF32.
  static void expect_communities(const Method& method) {
    Context context = tested_context();
    const Dataset data = communities({.nodes = 36});
    Trainer trainer(context, method, data);
    EXPECT_TRUE(trainer.fit().converged.value_or(true));
    EXPECT_GE(neighbor_agreement(trainer.embeddings(), data.labels), 0.9);
  }

  /// The solvers' vectors are defined only up to sign, so their inner products are compared.
  void expect_reference(const Method& method) {
    const Graph graph = communities({.nodes = 36}).graph;
    EXPECT_TRUE(near(row_products(embedded(tested, method, graph)),
                     row_products(embedded(reference, method, graph)), 1e-3));
  }
};

Method quick(Method method) {
  method.epochs = 20;
  method.optimizer.learning_rate = 0.05F;
  method.negatives = 1;
  return method;
}

TEST_F(Factorizes, Eigenmaps) {
  expect_communities(with_dimensions(eigenmaps(), 2));
  expect_reference(with_dimensions(eigenmaps(), 2));
}

TEST_F(Factorizes, Hope) {
  Method method = with_dimensions(hope(), 3);
  method.similarity = KatzSimilarity{.steps = 2};
  expect_communities(method);
  expect_reference(method);
}

TEST_F(Factorizes, NetMf) {
  expect_communities(with_dimensions(netmf(), 3));
  expect_reference(with_dimensions(netmf(), 3));
}

TEST_F(Factorizes, GraRep) {
  expect_communities(with_dimensions(grarep(), 12));
  expect_reference(with_dimensions(grarep(), 12));
}

// The second block is two columns wide, and some contexts have two nodes.
TEST_F(Factorizes, GroupedContextsInSeveralBlocks) {
  const Graph graph = communities({.nodes = 140}).graph;
  for (const bool separate_steps : {false, true}) {
    Method method = with_dimensions(netmf(), 4);
    method.similarity = PmiSimilarity{2, separate_steps, 130};
    EXPECT_TRUE(near(row_products(embedded(tested, method, graph)),
                     row_products(embedded(reference, method, graph)), 1e-3));
  }
}

TEST_F(Factorizes, Line) {
  expect_communities(quick(with_dimensions(line(), 8)));
}

TEST_F(Factorizes, ByGradientDescent) {
  expect_communities(quick(with_dimensions(factorization(), 4)));
}

// A star has rank 2, so most of the solver's block lies in one eigenspace.
TEST_F(Factorizes, AStarInTheDefaultPrecision) {
  EdgeList edges{.nodes = 37, .sources = std::vector<NodeId>(36, 0)};
  for (NodeId leaf = 1; leaf <= 36; ++leaf) edges.targets.push_back(leaf);
  const Graph star(edges);
  Context context = tested_context();
  const HostMatrix<> z = embedded(context, unnormalized(eigenmaps(), 3), star);
  EXPECT_TRUE(near(laplacian_energies(star, z), {{1, 1, 1}}, 5e-3));

  Method adjacency = unnormalized(hope(), 4);
  adjacency.similarity = KatzSimilarity{.steps = 1};
  const HostMatrix<> products = row_products(embedded(context, adjacency, star));
  EXPECT_NEAR(products(0, 0), 6, 0.05);
  EXPECT_NEAR(products(1, 2), 1.0 / 6, 0.05);
}

// The normalised Laplacian has the eigenvalues 0, 0 and four times 1.5.
TEST_F(Factorizes, TwoTriangles) {
  const Graph graph({6, {0, 1, 2, 3, 4, 5}, {1, 2, 0, 4, 5, 3}});
  const HostMatrix<> z = embedded(tested, unnormalized(eigenmaps(), 7), graph);
  EXPECT_TRUE(near(laplacian_energies(graph, z), {{0, 1.5F, 1.5F, 1.5F, 1.5F, 0, 0}}, 1e-5));
  // The constant vector is left out, the first column tells the triangles apart, and the columns
  // that six nodes cannot fill are 0.
  EXPECT_NEAR(std::abs(z(0, 0)), 1 / std::sqrt(12.0), 1e-6);
  for (NodeId node = 0; node < 6; ++node) {
    EXPECT_NEAR(z(node, 0), node < 3 ? z(0, 0) : -z(0, 0), 1e-6);
    EXPECT_EQ(z(node, 5), 0);
    EXPECT_EQ(z(node, 6), 0);
  }
}

}  // namespace
}  // namespace hopvec::test

// Every method on weights of any unit, many components, dead ends and graphs of no structure.
#include <algorithm>
#include <random>

#include "host/graph/components.hpp"
#include "host/graph/weight_unit.hpp"
#include "host/training/batches/enough_walks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/factorization.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/methods.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

void join(EdgeList& edges, NodeId from, NodeId to) {
  edges.sources.push_back(from);
  edges.targets.push_back(to);
  edges.nodes = std::max({edges.nodes, from + 1, to + 1});
}

/// The edges of `graph` with the weights 1 to 4, times `factor`.
Graph weighed(const Graph& graph, double factor) {
  const CsrView rows = graph.outgoing();
  EdgeList edges{.nodes = graph.nodes(), .directed = graph.directed()};
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
      join(edges, node, rows.indices[e]);
      edges.weights.push_back(static_cast<float>(factor * (1 + (node + rows.indices[e]) % 4)));
    }
  }
  return Graph(edges);
}

Method small(Method method) {
  narrow(method.encoder);
  method.epochs = std::min(method.epochs, 3);
  if (auto* walks = std::get_if<WalkSimilarity>(&method.similarity)) {
    *walks = {10, 2, 2, walks->bias};
  }
  return method;
}

Method sampled(Method method) {
  method.sampling = {{2, 2}, 16};
  return method;
}

std::vector<Method> methods_of_edges() {
  return {deepwalk(), node2vec({0.5, 2}), eigenmaps(), factorization(), line(),
          hope(),     grarep(),           netmf(),     sdne(),          dngr(),
          roles(),    graphwave()};
}

class UntidyGraphs : public ::testing::Test {
 protected:
  Trainer trained(const Method& method, const Dataset& data) {
    Trainer trainer(context, method, data);
    trainer.fit();
    return trainer;
  }

  /// Of the nodes outside the largest component, the share whose nearest neighbour is in their own.
  double together(const Method& method, const Graph& graph) {
    const Components components(graph);
    HostMatrix<> z = trained(method, {graph}).embeddings();
    Buffer<float> lengths(context, z.rows);
    activate(context, {.normalize = true}, z.view(), {}, lengths.view());
    HostMatrix<> cosines = row_products(z);
    double outside = 0;
    double agreeing = 0;
    for (NodeId node = 0; node < graph.nodes(); ++node) {
      if (components.of_node[node] == components.largest) continue;
      cosines(node, node) = -1;
      const float* row = cosines.view().row(node);
      const auto nearest = std::max_element(row, row + cosines.cols) - row;
      agreeing += components.of_node[nearest] == components.of_node[node] ? 1 : 0;
      ++outside;
    }
    return agreeing / outside;
  }

  Context context{{.threads = 1, .deterministic = true}};
};

TEST_F(UntidyGraphs, TheUnitOfTheWeightsChangesNoResult) {
  std::vector<Method> methods = methods_of_edges();
  methods.insert(methods.end(),
                 {unsupervised_sage(), sampled(unsupervised_sage()), sage(), sage(Aggregator::Max),
                  gcn(), sampled(gcn()), gat(), sampled(gat()), gnn(), gin()});
  for (const Method& preset : methods) {
    SCOPED_TRACE(&preset - methods.data());
    const Method method = small(preset);
    const bool pooled = std::holds_alternative<SubgraphLabelSimilarity>(method.similarity);
    Dataset data = pooled ? stars_and_paths(16) : communities();
    data.graph = weighed(data.graph, 1);
    const HostMatrix<> expected = trained(method, data).embeddings();
    // Rounding breaks ties in an alias table, which draws other walks from the same distribution.
    const double heavy = std::holds_alternative<WalkSimilarity>(method.similarity) ? 0x1p100 : 1e30;
    for (const double factor : {1 / heavy, heavy}) {
      data.graph = weighed(data.graph, factor);
      Trainer trainer = trained(method, data);
      // A solver's vectors are defined only up to sign.
      EXPECT_TRUE(near(row_products(trainer.embeddings()), row_products(expected), 2e-3));
      const Graph other = weighed(data.graph, 7);
      EXPECT_TRUE(
          near(trainer.model().embed(context, other, data.features), trainer.embeddings(), 1e-4));
    }
  }
}

TEST_F(UntidyGraphs, ASavedModelPredictsAlikeInAnyUnitUnlessItIsOlderThanTheRule) {
  const ScratchFolder folder;
  Dataset data = communities();
  data.graph = weighed(data.graph, 1e-30);
  Method method = gcn();
  method.epochs = 30;
  trained(method, data).model().save(folder / "m");
  const auto predicted = [&](double factor) {
    return Model::load(folder / "m").predict(context, weighed(data.graph, factor), data.features);
  };
  EXPECT_EQ(predicted(1e-30).indices, predicted(1e30).indices);

  const Model old = Model::load(HOPVEC_FIXTURES "/model-v1-sage.safetensors");
  const HostMatrix<> features{2, 2, {1, 0, 0.5F, -1}};
  EXPECT_FALSE(near(old.embed(context, Graph({2, {0}, {1}, {5}}), features),
                    old.embed(context, Graph({2, {0}, {1}}), features), 1e-2));
}

TEST_F(UntidyGraphs, FactorsThatKeepTheirLengthsAreInTheUnitOfTheWeights) {
  const Graph graph = communities().graph;
  const Method method = small(unnormalized(factorization(), 16));
  const HostMatrix<> expected = trained(method, {weighed(graph, 1)}).embeddings();
  const Dataset light{weighed(graph, 0x1p-100)};
  HostMatrix<> actual = trained(method, light).finish();
  EXPECT_TRUE(
      near(Trainer(context, method, {weighed(graph, 9)}, {.start = {expected.view()}}).embeddings(),
           expected, 1e-6));
  for (float& value : actual.values) value *= 0x1p50F;
  EXPECT_TRUE(near(actual, expected, 1e-5));
}

TEST_F(UntidyGraphs, TheUnitIgnoresZerosAndOutliersAndNoWeightBecomesZero) {
  EdgeList path;
  for (NodeId node = 0; node < 200; ++node) join(path, node, node + 1);
  path.weights.assign(200, 1e10F);
  path.weights[0] = 0;
  path.weights[1] = 1e30F;
  EXPECT_EQ(weight_unit(Graph(path)), 1e10F);
  path.weights[0] = 1e-40F;
  EXPECT_GT(in_unit(Graph(path), 1e10).outgoing().weights[0], 0);
}

TEST_F(UntidyGraphs, WeightsThatAreAllZeroAreRefused) {
  Dataset data = communities();
  const Model model = trained(small(gcn()), data).model();
  data.graph = weighed(data.graph, 0);
  for (const Method& method : {deepwalk(), hope(), line(), dngr(), gcn()}) {
    EXPECT_TRUE(fails_with("weighs 0", [&] { Trainer(context, method, data); }));
  }
  EXPECT_TRUE(fails_with("weighs 0",
                         [&] { std::ignore = model.embed(context, data.graph, data.features); }));
}

TEST_F(UntidyGraphs, NearestNeighboursStayInTheirComponent) {
  EdgeList triangles;
  for (NodeId node = 0; node < 300; ++node) join(triangles, node, node / 3 * 3 + (node + 1) % 3);
  // A dense component, which takes all of hope's vectors, and paths of two to five nodes.
  EdgeList mixed;
  std::mt19937 random(1);
  for (int edge = 0; edge < 2000; ++edge) {
    join(mixed, static_cast<NodeId>(random() % 120), static_cast<NodeId>(random() % 120));
  }
  for (int path = 0; path < 40; ++path) {
    const NodeId first = mixed.nodes;
    for (int edge = 0; edge <= path % 4; ++edge) join(mixed, first + edge, first + edge + 1);
  }
  EdgeList few_pairs;
  for (NodeId node = 0; node < 20; node += 2) join(few_pairs, node, node + 1);
  EdgeList directed = mixed;
  directed.directed = true;
  for (const EdgeList& edges : {triangles, mixed, few_pairs, directed}) {
    for (const Method& method : {eigenmaps(), hope(), grarep(), netmf()}) {
      EXPECT_GE(together(with_dimensions(method, 32), Graph(edges)), 0.99)
          << edges.nodes << " nodes, similarity " << method.similarity.index();
    }
  }
  EXPECT_GE(together(sdne(), Graph(mixed)), 0.99);
}

TEST_F(UntidyGraphs, AComponentThatGetsNoVectorKeepsItsCommunities) {
  const Dataset light = communities();
  const CsrView rows = light.graph.outgoing();
  EdgeList edges;
  for (NodeId node = 0; node < 60; ++node) {
    for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
      for (const NodeId first : {0, 60}) {
        join(edges, first + node, first + rows.indices[e]);
        edges.weights.push_back(first == 0 ? 1 : 1000);
      }
    }
  }
  HostMatrix<> z = embedded(context, with_dimensions(hope(), 16), Graph(edges));
  z.rows = 60;
  z.values.resize(z.rows * z.cols);
  EXPECT_GE(neighbor_agreement(z, light.labels), 0.9);
}

TEST_F(UntidyGraphs, HopeGivesASinkNoSourceHalf) {
  EdgeList edges{.directed = true};
  std::mt19937 random(1);
  for (NodeId edge = 0; edge < 400; ++edge)
    join(edges, edge % 50, 50 + static_cast<NodeId>(random() % 50));
  const HostMatrix<> z = embedded(context, with_dimensions(hope(), 8), Graph(edges));
  for (NodeId sink = 50; sink < 100; ++sink) EXPECT_EQ(z(sink, 0), 0);
}

TEST_F(UntidyGraphs, GraphsOfNoStructureGetNoRowOfZeros) {
  EdgeList star;
  EdgeList path;
  EdgeList complete;
  for (NodeId node = 1; node < 200; ++node) {
    if (node < 20) join(star, 0, node);
    if (node < 20) join(path, node - 1, node);
    for (NodeId other = 0; other < node; ++other) join(complete, other, node);
  }
  for (const EdgeList& edges :
       {star, path, complete, EdgeList{2, {0}, {1}}, EdgeList{1, {0}, {0}}}) {
    for (const Method& method : methods_of_edges()) {
      const HostMatrix<> squares = row_products(trained(small(method), {Graph(edges)}).finish());
      for (NodeId node = 0; node < edges.nodes; ++node) {
        ASSERT_GT(squares(node, node), 0)
            << edges.nodes << " nodes, similarity " << method.similarity.index();
      }
    }
  }
  const Method factors = unnormalized(netmf(), 4);
  EXPECT_TRUE(fails_with("every vector is 0",
                         [&] { std::ignore = trained(factors, {Graph(star)}).finish(); }));
  EXPECT_TRUE(fails_with("every vector is 0",
                         [&] { std::ignore = trained(factors, {Graph(star)}).model(); }));
}

TEST_F(UntidyGraphs, WalksMakeUpForThePairsThatDeadEndsCost) {
  const WalkSimilarity walks{4, 100, 1};
  EXPECT_EQ(enough_walks(Graph({5, {0, 1}, {1, 2}}), walks), 100);
  EXPECT_EQ(enough_walks(Graph({5, {0, 1, 2}, {1, 2, 0}, {}, true}), walks), 100);
  // Four whole walks have 24 pairs, and those on this path have 6 + 4 + 2.
  EXPECT_EQ(enough_walks(Graph({9, {0, 1, 2}, {1, 2, 3}, {}, true}), walks), 200);
  EXPECT_EQ(
      enough_walks(Graph({4, {0, 1, 2, 3, 0}, {1, 2, 3, 0, 3}, {2, 1, 5, 0, 0}, true}), walks),
      200);
  EXPECT_EQ(enough_walks(Graph({2, {0}, {1}, {}, true}), walks), 400);
}

TEST_F(UntidyGraphs, WalksThatEndAtSinksFindTheirGroups) {
  constexpr NodeId kGroup = 40;
  EdgeList edges{.directed = true};
  std::vector<std::vector<NodeId>> labels;
  std::mt19937 random(1);
  for (NodeId node = 0; node < 3 * kGroup; ++node) {
    labels.push_back({node / kGroup});
    for (int edge = 0; edge < 4 && node % kGroup < 30; ++edge) {
      join(edges, node, node / kGroup * kGroup + 30 + static_cast<NodeId>(random() % 10));
    }
  }
  const HostMatrix<> z = trained(deepwalk(), {Graph(edges)}).embeddings();
  EXPECT_GE(neighbor_agreement(z, csr_of(3, labels)), 0.98);
}

}  // namespace
}  // namespace hopvec::test

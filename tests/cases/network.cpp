#include <cmath>

#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/fixed_point.hpp"
#include "host/model/neighborhood_rows.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr Pass kTraining{true, 3, {5}};

/// A network whose loss is the inner product of its outputs with fixed weights.
class Probe {
 public:
  Probe(Context& context, const Architecture& architecture, const Dataset& data)
      : context_(context),
        parameters_(context, tensor_specs(architecture), 1),
        network_(make_network(
            {context, architecture, parameters_, data.graph, data.features, &data.subgraphs})),
        weights_(random_matrix(network_->outputs().rows, network_->outputs().cols, 2)),
        point_(random_matrix(1, parameters_.values().cols, 3)) {}

  double loss(const HostMatrix<>& point) {
    copy(context_, point.view(), parameters_.values());
    network_->forward(kTraining);
    return inner_product(to_host(context_, network_->outputs()), weights_);
  }

  HostMatrix<> gradient() {
    loss(point_);
    copy(context_, weights_.view(), network_->output_gradient());
    network_->backward(kTraining);
    return to_host(context_, parameters_.gradients());
  }

  HostMatrix<> finite_differences() {
    return numeric_gradient([&](const HostMatrix<>& at) { return loss(at); }, point_, 2e-4F);
  }

 private:
  Context context_;
  Parameters parameters_;
  std::unique_ptr<Network> network_;
  HostMatrix<> weights_;
  HostMatrix<> point_;
};

void expect_right_gradients(Context& tested, const Architecture& architecture,
                            const Dataset& data) {
  Context reference = reference_context();
  Probe oracle(reference, architecture, data);
  const HostMatrix<> gradient = Probe(tested, architecture, data).gradient();
  EXPECT_TRUE(near(gradient, oracle.gradient(), 1e-4));
  EXPECT_TRUE(near(gradient, oracle.finite_differences(), 3e-2));
}

class Networks : public BackendTest, public ::testing::WithParamInterface<Aggregator> {};
using Encoders = BackendTest;

TEST_P(Networks, GradientsMatchFiniteDifferencesThroughDropout) {
  for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
    for (const bool sparse : {false, true}) {
      const Dataset data = communities({.nodes = 30, .sparse_features = sparse});
      Architecture architecture = architecture_for(
          AggregationEncoder{{4}, GetParam(), combine, Activation::Tanh, sparse, 0.25F}, data);
      architecture.classes = 3;
      SCOPED_TRACE(std::to_string(static_cast<int>(combine)) + (sparse ? " sparse" : " dense"));
      expect_right_gradients(tested, architecture, data);
    }
  }
}

TEST_P(Networks, SparseFeaturesGiveWhatTheDensePathGives) {
  const Dataset data = communities({.nodes = 30, .sparse_features = true});
  // One dense row more takes the features past the density at which the sparse path is taken.
  HostMatrix<> denser = dense_features(data.features);
  const Graph larger = [&] {
    EdgeList edges{.nodes = 31};
    const CsrView rows = data.graph.outgoing();
    for (NodeId node = 0; node < rows.rows; ++node) {
      edges.sources.resize(rows.offsets[node + 1], node);
    }
    edges.targets.assign(rows.indices, rows.indices + rows.entries);
    return Graph(edges);
  }();
  denser.values.resize(++denser.rows * denser.cols, 1);
  ASSERT_TRUE(are_sparse(data.features));
  ASSERT_FALSE(are_sparse(denser));

  const Architecture architecture =
      architecture_for(AggregationEncoder{{5, 4}, GetParam(), Combine::Concat}, data);
  Parameters parameters(tested, tensor_specs(architecture), 1);
  const auto embed = [&](const Graph& graph, const Features& features) {
    HostMatrix<> rows = make_network({tested, architecture, parameters, graph, features})->embed();
    rows.values.resize(30 * rows.cols);
    return rows.values;
  };
  EXPECT_TRUE(near(embed(data.graph, data.features), embed(larger, denser), 1e-5));
}

INSTANTIATE_TEST_SUITE_P(, Networks,
                         ::testing::Values(Aggregator::Mean, Aggregator::Sum, Aggregator::Max,
                                           Aggregator::MaxPool, Aggregator::Gcn,
                                           Aggregator::Attention),
                         [](const auto& choice) { return std::to_string(choice.index); });

TEST_F(Encoders, ReadoutGradientsMatchFiniteDifferences) {
  Dataset data = communities({.nodes = 12});
  data.subgraphs = csr_of(12, {{0, 3, 5, 7}, {}, {7, 1, 2, 11, 4}});
  for (const Reduce readout : {Reduce::Sum, Reduce::Mean, Reduce::Max}) {
    Architecture architecture = architecture_for(
        AggregationEncoder{
            {3}, Aggregator::Mean, Combine::Sum, Activation::Tanh, true, 0.25F, true, 1},
        data);
    architecture.classes = 2;
    architecture.readout = readout;
    expect_right_gradients(tested, architecture, data);
  }
}

TEST_F(Encoders, NeighborhoodGradientsMatchFiniteDifferences) {
  const Dataset data = communities({.nodes = 12});
  for (const float surfing : {0.0F, 0.5F}) {
    expect_right_gradients(
        tested, architecture_for(NeighborhoodEncoder{{3, 2}, surfing, 0.25F}, data), data);
  }
}

TEST_F(Encoders, SurfedRowsAreTheSameAtAnyThreadCount) {
  const Dataset data = communities({.nodes = 150});
  const Architecture architecture = architecture_for(NeighborhoodEncoder{.surfing = 0.7F}, data);
  const Csr serial = neighborhood_rows(Context({.threads = 1}), architecture, data.graph);
  const Csr parallel = neighborhood_rows(Context({.threads = 3}), architecture, data.graph);
  EXPECT_EQ(parallel.offsets, serial.offsets);
  EXPECT_EQ(parallel.indices, serial.indices);
  EXPECT_EQ(parallel.weights, serial.weights);
}

TEST_F(Encoders, ImplicitGradientsMatchFiniteDifferences) {
  Dataset data{Graph({5, {0, 1, 2, 3, 0, 0}, {1, 2, 0, 0, 0, 2}, {1, 2, 3, -1, 1, 5}, true}),
               random_matrix(5, 2, 1)};
  Architecture architecture = architecture_for(FixedPointEncoder{3, 0.7F, 1e-6F, 0.25F}, data);
  architecture.classes = 2;
  expect_right_gradients(tested, architecture, data);
}

struct Solution {
  HostMatrix<> states;
  std::size_t solver_bytes;
};

/// W turns the two columns by a right angle.
Solution fixed_point_of(Context& context, const Graph& graph, const HostMatrix<>& own,
                        const HostMatrix<>& sent, float tolerance) {
  const Matrix<> own_terms(context, own.view());
  const std::size_t before = context.memory().bytes;
  FixedPoint solver(context, graph, {2, 0.9F, tolerance}, own_terms.view());
  copy(context, HostMatrix<>{2, 2, {0, 1, -1, 0}}.view(), solver.mixing.view());
  copy(context, sent.view(), solver.sent.view());
  solver.solve();
  return {to_host(context, solver.states.view()), context.memory().bytes - before};
}

TEST_F(Encoders, TheFixedPointSolvesItsEquationAndHubsDoNotBreakIt) {
  constexpr NodeId kNodes = 40;
  EdgeList star{kNodes};
  for (NodeId leaf = 1; leaf < kNodes; ++leaf) {
    star.sources.push_back(0);
    star.targets.push_back(leaf);
    star.weights.push_back(1000);
  }
  const HostMatrix<> own = random_matrix(kNodes, 2, 1);
  const HostMatrix<> sent = random_matrix(kNodes, 2, 2);
  const auto solve = [&](float tolerance) {
    return fixed_point_of(tested, Graph(star), own, sent, tolerance);
  };
  const HostMatrix<> h = solve(1e-5F).states;
  HostMatrix<> expected = own;
  const auto send = [&](NodeId from, NodeId to, float share) {
    expected(to, 0) += share * std::tanh(sent(from, 0) - h(from, 1));
    expected(to, 1) += share * std::tanh(sent(from, 1) + h(from, 0));
  };
  for (NodeId leaf = 1; leaf < kNodes; ++leaf) {
    send(0, leaf, 0.9F);
    send(leaf, 0, 0.9F / (kNodes - 1));
  }
  EXPECT_TRUE(near(h, expected, 1e-5));
  EXPECT_EQ(solve(0.5F).solver_bytes, solve(1e-5F).solver_bytes);
}

}  // namespace
}  // namespace hopvec::test

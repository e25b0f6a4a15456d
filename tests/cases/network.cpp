#include "host/model/network.hpp"

#include "host/model/features.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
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
        network_(make_network(context, architecture, data.graph, data.features, parameters_)),
        weights_(random_matrix(network_->outputs().rows, network_->outputs().cols, 2)),
        point_(random_matrix(1, parameters_.values().cols, 3)) {}

  double loss(const HostMatrix<>& point) {
    copy(context_, point.view(), parameters_.values());
    network_->forward(kTraining);
    return inner_product(to_host(context_, network_->outputs()), weights_);
  }

  HostMatrix<> gradient() {
    loss(point_);
    network_->backward(kTraining, Matrix<>(context_, weights_.view()).view());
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

class Networks : public BackendTest, public ::testing::WithParamInterface<Aggregator> {};

TEST_P(Networks, GradientsMatchFiniteDifferencesThroughDropout) {
  for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
    for (const bool sparse : {false, true}) {
      const Dataset data = communities({.nodes = 30, .sparse_features = sparse});
      Architecture architecture = architecture_for(
          AggregationEncoder{{4}, GetParam(), combine, Activation::Tanh, sparse, 0.25F}, data);
      architecture.classes = 3;
      SCOPED_TRACE(std::to_string(static_cast<int>(combine)) + (sparse ? " sparse" : " dense"));
      Probe oracle(reference, architecture, data);
      const HostMatrix<> gradient = Probe(tested, architecture, data).gradient();
      EXPECT_TRUE(near(gradient, oracle.gradient(), 1e-4));
      EXPECT_TRUE(near(gradient, oracle.finite_differences(), 3e-2));
    }
  }
}

TEST_P(Networks, SparseFeaturesGiveWhatTheDensePathGives) {
  const Dataset data = communities({.nodes = 30, .sparse_features = true});
  // One dense row more takes the features past the density at which the sparse path is taken.
  HostMatrix<> denser = dense_features(data.features, false);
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
  ASSERT_TRUE(summarize(data.features, 30).sparse);
  ASSERT_FALSE(summarize(denser, 31).sparse);

  const Architecture architecture =
      architecture_for(AggregationEncoder{{5, 4}, GetParam(), Combine::Concat}, data);
  Parameters parameters(tested, tensor_specs(architecture), 1);
  const auto embed = [&](const Graph& graph, const Features& features) {
    const auto network = make_network(tested, architecture, graph, features, parameters);
    network->forward({});
    return to_host(tested, network->embeddings().row_block(0, 30));
  };
  EXPECT_TRUE(near(embed(data.graph, data.features), embed(larger, denser), 1e-5));
}

INSTANTIATE_TEST_SUITE_P(, Networks,
                         ::testing::Values(Aggregator::Mean, Aggregator::Sum, Aggregator::Max,
                                           Aggregator::MaxPool, Aggregator::Gcn),
                         [](const auto& choice) { return std::to_string(choice.index); });

}  // namespace
}  // namespace hopvec::test

// Graphs and features that are given on the device, and results that stay there.
#include <cmath>
#include <random>

#include "hopvec/hopvec.hpp"
#include "host/sparse/device_graph.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/placed_dataset.hpp"

namespace hopvec::test {
namespace {

using DeviceData = BackendTest;

auto arrays_of(CsrView rows) {
  return std::pair(std::vector(rows.offsets, rows.offsets + rows.rows + 1),
                   std::vector(rows.indices, rows.indices + rows.entries));
}

Method quick(Method method) {
  method.epochs = 3;
  if (auto* stack = std::get_if<AggregationEncoder>(&method.encoder))
    std::ranges::fill(stack->widths, 8);
  if (auto* network = std::get_if<FixedPointEncoder>(&method.encoder)) network->dimensions = 4;
  return method;
}

TEST_F(DeviceData, EdgesGiveTheGraphThatTheHostMakes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    EdgeList edges{.nodes = static_cast<NodeId>(1 + random() % 300), .directed = trial % 2 == 0};
    for (int count = trial < 2 ? 1 : random() % 700 + 1; count > 0; --count) {
      edges.sources.push_back(random() % 3 == 0 ? 0 : random() % edges.nodes);
      edges.targets.push_back(random() % edges.nodes);
    }
    const Buffer<NodeId> sources(tested, edges.sources);
    const Buffer<std::int64_t> targets(
        tested, std::vector<std::int64_t>(edges.targets.begin(), edges.targets.end()));
    const Graph made =
        sorted_on_device(tested, {edges.nodes, sources.view(), targets.view(), {}, edges.directed});
    const Graph expected(edges);
    EXPECT_EQ(std::pair(made.edges(), made.self_loops()),
              std::pair(expected.edges(), expected.self_loops()));
    EXPECT_EQ(arrays_of(made.outgoing()), arrays_of(expected.outgoing()));
    EXPECT_EQ(arrays_of(made.incoming()), arrays_of(expected.incoming()));
  }
}

TEST_F(DeviceData, BadEdgesAreNamedAndWeightsKept) {
  const Buffer<std::int64_t> sound(tested, std::vector<std::int64_t>{0, 1, 2});
  const Buffer<std::int64_t> bad(tested, std::vector<std::int64_t>{1, (1LL << 32) + 1, -1});
  const Buffer<float> weights(tested, std::vector<float>{1, 2, 3});
  EXPECT_TRUE(fails_with("edge 1 names node 4294967297", [&] {
    Graph(tested, {3, sound.view(), bad.view()});
  }));
  EXPECT_TRUE(fails_with("3 sources but 2 targets", [&] {
    Graph(tested, {3, sound.view(), bad.view().subspan(0, 2)});
  }));
  EXPECT_EQ(Graph(tested, {3, sound.view(), sound.view(), weights.view()}).outgoing().weights[2],
            3);
}

// Longer than a sample, so that both must pick the same rows.
TEST_F(DeviceData, FeaturesGetTheScalesThatTheHostGives) {
  constexpr int kRows = 17000;
  HostMatrix<> x = random_matrix(kRows, 8, 1);
  for (int row = 0; row < kRows; ++row) {
    x(row, 1) = 7;
    x(row, 2) = row == kRows - 1 ? 1 : 0;
    x(row, 3) = row % 50 == 0 ? 2 : 5;
    if (row % 3 != 0) x(row, 4) = 4;
    if (row % 97 == 0) x(row, 5) = NAN;
    x(row, 6) = NAN;
    x(row, 7) = std::exp(9 * x(row, 7));
  }
  GuardedMatrix placed(tested, x, Layout::Unaligned);
  const Features view = FeatureView{tested, placed.view()};
  const FeatureScaling expected = fit_scaling(x);
  const FeatureScaling found = fit_scaling(view);
  for (int col = 0; col < x.cols; ++col) {
    const auto fields = [col](const FeatureScaling& of) {
      return std::tuple(of.columns[col].origin, of.columns[col].factor, of.columns[col].centered);
    };
    EXPECT_EQ(fields(found), fields(expected)) << col;
  }
  auto on_host = HostMatrix<>::zeros(100, x.cols);
  Matrix<> on_device(tested, 100, x.cols);
  fill_features(x, expected, 900, on_host.view());
  fill_features(view, found, 900, on_device.view());
  EXPECT_TRUE(near(to_host(tested, on_device.view()), on_host, 1e-6));
  EXPECT_TRUE(fails_with("feature 6 of node 900 is missing",
                         [&] { fill_features(view, {}, 900, on_host.view()); }));
  const Matrix<> infinite(tested, HostMatrix<>{2, 2, {1, 2, -INFINITY, INFINITY}}.view());
  EXPECT_TRUE(fails_with("feature 0 of node 1 is -inf", [&] {
    checked_width(FeatureView{tested, infinite.view()}, 2);
  }));
}

TEST_F(DeviceData, TrainAsTheSameDataOnTheHostDoes) {
  Method sampled = sage();
  sampled.sampling = {{3, 3}, 8};
  for (const bool sparse : {false, true}) {
    const Dataset host = communities({.nodes = 30, .sparse_features = sparse});
    const PlacedDataset placed(tested, host);
    for (const Method& method : {quick(gcn()), quick(sparse ? gnn() : gat()), quick(sampled)}) {
      Trainer expected(tested, method, host);
      Trainer trainer(tested, method, placed.data);
      EXPECT_NEAR(trainer.fit().loss, expected.fit().loss, 1e-5);
      Matrix<> vectors(tested, 30, trainer.model().dimensions());
      std::move(trainer).finish_into(vectors.view());
      EXPECT_TRUE(near(to_host(tested, vectors.view()), expected.embeddings(), 1e-5));
    }
  }
}

TEST_F(DeviceData, GoThroughTheHostUnderATightLimit) {
  constexpr NodeId kNodes = 1500;
  const Dataset host = communities({.nodes = kNodes});
  Trainer trainer(reference, quick(sage()), host);
  trainer.fit();
  const Model model = trainer.model();
  const PlacedDataset placed(tested, host);
  Context tight = tested_context({.precision = Precision::StrictFp32, .memory_limit = 16 << 10});
  const Buffer<NodeId> ends(tested, std::vector<NodeId>(kNodes));
  EXPECT_EQ(Graph(tight, {kNodes, ends.view(), ends.view()}).edges(), 1);
  EXPECT_TRUE(
      near(model.embed(tight, placed.data.graph, FeatureView{tight, placed.features.view()}),
           model.embed(reference, host.graph, host.features), 1e-4));
}

TEST_F(DeviceData, AreRoundedToBf16AndCutIntoSubgraphs) {
  Context halves = tested_context({.precision = Precision::Bf16});
  for (const auto& [method, host] :
       {std::pair(sage(), communities({.nodes = 30})), std::pair(gin(), stars_and_paths(6))}) {
    EXPECT_NEAR(Trainer(halves, quick(method), PlacedDataset(halves, host).data).fit().loss,
                Trainer(halves, quick(method), host).fit().loss, 1e-3);
  }
}

TEST_F(DeviceData, ATableIsLeftThereWithUnitRows) {
  Context context = tested_context({.deterministic = true});
  const Dataset data{communities({.nodes = 30}).graph};
  Method method = quick(factorization());
  method.encoder = LookupEncoder{.dimensions = 8, .normalize = true};
  Trainer trainer(context, method, data);
  trainer.fit();
  const HostMatrix<> expected = trainer.embeddings();
  Matrix<> vectors(context, 30, 8);
  std::move(trainer).finish_into(vectors.view());
  EXPECT_TRUE(near(to_host(context, vectors.view()), expected, 1e-6));
}

TEST_F(DeviceData, AModelWritesItsAnswersThere) {
  const Dataset data = communities({.nodes = 30});
  for (const Loss loss : {Loss::Softmax, Loss::Logistic}) {
    Method method = quick(gcn());
    method.loss = loss;
    Trainer trainer(tested, method, data);
    trainer.fit();
    const Model model = trainer.model();
    GuardedMatrix vectors(tested, HostMatrix<>::zeros(30, 8), Layout::Unaligned);
    model.embed_into(tested, data.graph, data.features, vectors.view());
    EXPECT_TRUE(near(vectors.read(), model.embed(tested, data.graph, data.features), 0));
    GuardedMatrix chances(tested, HostMatrix<>::zeros(30, 3), Layout::Padded);
    model.probabilities_into(tested, data.graph, data.features, chances.view());
    EXPECT_TRUE(near(chances.read(), model.probabilities(tested, data.graph, data.features), 1e-6));

    const Csr expected = model.predict(tested, data.graph, data.features);
    auto marks = HostMatrix<std::int32_t>::zeros(30, 3);
    model.predict_into(tested, data.graph, data.features, marks.view());
    std::vector<NodeId> marked;
    for (int at = 0; at < 90; ++at) marked.resize(marked.size() + marks.values[at], at % 3);
    EXPECT_EQ(marked, expected.indices);
    Matrix<std::int32_t> classes(tested, 30, 1);
    const auto choose = [&] {
      model.predict_into(tested, data.graph, data.features, classes.view());
    };
    if (loss == Loss::Logistic) {
      EXPECT_TRUE(fails_with("must be 30 x 3", choose));
    } else {
      choose();
      EXPECT_EQ(to_host(tested, classes.view()).values, expected.indices);
    }
  }
}

TEST_F(DeviceData, LabelsAndPartsMakeASplit) {
  const Buffer<std::int32_t> classes(tested, std::vector{2, -1, 0, 1});
  const Buffer<std::int32_t> parts(tested, std::vector{0, 9, 2, 1});
  Dataset data;
  set_labels(tested, data, classes.view(), parts.view());
  EXPECT_EQ(std::pair(data.labels.cols, data.labels.indices),
            std::pair(std::int64_t{3}, std::vector{2, 0, 1}));
  EXPECT_EQ(std::tie(data.split.train, data.split.validation, data.split.test),
            std::tuple(std::vector{0}, std::vector{3}, std::vector{2}));
  const Buffer<double> targets(tested, std::vector{1.0, 2.0, 3.0, 4.0});
  EXPECT_TRUE(fails_with("node 1's part is 9",
                         [&] { set_targets(tested, data, targets.view(), parts.view()); }));
}

}  // namespace
}  // namespace hopvec::test

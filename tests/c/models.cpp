#include <cmath>
#include <stdexcept>

#include "host/model/features.hpp"
#include "tests/c/c_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

class CModels : public CTest {
 protected:
  CModels() {
    const CsrView rows = own.graph.outgoing();
    for (NodeId node = 0; node < rows.rows; ++node) {
      sources.resize(rows.offsets[node + 1], node);
    }
    for (const NodeId node : own.split.validation) parts[node] = HOPVEC_PART_VALIDATION;
    for (const NodeId node : own.split.test) parts[node] = HOPVEC_PART_TEST;
    graph_only = {sizeof graph_only, own.graph.nodes(), 0,
                  rows.entries,      sources.data(),    rows.indices};
    data = graph_only;
    data.features = c_view(std::get<HostMatrix<>>(own.features));
    data.labels = own.labels.indices.data();
    data.parts = parts.data();
  }
  ~CModels() override { hopvec_model_destroy(model); }

  hopvec_status train(const char* method, const hopvec_dataset& on, const char* settings) {
    options.settings = settings;
    return hopvec_train(context, method, &on, &options, &model, &report);
  }

  Dataset own = communities();
  std::vector<NodeId> sources;
  std::vector<std::int32_t> parts = std::vector<std::int32_t>(own.graph.nodes());
  hopvec_dataset graph_only{};
  hopvec_dataset data{};
  hopvec_train_options options{.struct_size = sizeof options, .seed = 3};
  hopvec_training_report report{sizeof report};
  hopvec_model* model = nullptr;
};

TEST_F(CModels, TrainsOnLabelsSavesLoadsAndPredicts) {
  ASSERT_TRUE(works(train("gcn", data, "dimensions=8 epochs=40")));
  EXPECT_GT(report.test_accuracy, 0.9);
  const ScratchFolder folder;
  const auto path = folder / "gcn.safetensors";
  ASSERT_TRUE(works(hopvec_model_save(model, path.c_str())));
  hopvec_model_destroy(model);
  ASSERT_TRUE(works(hopvec_model_load(path.c_str(), &model)));

  hopvec_model_info info{sizeof info};
  ASSERT_TRUE(works(hopvec_model_describe(model, &info)));
  EXPECT_EQ(std::tuple(info.dimensions, info.feature_width, info.classes),
            std::tuple(8, data.features.cols, 3));
  auto embeddings = HostMatrix<>::zeros(data.nodes, 8);
  ASSERT_TRUE(works(hopvec_model_embed(context, model, &data, c_view(embeddings))));
  EXPECT_EQ(embeddings.values, Model::load(path).embed(cpp, own.graph, own.features).values);

  auto predicted = HostMatrix<std::int32_t>::zeros(data.nodes, 3);
  ASSERT_TRUE(works(hopvec_model_predict(context, model, &data, c_view(predicted))));
  double right = 0;
  for (const NodeId node : own.split.test) right += predicted(node, data.labels[node]);
  EXPECT_DOUBLE_EQ(right / std::ssize(own.split.test), report.test_accuracy);
  embeddings.cols = 7;
  EXPECT_TRUE(refused("60 x 8", hopvec_model_embed(context, model, &data, c_view(embeddings))));
}

TEST_F(CModels, ScoresEachClassAndGivesItsProbability) {
  std::vector<double> precision(3);
  std::vector<double> recall(3);
  options.test_precision = precision.data();
  options.test_recall = recall.data();
  ASSERT_TRUE(works(train("gcn", data, "epochs=1")));
  Method method = gcn();
  method.epochs = 1;
  Trainer trainer(cpp, method, own, {.seed = 3});
  const TrainingReport expected = trainer.fit();
  EXPECT_EQ(report.test_macro_f1, expected.test_macro_f1);
  EXPECT_EQ(report.majority_accuracy, expected.majority_accuracy);
  for (int label = 0; label < 3; ++label) {
    EXPECT_EQ(precision[label], expected.test_classes[label].precision());
    EXPECT_EQ(recall[label], expected.test_classes[label].recall());
  }
  auto chances = HostMatrix<>::zeros(data.nodes, 3);
  ASSERT_TRUE(works(hopvec_model_probabilities(context, model, &data, c_view(chances))));
  EXPECT_EQ(chances.values, trainer.model().probabilities(cpp, own.graph, own.features).values);
}

TEST_F(CModels, TakesSparseFeaturesAndGivesNames) {
  ASSERT_TRUE(works(train("gcn", data, "epochs=5")));
  const ScratchFolder folder;
  ASSERT_TRUE(works(hopvec_model_save(model, (folder / "m").c_str())));
  hopvec_model_destroy(model);
  std::vector<FeatureColumn> columns(data.features.cols - 1, {"x"});
  columns.front() = {"kind", {}, true};
  columns.insert(columns.begin() + 1, {"plan", {"free", "pro"}});
  const Model named = Model::load(folder / "m")
                          .with_names({.classes = {"a", {"b\0c", 3}, "d"}, .columns = columns});
  named.save(folder / "m");
  ASSERT_TRUE(works(hopvec_model_load((folder / "m").c_str(), &model)));

  const Csr sparse = sparse_features(own.features);
  const hopvec_csr rows = c_view(sparse);
  graph_only.sparse_features = &rows;
  auto classes = HostMatrix<std::int32_t>::zeros(data.nodes, 1);
  ASSERT_TRUE(works(hopvec_model_predict(context, model, &graph_only, c_view(classes))));
  EXPECT_EQ(classes.values, named.predict(cpp, own.graph, own.features).indices);

  hopvec_model_info info{sizeof info};
  ASSERT_TRUE(works(hopvec_model_describe(model, &info)));
  EXPECT_EQ(std::tuple(info.named_classes, info.named_nodes, info.named_features),
            std::tuple(3, 0, data.features.cols));
  hopvec_text name{};
  hopvec_text category{};
  ASSERT_TRUE(works(hopvec_model_class_name(model, 1, &name)));
  EXPECT_EQ(std::string(name.bytes, name.size), named.names().classes[1]);
  ASSERT_TRUE(works(hopvec_model_feature_name(model, 1, &name, &category)));
  EXPECT_EQ(std::string(name.bytes) + '=' + category.bytes, "plan=pro");
  ASSERT_TRUE(works(hopvec_model_feature_name(model, 2, &name, &category)));
  EXPECT_EQ(std::string(name.bytes) + '=' + category.bytes, "x=");
  EXPECT_TRUE(refused("index -1", hopvec_model_feature_name(model, -1, &name, &category)));
  EXPECT_TRUE(refused("names 0 nodes", hopvec_model_node_name(model, 0, &name)));
}

TEST_F(CModels, NamesATablesNodes) {
  const ScratchFolder folder;
  Trainer(cpp, deepwalk(), {Graph({2, {0}, {1}})})
      .model()
      .with_names({.nodes = {"ann", "bob"}})
      .save(folder / "m");
  ASSERT_TRUE(works(hopvec_model_load((folder / "m").c_str(), &model)));
  hopvec_text name{};
  ASSERT_TRUE(works(hopvec_model_node_name(model, 1, &name)));
  EXPECT_STREQ(name.bytes, "bob");
  EXPECT_TRUE(refused("the device is the CPU", hopvec_context_set_stream(context, nullptr)));
}

TEST_F(CModels, EstimatesNumbers) {
  std::vector<double> numbers(data.labels, data.labels + data.nodes);
  numbers[0] = NAN;
  data.numbers = numbers.data();
  EXPECT_TRUE(refused("both set", train("sage", data, nullptr)));
  data.labels = nullptr;
  ASSERT_TRUE(works(train("sage", data, nullptr)));
  EXPECT_GT(report.test_r2, 0.7);
  EXPECT_TRUE(std::isnan(report.test_accuracy));
  std::vector<double> estimates(data.nodes);
  ASSERT_TRUE(works(hopvec_model_estimates(context, model, &data, estimates.data())));
  EXPECT_NEAR(estimates[0], own.labels.indices[0], 0.5);
}

TEST_F(CModels, RefusesLabelsThatAreSignsOrAllDifferent) {
  for (NodeId node = 0; node < data.nodes; ++node) own.labels.indices[node] = node % 2 * 2 - 1;
  EXPECT_TRUE(refused("-1 means no label", train("gcn", data, nullptr)));
  for (NodeId node = 0; node < data.nodes; ++node) own.labels.indices[node] = 1000 * node;
  EXPECT_TRUE(refused("no classes", train("gcn", data, nullptr)));
}

TEST_F(CModels, TrainsAPresetAsCppDoes) {
  ASSERT_TRUE(works(train("node2vec", graph_only, "q=0.5  num_walks=2\nwalk_length=20")));
  auto embeddings = HostMatrix<>::zeros(data.nodes, 128);
  ASSERT_TRUE(works(hopvec_model_embed(context, model, &graph_only, c_view(embeddings))));
  Method method = node2vec();
  method.similarity = WalkSimilarity{.walk_length = 20, .walks_per_node = 2, .bias = {1, 0.5}};
  Trainer trainer(cpp, method, {own.graph}, {.seed = 3});
  EXPECT_EQ(trainer.fit().loss, report.loss);
  EXPECT_EQ(trainer.embeddings().values, embeddings.values);
}

TEST_F(CModels, NamesAMistakeAndLetsNoExceptionOut) {
  EXPECT_TRUE(refused("node2vec", train("nod2vec", graph_only, nullptr)));
  EXPECT_TRUE(refused("no setting", train("deepwalk", graph_only, "q=2")));
  EXPECT_TRUE(refused("name=value", train("deepwalk", graph_only, "epochs")));
  EXPECT_TRUE(refused("epochs", train("deepwalk", graph_only, "epochs=many")));
  EXPECT_TRUE(refused("from labels", train("gnn", graph_only, nullptr)));
  EXPECT_TRUE(refused("missing.safetensors", hopvec_model_load("missing.safetensors", &model)));
  options.progress = [](void*, std::int64_t, std::int64_t) { return 0; };
  EXPECT_TRUE(refused("stopped", train("gcn", data, nullptr), HOPVEC_STOPPED));
  options.progress = [](void*, std::int64_t, std::int64_t) -> int {
    throw std::range_error("own");
  };
  EXPECT_TRUE(refused("own", train("gcn", data, nullptr)));
  EXPECT_EQ(model, nullptr);
}

}  // namespace
}  // namespace hopvec::test

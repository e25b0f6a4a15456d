#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "hopvec/trainer.hpp"
#include "host/store/safetensors.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

const std::filesystem::path kFixtures = HOPVEC_FIXTURES;

class ModelFile : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  ::testing::AssertionResult refused(std::string_view words) {
    return fails_with(words, [&] { Model::load(path); });
  }
  ::testing::AssertionResult refused(std::string_view words, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return refused(words);
  }

  Context context{{.threads = 1}};
  std::filesystem::path path = ::testing::TempDir() + "hopvec-model-" + std::to_string(getpid());
  Graph graph{{4, {0, 1, 2, 0}, {1, 2, 3, 2}}};
  Features features = HostMatrix<>{4, 2, {1, 0, 0.5F, -1, 2, 1, -1, 3}};
};

std::string fixture_bytes() {
  std::ifstream file(kFixtures / "model-v1-sage.safetensors", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The same parameters in each version.
class StoredModels : public ModelFile, public ::testing::WithParamInterface<std::string> {
 protected:
  static Model opened(const std::string& name) {
    return Model::load(kFixtures / ("model-" + GetParam() + "-" + name + ".safetensors"));
  }
};

INSTANTIATE_TEST_SUITE_P(, StoredModels, ::testing::Values("v1", "v2"),
                         [](const auto& version) { return version.param; });

// The expected values were computed with NumPy from the files' tensors.
TEST_P(StoredModels, Open) {
  const Model sage = opened("sage");
  EXPECT_TRUE(near(sage.embed(context, graph, features),
                   {4,
                    3,
                    {-0.616718F, 0.564933F, -0.548188F, -0.692108F, 0.718074F, 0.073183F, 0.553931F,
                     -0.555261F, -0.620359F, -0.581903F, -0.570750F, -0.579338F}},
                   1e-5));
  EXPECT_EQ(sage.predict(context, graph, features).indices, (std::vector<NodeId>{0, 0, 1, 1}));
  EXPECT_EQ(sage.names().classes, (std::vector<std::string>{"no", "sí"}));

  const Model lookup = opened("lookup");
  EXPECT_TRUE(near(lookup.embed(context, graph),
                   {4,
                    2,
                    {-0.615881F, -0.460196F, -0.869886F, 0.234192F, -0.579642F, -0.547145F,
                     -0.755535F, -0.083518F}},
                   1e-5));
  EXPECT_EQ(lookup.names().nodes, (std::vector<std::string>{"a", "b c", "", "\xff"}));
}

TEST_P(StoredModels, OpenWithEveryOtherEncoder) {
  const auto embeds = [&](const std::string& name, std::vector<float> values, double error = 1e-5) {
    return near(opened(name).embed(context, graph, features), {4, 3, std::move(values)}, error);
  };
  EXPECT_TRUE(embeds("gnn", {0.174723F, 1.221278F, 0.847636F, 0.411018F, 2.499486F, 1.287091F,
                             0.292895F, 0.169273F, -0.247842F, 0.391960F, -0.820484F, -0.899457F}));
  EXPECT_EQ(opened("gnn").predict(context, graph, features).indices,
            (std::vector<NodeId>{0, 0, 1, 1}));
  EXPECT_TRUE(embeds("gin", {11.857483F, 19.347681F, 0, 11.857483F, 19.347681F, 0, 13.327624F,
                             20.548542F, 0, 6.181619F, 4.730370F, 0}));
  const Csr subgraphs{3, 4, {0, 2, 4, 7}, {0, 1, 2, 3, 0, 2, 3}};
  EXPECT_EQ(opened("gin").predict(context, graph, features, subgraphs).indices,
            (std::vector<NodeId>{0, 1, 1}));
  EXPECT_TRUE(embeds("maxpool",
                     {0, 0.292985F, 0.131132F, 0, 0.529496F, 0.431848F, 0, 0, 0, 1.644734F, 0, 0}));

  features = {};
  EXPECT_TRUE(
      embeds("sdne", {0.021966F, 1.040430F, -0.538056F, -0.316494F, 0.655112F, -0.616323F,
                      -0.266152F, 0.667377F, -0.245005F, -0.129645F, 1.051799F, -0.616460F}));
  // NumPy solved for the surfer exactly, where the model stops its pushes early.
  EXPECT_TRUE(embeds("dngr",
                     {0.263884F, 0.581375F, 0.167468F, -0.454251F, 0.301610F, -0.406728F,
                      -0.172191F, 1.584365F, -0.071619F, 0.087619F, 1.585780F, -0.055153F},
                     1e-3));
}

// The expected values are those that the release which wrote version 1 gave.
TEST_P(StoredModels, KeepTheirDivisionByRowSums) {
  const Csr words{4, 12, {0, 2, 3, 5, 6}, {0, 1, 2, 0, 3, 4}, {1, 3, 2, 2, 5, 7}};
  EXPECT_TRUE(near(opened("row-sums").embed(context, graph, words),
                   {4, 2, {0.109537F, 0, 0.109537F, 0, 0.164716F, 0, 0.071974F, 0}}, 1e-5));
  EXPECT_FALSE(opened("row-sums").directed().has_value());
}

TEST_F(ModelFile, Version2KeepsItsTable) {
  const Model model = Model::load(kFixtures / "model-v2-table.safetensors");
  EXPECT_EQ(model.directed(), true);
  const std::vector<FeatureColumn>& columns = model.names().columns;
  ASSERT_EQ(columns.size(), 4);
  EXPECT_EQ(columns[0].name, "time");
  EXPECT_EQ(columns[1].categories, (std::vector<std::string>{"free", "pro", "team"}));
  EXPECT_TRUE(columns[3].left_out);
  const Graph directed({4, {0, 1, 2, 0}, {1, 2, 3, 2}, {}, true});
  features = HostMatrix<>{
      4, 5, {1.7e9F, 1, 0, 0, 0, 1.7e9F + 128, 0, 1, 0, 0, NAN, 0, 0, 1, 4, 1.7e9F, 0, 0, 0, -1}};
  EXPECT_TRUE(near(model.embed(context, directed, features),
                   {4, 2, {0, 0.016601F, 5.562006F, 0, 0, 0, 0, 0.736198F}}, 1e-5));
}

// The expected values were computed in Python from the file's tensors.
TEST_F(ModelFile, Version2KeepsItsAttention) {
  const Model model = Model::load(kFixtures / "model-v2-gat.safetensors");
  EXPECT_TRUE(near(model.embed(context, graph, features),
                   {4,
                    4,
                    {0, 0, 0.570670F, 0.363400F, 0, 0, 0.578621F, 0.365088F, 0, 0, 0.562817F,
                     0.244055F, 0, 0, 1.271935F, 0}},
                   1e-5));
  EXPECT_EQ(model.predict(context, graph, features).indices, (std::vector<NodeId>{0, 0, 0, 0}));
}

TEST_F(ModelFile, Version2KeepsItsRegression) {
  const Model model = Model::load(kFixtures / "model-v2-regression.safetensors");
  const std::vector<double> estimates = model.estimates(context, graph, features);
  const std::vector expected{34.9073, 36.5117, 31.8549, 42.4132};
  for (int node = 0; node < 4; ++node) EXPECT_NEAR(estimates.at(node), 1e9 + expected[node], 1e-3);
}

TEST_F(ModelFile, ASavedModelEmbedsAsTheTrainedOneDid) {
  for (const bool sparse : {false, true}) {
    const Dataset data = communities({.sparse_features = sparse});
    for (Method method : {gcn(), sage(Aggregator::Sum), sage(Aggregator::Max), unsupervised_sage(),
                          unsupervised_sage(Aggregator::MaxPool), gat(), gnn(), sdne(), dngr()}) {
      method.epochs = 2;
      Trainer trainer(context, method, data);
      trainer.fit();
      trainer.model().save(path);
      EXPECT_TRUE(near(Model::load(path).embed(context, data.graph, data.features),
                       trainer.embeddings(), 1e-5));
    }
  }
}

TEST_F(ModelFile, RefusesInputsThatItWasNotMadeFor) {
  const Model sage = Model::load(kFixtures / "model-v1-sage.safetensors");
  const Model lookup = Model::load(kFixtures / "model-v1-lookup.safetensors");
  EXPECT_TRUE(fails_with("3 columns, but the model was trained on 2",
                         [&] { (void)sage.embed(context, graph, HostMatrix<>::zeros(4, 3)); }));
  EXPECT_TRUE(fails_with("table of 4 nodes", [&] { (void)lookup.embed(context, Graph({5})); }));
  EXPECT_TRUE(
      fails_with("not trained on labels", [&] { (void)lookup.predict(context, graph, {}); }));
  EXPECT_TRUE(fails_with("1 names", [&] { (void)sage.with_names({{"one"}}); }));
}

TEST_F(ModelFile, EveryTruncationIsRefused) {
  const std::string bytes = fixture_bytes();
  for (std::size_t size = 9; size < bytes.size(); size += 7) {
    EXPECT_TRUE(refused("truncated", bytes.substr(0, size))) << size;
  }
  EXPECT_TRUE(refused("follow its tensors", bytes + "\n"));
}

TEST_F(ModelFile, EveryChangedByteIsRefused) {
  const std::string bytes = fixture_bytes();
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string damaged = bytes;
    damaged[place] ^= 1;
    EXPECT_TRUE(refused(path.string(), damaged)) << place;
  }
}

TEST_F(ModelFile, OtherFilesAreRefusedByName) {
  EXPECT_TRUE(refused("No such file"));
  EXPECT_TRUE(refused("not a safetensors file", ""));
  EXPECT_TRUE(refused("not a safetensors file", "3 2\na 0.5 0.25\n"));
  write_safetensors(path, {{"format", "pt"}}, {});
  EXPECT_TRUE(refused("not a hopvec model"));
  write_safetensors(path, {{"format", "hopvec model"}, {"format_version", "99"}}, {});
  EXPECT_TRUE(refused("format version is 99"));
}

}  // namespace
}  // namespace hopvec::test

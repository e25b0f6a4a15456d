// A stored checkpoint of each layout must give the vectors that it gave when it was saved. A change
// that only reorders parameters would keep every shape and checksum valid.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "tests/support/links.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

/// A ring with chords, whose runs of four nodes are its subgraphs if `by_subgraph`.
Dataset ring(NodeId nodes, bool by_subgraph = false) {
  EdgeList edges{nodes};
  auto features = HostMatrix<>::zeros(nodes, 2);
  for (NodeId node = 0; node < nodes; ++node) {
    edges.sources.insert(edges.sources.end(), {node, node});
    edges.targets.insert(edges.targets.end(), {(node + 1) % nodes, node / 3 * 3});
    features(node, node % 2) = static_cast<float>(1 + node % 5);
  }
  const NodeId items = by_subgraph ? nodes / 4 : nodes;
  Dataset data{.graph = Graph(edges), .features = features, .labels = {items, 2}};
  for (NodeId item = 0; item < items; ++item) {
    data.labels.indices.push_back(item % 2);
    data.labels.offsets.push_back(item + 1);
    data.split.train.push_back(item);
  }
  if (!by_subgraph) return data;
  data.subgraphs = {items, nodes};
  for (NodeId node = 0; node < nodes; ++node) {
    data.subgraphs.indices.push_back(node);
    if (node % 4 == 3) data.subgraphs.offsets.push_back(node + 1);
  }
  return data;
}

/// Depends on the place of each value.
double digest(const HostMatrix<>& vectors) {
  double sum = 0;
  double place = 0;
  for (const float value : vectors.values) sum += value * std::cos(++place);
  return sum;
}

struct Layout {
  std::string name;
  Method method;
  double digest;  ///< Of the embeddings after the one step that the file has taken.
  NodeId nodes = 12;
  std::size_t memory_limit = 0;
};

// No preset is used, because a release may change its defaults.
std::vector<Layout> layouts() {
  const auto on_labels = [](const Encoder& encoder, const std::vector<int>& fanout = {}) {
    return Method{.encoder = encoder,
                  .similarity = LabelSimilarity{},
                  .decoder = Decoder::Classifier,
                  .loss = Loss::Softmax,
                  .epochs = 2,
                  .sampling = {fanout, 4}};
  };
  const WalkSimilarity walks{5, 2, 2};
  const Method skipgram{.encoder = LookupEncoder{8},
                        .similarity = walks,
                        .optimizer = {UpdateRule::Sgd, 0.025F},
                        .epochs = 2};
  const Method sampled_walks{.encoder = AggregationEncoder{{3, 3}},
                             .similarity = walks,
                             .epochs = 2,
                             .sampling = {{2, 2}, 20}};
  Method subgraphs = on_labels(AggregationEncoder{.widths = {3, 3},
                                                  .aggregator = Aggregator::Sum,
                                                  .combine = Combine::Sum,
                                                  .activation = Activation::Tanh,
                                                  .dense_layers = 1});
  subgraphs.similarity = SubgraphLabelSimilarity{Reduce::Sum, 2};
  const Method autoencoder{.encoder = NeighborhoodEncoder{{4, 3}},
                           .similarity = RowSimilarity{0.1F},
                           .decoder = Decoder::Unary,
                           .epochs = 2};
  return {{"partitions", skipgram, 0.231628, 100, 24000},
          {"sampled-labels", on_labels(AggregationEncoder{{3}}, {2, 2}), -6.701513},
          {"sampled-walks", sampled_walks, -1.914351},
          {"maxpool", on_labels(AggregationEncoder{{3}, Aggregator::MaxPool}), -7.962731},
          {"fixed-point", on_labels(FixedPointEncoder{3}), 1.068239},
          {"subgraphs", subgraphs, -0.667093},
          {"autoencoder", autoencoder, 0.665121}};
}

Dataset data_of(const Layout& layout) {
  if (layout.name == "triples") return ring_of_triples(layout.nodes);
  return ring(layout.nodes, layout.name == "subgraphs");
}

void expect_digest_and_training(const Layout& layout, int version, double expected) {
  SCOPED_TRACE(layout.name);
  const ScratchFolder folder;
  const std::string stored =
      fmt::format("{}/checkpoint-v{}-{}.safetensors", HOPVEC_FIXTURES, version, layout.name);
  Context context({.threads = 1, .deterministic = true, .memory_limit = layout.memory_limit});
  std::filesystem::copy(stored, folder / "c");
  Trainer trainer(context, layout.method, data_of(layout),
                  {.checkpoint = {.path = folder / "c", .resume = true}});
  // A step in partitions was a whole pool, of which an epoch had 16.
  const bool in_pools = layout.name == "partitions" && version < 3;
  EXPECT_EQ(trainer.progress().steps_done, in_pools ? trainer.progress().steps / 2 / 16 : 1);
  EXPECT_NEAR(digest(trainer.embeddings()), expected, 1e-4);
  EXPECT_EQ(trainer.fit().epochs, 2);
}

TEST(CheckpointLayouts, Version1GivesItsVectorsAndTrainsOn) {
  for (const Layout& layout : layouts()) expect_digest_and_training(layout, 1, layout.digest);
}

std::vector<Layout> later_layouts() {
  std::vector<Layout> all = layouts();
  all.push_back({"walks", all.front().method});
  all.push_back({"halves",
                 {.encoder = LookupEncoder{.dimensions = 2, .halves = true},
                  .similarity = EdgeSimilarity{},
                  .epochs = 2,
                  .batch_pairs = 4}});
  return all;
}

TEST(CheckpointLayouts, Version2GivesItsVectorsAndTrainsOn) {
  const std::map<std::string, double> digests{
      {"partitions", 0.231628},  {"sampled-labels", -2.146933}, {"sampled-walks", -1.819557},
      {"maxpool", -1.038804},    {"fixed-point", 0.665990},     {"subgraphs", 1.296879},
      {"autoencoder", 0.665121}, {"walks", -0.397743},          {"halves", -0.280740}};
  for (const Layout& layout : later_layouts())
    expect_digest_and_training(layout, 2, digests.at(layout.name));
}

TEST(CheckpointLayouts, Version3GivesItsVectorsAndTrainsOn) {
  const auto ranking = [](const Encoder& encoder, Decoder decoder) {
    return Method{.encoder = encoder,
                  .similarity = EdgeSimilarity{},
                  .decoder = decoder,
                  .loss = Loss::Softmax,
                  .epochs = 2,
                  .ranking = {.held_out = 0.5F}};
  };
  std::vector<Layout> all = later_layouts();
  all.push_back({"triples", ranking(LookupEncoder{2, false}, Decoder::ComplEx), 0, 60});
  all.push_back(
      {"rounds", ranking(LookupEncoder{.dimensions = 2, .context_table = false, .rounds = 2},
                         Decoder::Cosine)});
  all.push_back({"learnt-inputs",
                 ranking(AggregationEncoder{.widths = {3}, .learnt_inputs = 2}, Decoder::Cosine)});
  const std::map<std::string, double> digests{
      {"partitions", -0.077127}, {"sampled-labels", -2.146933}, {"sampled-walks", -1.819557},
      {"maxpool", -1.038804},    {"fixed-point", 0.665990},     {"subgraphs", 1.296879},
      {"autoencoder", 0.665121}, {"walks", -0.397743},          {"halves", -0.294644},
      {"triples", -2.116100},    {"rounds", -0.614730},         {"learnt-inputs", 1.025355}};
  for (const Layout& layout : all) expect_digest_and_training(layout, 3, digests.at(layout.name));
}

TEST(CheckpointLayouts, TablesThatWereInPartitionsResumeAsWholeOnes) {
  const Layout layout = layouts().front();
  for (const int version : {1, 2}) {
    const ScratchFolder folder;
    std::filesystem::copy(
        fmt::format("{}/checkpoint-v{}-partitions.safetensors", HOPVEC_FIXTURES, version),
        folder / "c");
    Context context({.deterministic = true});
    Trainer trainer(context, layout.method, ring(layout.nodes),
                    {.checkpoint = {.path = folder / "c", .resume = true}});
    EXPECT_NEAR(digest(trainer.embeddings()), layout.digest, 1e-4);
    EXPECT_EQ(trainer.fit().epochs, 2);
  }
}

TEST(CheckpointLayouts, AStepOfSkipGramKeepsItsSize) {
  const WalkSimilarity walks{80, 10, 10};
  EXPECT_EQ(whole_table_batch({}, 10'000, walks), 6554);
  EXPECT_EQ(whole_table_batch({}, 5'000'000, walks), 62'500);
  EXPECT_EQ(whole_table_batch({DeviceKind::Cuda}, 5'000'000, walks), 209'716);
}

}  // namespace
}  // namespace hopvec::test

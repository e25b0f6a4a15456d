#include <utility>

#include "hopvec/method.hpp"

namespace hopvec {
namespace {

/// Small enough for a sparse graph to get several steps in an epoch.
constexpr std::int64_t kEdgeBatch = 4096;

template <typename Layers>
Method classifier(Layers encoder) {
  encoder.dropout = 0.5F;
  return {.encoder = std::move(encoder),
          .similarity = LabelSimilarity{},
          .decoder = Decoder::Classifier,
          .loss = Loss::Softmax,
          .negatives = 0,
          .optimizer = {.learning_rate = 0.01F, .weight_decay = kDecayByLabels},
          .epochs = 200};
}

Method solved(const Similarity& similarity) {
  return {.encoder = LookupEncoder{.normalize = true},
          .similarity = similarity,
          .loss = Loss::Squared,
          .negatives = 1};
}

Method autoencoder(float surfing, RowSimilarity similarity) {
  return {.encoder = NeighborhoodEncoder{.surfing = surfing, .dropout = 0.2F},
          .similarity = similarity,
          .decoder = Decoder::Unary,
          .negatives = 2,
          .optimizer = {.learning_rate = 0.015F},
          .epochs = 80};
}

Method on_triples(Decoder decoder, Ranking ranking) {
  return {.encoder = LookupEncoder{.dimensions = 256, .context_table = false},
          .similarity = EdgeSimilarity{},
          .decoder = decoder,
          .loss = Loss::Softmax,
          .negatives = 256,
          .optimizer = {.learning_rate = 0.03F},
          .epochs = 200,
          .batch_pairs = 256,
          .ranking = ranking};
}

}  // namespace

Method deepwalk() {
  return node2vec();
}

Method node2vec(WalkBias bias) {
  return {.encoder = LookupEncoder{},
          .similarity = WalkSimilarity{.bias = bias},
          .optimizer = {.rule = UpdateRule::Sgd, .learning_rate = 0.025F}};
}

Method roles() {
  return {.encoder = LookupEncoder{.context_table = false},
          .similarity = RoleSimilarity{},
          .decoder = Decoder::SquaredDistance,
          .loss = Loss::Squared,
          .negatives = 0};
}

Method graphwave() {
  Method method = roles();
  method.similarity = RoleSimilarity{WaveletSignature{}};
  return method;
}

Method sage(Aggregator aggregator) {
  return classifier(AggregationEncoder{.widths = {64}, .aggregator = aggregator});
}

Method unsupervised_sage(Aggregator aggregator) {
  return {
      .encoder = AggregationEncoder{.aggregator = aggregator, .normalize = true, .dropout = 0.5F},
      .similarity = WalkSimilarity{.walk_length = 5, .walks_per_node = 1, .window = 2},
      .negatives = 1,
      .optimizer = {.learning_rate = 0.001F},
      .epochs = 50,
      .batch_pairs = std::int64_t{1} << 22};
}

Method gcn() {
  return classifier(
      AggregationEncoder{.widths = {64}, .aggregator = Aggregator::Gcn, .combine = Combine::None});
}

Method gat() {
  return classifier(AggregationEncoder{
      .widths = {64}, .aggregator = Aggregator::Attention, .combine = Combine::None});
}

Method gnn() {
  return classifier(FixedPointEncoder{});
}

Method gin() {
  return {.encoder = AggregationEncoder{.widths = {32, 32, 32, 32},
                                        .aggregator = Aggregator::Sum,
                                        .combine = Combine::Sum,
                                        .dense_layers = 1},
          .similarity = SubgraphLabelSimilarity{},
          .decoder = Decoder::Classifier,
          .loss = Loss::Softmax,
          .negatives = 0,
          .optimizer = {.learning_rate = 0.01F},
          .epochs = 100};
}

Method lightgcn() {
  return {.encoder = LookupEncoder{.dimensions = 96, .context_table = false, .rounds = 2},
          .similarity = EdgeSimilarity{},
          .decoder = Decoder::Cosine,
          .loss = Loss::Softmax,
          .negatives = 256,
          .optimizer = {.learning_rate = 0.01F},
          .epochs = 200,
          .batch_pairs = 8192,
          .ranking = {.temperature = 0}};
}

Method link_predictor(Aggregator aggregator) {
  const bool reads_itself = aggregator == Aggregator::Gcn || aggregator == Aggregator::Attention;
  Method method = lightgcn();
  method.encoder = AggregationEncoder{.aggregator = aggregator,
                                      .combine = reads_itself ? Combine::None : Combine::Concat,
                                      .dropout = 0.3F};
  method.optimizer.learning_rate = 0.003F;
  method.ranking.temperature = 0.2F;
  return method;
}

Method complex() {
  return on_triples(Decoder::ComplEx, {.regularization = 0.01F});
}

Method distmult() {
  return on_triples(Decoder::DistMult, {.regularization = 0.01F});
}

Method transe() {
  return on_triples(Decoder::TransE, {.temperature = 0});
}

Method regression(Method classifier) {
  // Dropout shrinks what a network reads off a feature. A class survives that, and a number does
  // not.
  constexpr float kMostDropout = 0.1F;
  const auto lower = [&](auto& encoder) {
    if constexpr (requires { encoder.dropout; })
      encoder.dropout = std::min(encoder.dropout, kMostDropout);
  };
  std::visit(lower, classifier.encoder);
  // A node's number often follows from its own features, which a mean over neighbours would blur.
  auto* stack = std::get_if<AggregationEncoder>(&classifier.encoder);
  if (stack != nullptr && stack->combine == Combine::None) stack->combine = Combine::Concat;
  classifier.loss = Loss::Squared;
  return classifier;
}

Method sdne() {
  return autoencoder(0, {.first_order = 0.001F});
}

Method dngr() {
  return autoencoder(0.7F, {});
}

Method eigenmaps() {
  return {.encoder = LookupEncoder{.context_table = false, .normalize = true},
          .similarity = EdgeSimilarity{},
          .decoder = Decoder::SquaredDistance,
          .loss = Loss::Spectral};
}

Method factorization() {
  return {.encoder = LookupEncoder{.context_table = false, .normalize = true},
          .similarity = EdgeSimilarity{},
          .loss = Loss::Squared,
          .negatives = 1,
          .optimizer = {.learning_rate = 0.003F, .weight_decay = 0.3F},
          .epochs = 20,
          .batch_pairs = kEdgeBatch};
}

Method line() {
  return {.encoder = LookupEncoder{.halves = true, .normalize = true},
          .similarity = EdgeSimilarity{},
          .negatives = 3,
          .optimizer = {.learning_rate = 0.01F},
          .epochs = 20,
          .batch_pairs = kEdgeBatch};
}

Method hope() {
  return solved(KatzSimilarity{});
}

Method grarep() {
  return solved(PmiSimilarity{.steps = 4, .separate_steps = true});
}

Method netmf() {
  return solved(PmiSimilarity{.contexts = 16384});
}

}  // namespace hopvec

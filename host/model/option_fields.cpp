// A table for each struct of options, with a row for each field. A new field is kept Nowhere while
// it has its default, like find_rare_classes, so that earlier checkpoints and models still open.
#include "host/model/option_fields.hpp"

#include <fmt/format.h>

#include <array>

#include "host/model/model_data.hpp"
#include "host/runtime/overloaded.hpp"

namespace hopvec {
namespace {

using enum Field::Kept;
using enum Field::Range;
using Flag = Field::Flag;

template <typename... Types>
Choice alternative(std::variant<Types...>& value, std::vector<std::string> names) {
  return {std::move(names), value.index(), [&value](std::size_t index) {
            value = std::array{std::variant<Types...>(Types{})...}.at(index);
          }};
}

Fields operator+(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Flags that several structs share.
const Flag kDropout{"--dropout", "Share of each layer's input to drop", Fraction};
const Flag kScaleFeatures{"--scale-features", "Make each column's unit and offset not matter"};
const Flag kSteps{"--steps", "Longest walk that counts, in edges"};

Fields table(LookupEncoder& of) {
  return {{"dimensions", &of.dimensions, InModel},
          {"context_table", &of.context_table, InRun},
          {"halves", &of.halves, InRun},
          {"normalize", &of.normalize, InRun, {"--normalize", "Scale each vector to unit length"}},
          {"rounds", &of.rounds, of.rounds == 0 ? Nowhere : InRun}};
}

Fields table(AggregationEncoder& of) {
  const Flag aggregator{
      "--aggregator", "mean, sum, max or maxpool", {}, {"mean", "sum", "max", "maxpool"}};
  return {
      {"widths", &of.widths, InModel},
      {"aggregator", choice(of.aggregator, {"mean", "sum", "max", "max-pool", "gcn", "attention"}),
       InModel, aggregator},
      {"combine", choice(of.combine, {"concat", "sum", "none"}), InModel},
      {"activation", choice(of.activation, {"identity", "relu", "tanh", "sigmoid"}), InModel},
      {"normalize", &of.normalize, InModel},
      {"dropout", &of.dropout, InRun, kDropout},
      {"scale_features", &of.scale_features, InRun, kScaleFeatures},
      {"dense_layers", &of.dense_layers, InModel},
      {"heads", &of.heads, of.aggregator == Aggregator::Attention ? InModel : Nowhere},
      {"learnt_inputs", &of.learnt_inputs, of.learnt_inputs == 0 ? Nowhere : InRun}};
}

Fields table(FixedPointEncoder& of) {
  const Flag contraction{"--contraction", "Below 1: higher reaches further in the graph", Fraction};
  const Flag tolerance{"--tolerance", "Relative error of the fixed point", Fraction};
  return {{"dimensions", &of.dimensions, InModel},
          {"contraction", &of.contraction, InModel, contraction},
          {"tolerance", &of.tolerance, InModel, tolerance},
          {"dropout", &of.dropout, InRun, kDropout},
          {"scale_features", &of.scale_features, InRun, kScaleFeatures}};
}

Fields table(NeighborhoodEncoder& of) {
  const Flag surfing{"--surfing", "Chance that the surfer takes another step", Fraction};
  return {{"widths", &of.widths, InModel},
          {"surfing", &of.surfing, InModel, surfing},
          {"dropout", &of.dropout, InRun, kDropout}};
}

Fields table(WalkSimilarity& of) {
  const Flag walks{"--num-walks", "Walks from each node in an epoch"};
  const Flag window{"--window-size", "Context on either side of a node in a walk"};
  return {{"walk_length", &of.walk_length, InRun, {"--walk-length", "Nodes in a walk"}},
          {"walks_per_node", &of.walks_per_node, InRun, walks},
          {"window", &of.window, InRun, window},
          {"p", &of.bias.p, InRun, {"--p", "Return parameter: higher avoids stepping back"}},
          {"q", &of.bias.q, InRun, {"--q", "In-out parameter: higher keeps walks local"}}};
}

Fields table(SubgraphLabelSimilarity& of) {
  return {{"readout", readout_choice(of.readout), InRun}, {"batch_size", &of.batch_size, InRun}};
}

Fields table(RowSimilarity& of) {
  const Flag first_order{"--first-order", "Weight of keeping neighbours close", NotNegative};
  return {{"first_order", &of.first_order, InRun, first_order}};
}

Fields table(CustomSimilarity& of) {
  return {{"batches_per_epoch", &of.batches_per_epoch, InRun}};
}

Fields table(KatzSimilarity& of) {
  const Flag decay{"--decay", "Weight of each further step, below 1", Fraction};
  return {{"steps", &of.steps, InRun, kSteps}, {"decay", &of.decay, InRun, decay}};
}

Fields table(PmiSimilarity& of) {
  const Flag contexts{"--contexts", "Most columns of the matrix; more nodes are grouped"};
  return {{"steps", &of.steps, InRun, kSteps},
          {"separate_steps", &of.separate_steps, InRun},
          {"contexts", &of.contexts, InRun, contexts}};
}

Fields table(DegreeSignature& of) {
  return {{"hops", &of.hops, InRun, {"--hops", "How far a role looks from its node"}}};
}

Fields table(WaveletSignature& of) {
  return {{"scales", &of.scales, InRun}};
}

Fields table(RoleSimilarity& of) {
  return std::visit([](auto& signature) { return table(signature); }, of.signature);
}

template <typename Options>
Fields table(Options& /*of*/) {
  static_assert(std::is_empty_v<Options>, "options with fields need a table");
  return {};
}

Fields table(OptimizerOptions& of) {
  return {{"update_rule", choice(of.rule, {"sgd", "adam"}), InRun},
          {"learning_rate", &of.learning_rate, InRun, {"--learning-rate", "Step size"}},
          {"weight_decay", &of.weight_decay, InRun},
          {"beta1", &of.beta1, InRun},
          {"beta2", &of.beta2, InRun},
          {"epsilon", &of.epsilon, InRun}};
}

Fields table(NeighborSampling& of) {
  const Field::Kept kept = of.fanout.empty() ? Nowhere : InRun;
  return {{"fanout", &of.fanout, kept}, {"batch_size", &of.batch_size, kept}};
}

Fields table(Ranking& of, const Method& method) {
  const Field::Kept kept = ranks_edges(method) ? InRun : Nowhere;
  const Flag cubes{"--regularization", "Weight of the cubes of a triple's numbers", NotNegative};
  const Flag held_out{"--held-out", "Most of the edges that decide when to stop", Fraction};
  return {
      {"temperature", &of.temperature, kept},
      {"regularization", &of.regularization, kept, has_relations(method.decoder) ? cubes : Flag{}},
      {"held_out", &of.held_out, kept, ranks_edges(method) ? held_out : Flag{}}};
}

Fields table(Method& of) {
  const Flag rare{"--rare-classes", "Lean towards classes with few nodes"};
  return {
      {"encoder", type_choice(of.encoder), InRun},
      {"similarity",
       alternative(of.similarity, {"walks", "edges", "labels", "custom", "subgraph-labels", "rows",
                                   "katz", "pmi", "roles"}),
       InRun},
      {"decoder", decoder_choice(of.decoder), InRun},
      {"loss", choice(of.loss, {"squared", "logistic", "negative-sampling", "softmax", "spectral"}),
       InRun},
      {"negatives",
       &of.negatives,
       InRun,
       {"--negatives", "Negative samples for each pair, or that a step of ranking shares"}},
      {"epochs", &of.epochs, InRun, {"--epochs,--iter", "Passes over the data"}},
      {"batch_pairs", &of.batch_pairs, InRun},
      {"find_rare_classes", &of.find_rare_classes, of.find_rare_classes ? Nowhere : InRun, rare}};
}

}  // namespace

Choice readout_choice(Reduce& readout) {
  return choice(readout, {"sum", "mean", "max"});
}

Choice decoder_choice(Decoder& decoder) {
  return choice(decoder, {"dot", "squared-distance", "classifier", "unary", "cosine", "distmult",
                          "complex", "transe"});
}

Choice type_choice(Encoder& encoder) {
  return alternative(encoder, {"lookup", "aggregation", "fixed-point", "neighborhood"});
}

std::string Field::text() const {
  return std::visit(Overloaded{[](const Choice& chosen) { return chosen.name(); },
                               []<typename T>(std::vector<T>* list) {
                                 return fmt::to_string(fmt::join(*list, ","));
                               },
                               [](auto* one) { return fmt::to_string(*one); }},
                    value);
}

Fields fields_of(Encoder& encoder) {
  return std::visit([](auto& chosen) { return table(chosen); }, encoder);
}

Fields fields_of(Method& method) {
  return table(method) + fields_of(method.encoder) +
         std::visit([](auto& chosen) { return table(chosen); }, method.similarity) +
         table(method.optimizer) + table(method.sampling) + table(method.ranking, method);
}

}  // namespace hopvec

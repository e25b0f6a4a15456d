#include <fmt/core.h>

#include <algorithm>

#include "host/settings/method_table.hpp"
#include "host/sparse/sampled_block.hpp"

namespace hopvec::settings {
namespace {

constexpr int kMostLayers = 64;
constexpr int kMostDimensions = 1 << 16;

const std::vector<std::pair<std::string, Aggregator>>& aggregators() {
  static const std::vector<std::pair<std::string, Aggregator>> names = {
      {"mean", Aggregator::Mean},
      {"sum", Aggregator::Sum},
      {"max", Aggregator::Max},
      {"maxpool", Aggregator::MaxPool}};
  return names;
}

WalkSimilarity& walks(Method& method) {
  return std::get<WalkSimilarity>(method.similarity);
}

AggregationEncoder& stack(Method& method) {
  return std::get<AggregationEncoder>(method.encoder);
}

FixedPointEncoder& fixed_point(Method& method) {
  return std::get<FixedPointEncoder>(method.encoder);
}

float& surfing(Method& method) {
  return std::get<NeighborhoodEncoder>(method.encoder).surfing;
}

float& first_order(Method& method) {
  return std::get<RowSimilarity>(method.similarity).first_order;
}

/// Null if a step takes the whole graph.
int* batch_size(Method& method) {
  auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&method.similarity);
  if (subgraphs != nullptr) return &subgraphs->batch_size;
  return method.sampling.fanout.empty() ? nullptr : &method.sampling.batch_size;
}

void set_batch_size(Method& method, const Value& value) {
  int* const size = batch_size(method);
  if (size == nullptr) throw UsageError(value.flag + " has no effect without --fanout");
  *size = value.count();
}

float& dropout(Method& method) {
  if (auto* rows = std::get_if<NeighborhoodEncoder>(&method.encoder)) return rows->dropout;
  auto* states = std::get_if<FixedPointEncoder>(&method.encoder);
  return states != nullptr ? states->dropout : stack(method).dropout;
}

bool& scale_features(Method& method) {
  auto* states = std::get_if<FixedPointEncoder>(&method.encoder);
  return states != nullptr ? states->scale_features : stack(method).scale_features;
}

std::vector<int>& layer_widths(Method& method) {
  auto* rows = std::get_if<NeighborhoodEncoder>(&method.encoder);
  return rows != nullptr ? rows->widths : stack(method).widths;
}

std::span<int> widths(Method& method) {
  if (auto* lookup = std::get_if<LookupEncoder>(&method.encoder)) return {&lookup->dimensions, 1};
  if (auto* states = std::get_if<FixedPointEncoder>(&method.encoder))
    return {&states->dimensions, 1};
  return layer_widths(method);
}

/// A classifier of nodes adds a layer of its own to the encoder's.
int extra_layers(const Method& method) {
  return std::holds_alternative<LabelSimilarity>(method.similarity) ? 1 : 0;
}

std::string get_dimensions(Method& method) {
  return std::to_string(widths(method).back());
}

void set_dimensions(Method& method, const Value& value) {
  std::ranges::fill(widths(method), static_cast<int>(value.integer(1, kMostDimensions)));
}

void set_layers(Method& method, const Value& value) {
  std::vector<int>& layers = layer_widths(method);
  const int extra = extra_layers(method);
  layers.resize(value.integer(1 + extra, kMostLayers) - extra, int{layers.back()});
}

std::string get_fanout(Method& method) {
  std::string counts;
  for (const int count : method.sampling.fanout) {
    counts += (counts.empty() ? "" : ",") + std::to_string(count);
  }
  return counts.empty() ? "all" : counts;
}

void set_fanout(Method& method, const Value& value) {
  if (value.text == "all") return;
  std::vector<int>& fanout = method.sampling.fanout;
  for (std::size_t first = 0; first <= value.text.size();) {
    const std::size_t end = std::min(value.text.find(',', first), value.text.size());
    const Value count{"a number of --fanout", value.text.substr(first, end - first)};
    fanout.push_back(static_cast<int>(count.integer(1, kMostFanout)));
    first = end + 1;
  }
  const std::size_t layers = widths(method).size() + extra_layers(method);
  if (fanout.size() == layers) return;
  throw UsageError(
      fmt::format("--fanout needs a number for each layer: it has {}, and --layers is {}",
                  fanout.size(), layers));
}

std::string get_aggregator(Method& method) {
  return std::ranges::find(aggregators(), stack(method).aggregator,
                           &std::pair<std::string, Aggregator>::second)
      ->first;
}

LookupEncoder& table_of(Method& method) {
  return std::get<LookupEncoder>(method.encoder);
}

int& steps(Method& method) {
  auto* katz = std::get_if<KatzSimilarity>(&method.similarity);
  return katz != nullptr ? katz->steps : std::get<PmiSimilarity>(method.similarity).steps;
}

std::string get_order(Method& method) {
  if (table_of(method).halves) return "both";
  return table_of(method).context_table ? "2" : "1";
}

void set_order(Method& method, const Value& value) {
  const std::size_t order = value.index({"1", "2", "both"});
  table_of(method).context_table = order != 0;
  table_of(method).halves = order == 2;
}

template <typename Signature>
Signature& signature(Method& method) {
  return std::get<Signature>(std::get<RoleSimilarity>(method.similarity).signature);
}

template <typename Number>
std::string text(Number number) {
  return fmt::format("{}", number);
}

std::string get_decay(Method& method) {
  const float decay = method.optimizer.weight_decay;
  return decay == kDecayByLabels ? "auto" : text(decay);
}

void set_decay(Method& method, const Value& value) {
  const bool by_labels = value.text == "auto" && method.decoder == Decoder::Classifier;
  method.optimizer.weight_decay = by_labels ? kDecayByLabels : value.not_negative();
}

}  // namespace

const std::vector<Knob>& knob_table() {
  static const std::vector<Knob> table = {
      {"--dimensions", "N", "Width of the embedding and of hidden layers", get_dimensions,
       set_dimensions},
      {"--walk-length", "N", "Nodes in a walk",
       [](Method& m) { return text(walks(m).walk_length); },
       [](Method& m, const Value& v) { walks(m).walk_length = v.count(); }},
      {"--num-walks", "N", "Walks from each node in an epoch",
       [](Method& m) { return text(walks(m).walks_per_node); },
       [](Method& m, const Value& v) { walks(m).walks_per_node = v.count(); }},
      {"--window-size", "N", "Context on either side of a node in a walk",
       [](Method& m) { return text(walks(m).window); },
       [](Method& m, const Value& v) { walks(m).window = v.count(); }},
      {"--p", "X", "Return parameter: higher avoids stepping back",
       [](Method& m) { return text(walks(m).bias.p); },
       [](Method& m, const Value& v) { walks(m).bias.p = v.positive(); }},
      {"--q", "X", "In-out parameter: higher keeps walks local",
       [](Method& m) { return text(walks(m).bias.q); },
       [](Method& m, const Value& v) { walks(m).bias.q = v.positive(); }},
      {"--negatives", "N", "Negative samples for each pair",
       [](Method& m) { return text(m.negatives); },
       [](Method& m, const Value& v) { m.negatives = v.count(); }},
      {"--order", "NAME", "Proximity to keep: 1, 2 or both", get_order, set_order},
      {"--steps", "N", "Longest walk that counts, in edges",
       [](Method& m) { return text(steps(m)); },
       [](Method& m, const Value& v) { steps(m) = v.count(); }},
      {"--decay", "X", "Weight of each further step, below 1",
       [](Method& m) { return text(std::get<KatzSimilarity>(m.similarity).decay); },
       [](Method& m, const Value& v) {
         std::get<KatzSimilarity>(m.similarity).decay = v.fraction();
       }},
      {"--contexts", "N", "Most columns of the matrix; more nodes are grouped",
       [](Method& m) { return text(std::get<PmiSimilarity>(m.similarity).contexts); },
       [](Method& m, const Value& v) {
         std::get<PmiSimilarity>(m.similarity).contexts = v.count();
       }},
      {"--normalize", "yes|no", "Scale each vector to unit length",
       [](Method& m) { return text(table_of(m).normalize ? "yes" : "no"); },
       [](Method& m, const Value& v) {
         table_of(m).normalize = v.index({"yes", "no"}) == 0;
       }},
      {"--hops", "N", "How far a role looks from its node",
       [](Method& m) { return text(signature<DegreeSignature>(m).hops); },
       [](Method& m, const Value& v) { signature<DegreeSignature>(m).hops = v.count(); }},
      {"--heat-scale", "X", "How long heat spreads; half of it is used too",
       [](Method& m) { return text(signature<WaveletSignature>(m).scales.back()); },
       [](Method& m, const Value& v) {
         const auto scale = static_cast<float>(v.positive());
         if (scale > 100) throw UsageError(v.flag + " is " + v.text + ", but must be at most 100");
         signature<WaveletSignature>(m).scales = {scale / 2, scale};
       }},
      {"--aggregator", "NAME", "mean, sum, max or maxpool", get_aggregator,
       [](Method& m, const Value& v) { stack(m).aggregator = v.one_of(aggregators()); }},
      {"--layers", "N", "Layers, or rounds of aggregation",
       [](Method& m) { return text(widths(m).size() + extra_layers(m)); }, set_layers},
      {"--dropout", "X", "Share of each layer's input to drop",
       [](Method& m) { return text(dropout(m)); },
       [](Method& m, const Value& v) { dropout(m) = v.fraction(); }},
      {"--scale-features", "yes|no", "Make each column's unit and offset not matter",
       [](Method& m) { return text(scale_features(m) ? "yes" : "no"); },
       [](Method& m, const Value& v) {
         scale_features(m) = v.index({"yes", "no"}) == 0;
       }},
      {"--contraction", "X", "Below 1: higher reaches further in the graph",
       [](Method& m) { return text(fixed_point(m).contraction); },
       [](Method& m, const Value& v) { fixed_point(m).contraction = v.fraction(); }},
      {"--tolerance", "X", "Relative error of the fixed point",
       [](Method& m) { return text(fixed_point(m).tolerance); },
       [](Method& m, const Value& v) { fixed_point(m).tolerance = v.fraction(); }},
      {"--first-order", "X", "Weight of keeping neighbours close",
       [](Method& m) { return text(first_order(m)); },
       [](Method& m, const Value& v) { first_order(m) = v.not_negative(); }},
      {"--surfing", "X", "Chance that the surfer takes another step",
       [](Method& m) { return text(surfing(m)); },
       [](Method& m, const Value& v) { surfing(m) = v.fraction(); }},
      {"--fanout", "N,N", "Train on mini-batches: neighbours drawn at each hop", get_fanout,
       set_fanout},
      {"--batch-size", "N", "Nodes (default 1024), or graphs, in a step",
       [](Method& m) { return batch_size(m) == nullptr ? "" : text(*batch_size(m)); },
       set_batch_size},
      {"--epochs,--iter", "N", "Passes over the data", [](Method& m) { return text(m.epochs); },
       [](Method& m, const Value& v) { m.epochs = v.count(); }},
      {"--learning-rate", "X", "Step size",
       [](Method& m) { return text(m.optimizer.learning_rate); },
       [](Method& m, const Value& v) { m.optimizer.learning_rate = v.positive(); }},
      {"--weight-decay", "X", "L2 penalty; in train, auto falls with more labels", get_decay,
       set_decay},
      {"--rare-classes", "yes|no", "Lean towards classes with few nodes",
       [](Method& m) { return text(m.find_rare_classes ? "yes" : "no"); },
       [](Method& m, const Value& v) {
         m.find_rare_classes = v.index({"yes", "no"}) == 0;
       }},
  };
  return table;
}

}  // namespace hopvec::settings

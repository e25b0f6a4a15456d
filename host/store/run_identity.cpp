// Every field of a Method that changes training is listed here. A field that a release adds is left
// out at the value that earlier releases behaved as, so that their checkpoints still resume.
#include "host/store/run_identity.hpp"

#include <fmt/format.h>

#include "host/model/option_names.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/overloaded.hpp"

namespace hopvec {
namespace {

using fmt::to_string;

template <typename Names, typename Enum>
std::string name_of(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

std::string listed(const std::vector<int>& values) {
  return fmt::format("{}", fmt::join(values, ","));
}

Metadata settings_of(const LookupEncoder& encoder) {
  return {{"encoder", "lookup"},
          {"dimensions", to_string(encoder.dimensions)},
          {"context_table", to_string(encoder.context_table)},
          {"halves", to_string(encoder.halves)},
          {"normalize", to_string(encoder.normalize)}};
}

Metadata settings_of(const AggregationEncoder& encoder) {
  return {{"encoder", "aggregation"},
          {"widths", listed(encoder.widths)},
          {"aggregator", name_of(kAggregatorNames, encoder.aggregator)},
          {"combine", name_of(kCombineNames, encoder.combine)},
          {"activation", name_of(kActivationNames, encoder.activation)},
          {"normalize", to_string(encoder.normalize)},
          {"dropout", to_string(encoder.dropout)},
          {"scale_features", to_string(encoder.scale_features)},
          {"dense_layers", to_string(encoder.dense_layers)}};
}

Metadata settings_of(const FixedPointEncoder& encoder) {
  return {{"encoder", "fixed-point"},
          {"dimensions", to_string(encoder.dimensions)},
          {"contraction", to_string(encoder.contraction)},
          {"tolerance", to_string(encoder.tolerance)},
          {"dropout", to_string(encoder.dropout)},
          {"scale_features", to_string(encoder.scale_features)}};
}

Metadata settings_of(const NeighborhoodEncoder& encoder) {
  return {{"encoder", "neighborhood"},
          {"widths", listed(encoder.widths)},
          {"surfing", to_string(encoder.surfing)},
          {"dropout", to_string(encoder.dropout)}};
}

Metadata settings_of(const WalkSimilarity& walks) {
  return {{"similarity", "walks"},
          {"walk_length", to_string(walks.walk_length)},
          {"walks_per_node", to_string(walks.walks_per_node)},
          {"window", to_string(walks.window)},
          {"p", to_string(walks.bias.p)},
          {"q", to_string(walks.bias.q)}};
}

Metadata settings_of(const EdgeSimilarity& /*edges*/) {
  return {{"similarity", "edges"}};
}

Metadata settings_of(const LabelSimilarity& /*labels*/) {
  return {{"similarity", "labels"}};
}

Metadata settings_of(const SubgraphLabelSimilarity& labels) {
  return {{"similarity", "subgraph-labels"},
          {"readout", name_of(kReadoutNames, labels.readout)},
          {"batch_size", to_string(labels.batch_size)}};
}

Metadata settings_of(const RowSimilarity& rows) {
  return {{"similarity", "rows"}, {"first_order", to_string(rows.first_order)}};
}

Metadata settings_of(const CustomSimilarity& custom) {
  return {{"similarity", "custom"}, {"batches_per_epoch", to_string(custom.batches_per_epoch)}};
}

/// The similarities of solvers, which have no checkpoints.
template <typename Solved>
Metadata settings_of(const Solved& /*similarity*/) {
  refuse_checkpoints();
}

Metadata optimization_settings(const Method& method) {
  const OptimizerOptions& optimizer = method.optimizer;
  return {{"decoder", name_of(kDecoderNames, method.decoder)},
          {"loss", name_of(kLossNames, method.loss)},
          {"negatives", to_string(method.negatives)},
          {"epochs", to_string(method.epochs)},
          {"batch_pairs", to_string(method.batch_pairs)},
          {"update_rule", name_of(kUpdateRuleNames, optimizer.rule)},
          {"learning_rate", to_string(optimizer.learning_rate)},
          {"weight_decay", to_string(optimizer.weight_decay)},
          {"beta1", to_string(optimizer.beta1)},
          {"beta2", to_string(optimizer.beta2)},
          {"epsilon", to_string(optimizer.epsilon)}};
}

class Fingerprint {
 public:
  template <typename T>
  Fingerprint& add(const T* values, std::int64_t count) {
    sum_ = extend_crc32(sum_, {reinterpret_cast<const char*>(values), count * sizeof(T)});
    return *this;
  }
  Fingerprint& add(const std::vector<NodeId>& nodes) {
    return add(nodes.data(), std::ssize(nodes));
  }
  Fingerprint& add(CsrView rows) {
    add(rows.offsets, rows.rows + 1).add(rows.indices, rows.entries);
    return rows.weights == nullptr ? *this : add(rows.weights, rows.entries);
  }
  Fingerprint& add(MatrixView<const float> values) {
    for (std::int64_t row = 0; row < values.rows; ++row) add(values.row(row), values.cols);
    return *this;
  }

  [[nodiscard]] std::string after(const std::string& size) const {
    return fmt::format("{}, CRC {:08x}", size, sum_);
  }

 private:
  std::uint32_t sum_ = 0;
};

template <typename View>
std::string described(View view, Fingerprint fingerprint = {}) {
  return fingerprint.add(view).after(fmt::format("{} x {}", view.rows, view.cols));
}

void add_data(const Dataset& data, Metadata& identity) {
  const auto& [graph, features, labels, split, subgraphs] = data;
  identity["graph"] = Fingerprint()
                          .add(graph.outgoing())
                          .after(fmt::format("{} nodes and {} {}edges", graph.nodes(),
                                             graph.edges(), graph.directed() ? "directed " : ""));
  std::visit(Overloaded{[](const std::monostate&) {},
                        [&](const auto& rows) { identity["features"] = described(rows.view()); }},
             features);
  if (labels.rows == 0) return;
  identity["labels"] = described(labels.view());
  identity["split"] = Fingerprint()
                          .add(split.train)
                          .add(split.validation)
                          .add(split.test)
                          .after(fmt::format("{} train, {} val and {} test", split.train.size(),
                                             split.validation.size(), split.test.size()));
  if (subgraphs.rows > 0) identity["subgraphs"] = described(subgraphs.view());
}

}  // namespace

Metadata run_identity(const TrainingSetup& setup) {
  const auto settings = [](const auto& part) { return settings_of(part); };
  Metadata identity = optimization_settings(setup.method);
  identity.merge(std::visit(settings, setup.method.encoder));
  identity.merge(std::visit(settings, setup.method.similarity));
  if (const NeighborSampling& sampling = setup.method.sampling; !sampling.fanout.empty()) {
    identity["fanout"] = listed(sampling.fanout);
    identity["batch_size"] = to_string(sampling.batch_size);
  }
  if (!setup.method.find_rare_classes) identity["find_rare_classes"] = "false";
  const ContextOptions& context = backend_of(setup.context).options();
  identity["seed"] = to_string(setup.options.seed);
  identity["deterministic"] = to_string(context.deterministic);
  identity["strict_fp32"] = to_string(context.precision == Precision::StrictFp32);
  add_data(setup.data, identity);
  if (const WarmStart& start = setup.options.start; !start.embeddings.empty()) {
    identity["initial_embeddings"] =
        described(start.embeddings, Fingerprint().add(start.nodes.data, start.nodes.size));
  }
  return identity;
}

}  // namespace hopvec

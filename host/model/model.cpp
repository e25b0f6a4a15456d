#include "hopvec/model.hpp"

#include <numeric>
#include <utility>

#include "host/graph/weight_unit.hpp"
#include "host/model/answers.hpp"
#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/input.hpp"
#include "host/model/placed_graph.hpp"
#include "host/model/readout.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

enum class Result { Embeddings, Logits };

/// For the caller's whole graph: a batch of its subgraphs has no unit of its own.
Graph as_read_by(const Architecture& architecture, const Graph& graph) {
  return architecture.relative_weights ? in_unit(graph, weight_unit(graph)) : graph;
}

HostMatrix<> infer_in_blocks_that_fit(const NetworkSetup& setup, std::size_t layers) {
  constexpr std::int64_t kMostRows = 4096;
  check_features(setup);
  PlacedGraph graph = place_on_host(setup);
  for (std::int64_t rows = kMostRows;; rows /= 2) {
    try {
      return infer_in_blocks(setup.context, setup.architecture, setup.parameters, graph, layers,
                             rows);
    } catch (const OutOfMemory&) {
      if (rows == 1) throw;
    }
  }
}

/// On the whole graph at once, or if that does not fit and the encoder allows it, in blocks.
HostMatrix<> infer(Context& context, const Model::Data& data, Result result, const Graph& graph,
                   const Features& features, const Csr* subgraphs = nullptr) {
  Parameters parameters(context, tensor_specs(data.architecture), *data.tensors);
  const NetworkSetup setup{context, data.architecture, parameters, graph, features, subgraphs};
  const Encoder& encoder = data.architecture.encoder;
  try {
    const auto network = make_network(setup);
    return result == Result::Logits ? to_host(context, network->forward({})) : network->embed();
  } catch (const OutOfMemory&) {
    if (!runs_on_blocks(encoder) || subgraphs != nullptr) throw;
  }
  return infer_in_blocks_that_fit(setup, result == Result::Logits
                                             ? aggregating_layers(data.architecture)
                                             : std::get<AggregationEncoder>(encoder).widths.size());
}

HostMatrix<> logits_of(Context& context, const Model::Data& data, const Graph& graph,
                       const Features& features, const Csr& subgraphs) {
  require(data.architecture.classes > 0,
          "this model was not trained on labels, so it predicts none");
  const Graph read = as_read_by(data.architecture, graph);
  if (!data.architecture.readout) {
    require(subgraphs.rows == 0, "this model classifies nodes, not subgraphs");
    return infer(context, data, Result::Logits, read, features);
  }
  check_subgraphs(subgraphs, graph.nodes());
  checked_width(features, graph.nodes());
  std::vector<NodeId> all(subgraphs.rows);
  std::iota(all.begin(), all.end(), 0);
  const Dataset batch = batch_of(read, features, subgraphs, {}, all);
  return infer(context, data, Result::Logits, batch.graph, batch.features, &batch.subgraphs);
}

void check_names(const std::vector<std::string>& names, std::int64_t count, const char* what) {
  require(names.empty() || std::ssize(names) == count, "there are {} names for the model's {} {}",
          names.size(), count, what);
}

}  // namespace

std::int64_t Model::feature_width() const {
  return reads_features(data_->architecture.encoder) ? data_->architecture.inputs : 0;
}

bool Model::inductive() const {
  return !std::holds_alternative<LookupEncoder>(data_->architecture.encoder);
}

std::optional<bool> Model::directed() const {
  return data_->directed;
}

std::optional<Reduce> Model::readout() const {
  return data_->architecture.readout;
}

std::int64_t Model::dimensions() const {
  return embedding_width(data_->architecture.encoder);
}

std::int64_t Model::classes() const {
  return data_->architecture.classes;
}

const ModelNames& Model::names() const {
  return data_->names;
}

Model Model::with_names(ModelNames names) const {
  check_names(names.classes, classes(), "classes");
  check_names(names.nodes, feature_width() == 0 ? data_->architecture.inputs : 0, "stored nodes");
  std::int64_t features = 0;
  for (const FeatureColumn& column : names.columns) features += column.features();
  require(names.columns.empty() || features == feature_width(),
          "the columns give {} features, but the model reads {}", features, feature_width());
  Data data = *data_;
  data.names = std::move(names);
  return Model(std::make_shared<Data>(std::move(data)));
}

HostMatrix<> Model::embed(Context& context, const Graph& graph, const Features& features) const {
  if (inductive()) {
    return infer(context, *data_, Result::Embeddings, as_read_by(data_->architecture, graph),
                 features);
  }
  require(graph.nodes() == data_->architecture.inputs,
          "this model is a table of {} nodes, and cannot embed a graph of {}",
          data_->architecture.inputs, graph.nodes());
  return data_->tensors->at(kLookupTable);
}

Csr Model::predict(Context& context, const Graph& graph, const Features& features,
                   const Csr& subgraphs) const {
  return predicted_classes(logits_of(context, *data_, graph, features, subgraphs),
                           data_->architecture.multi_label);
}

HostMatrix<> Model::probabilities(Context& context, const Graph& graph, const Features& features,
                                  const Csr& subgraphs) const {
  return class_probabilities(logits_of(context, *data_, graph, features, subgraphs),
                             data_->architecture.multi_label);
}

}  // namespace hopvec

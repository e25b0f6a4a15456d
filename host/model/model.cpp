#include "hopvec/model.hpp"

#include <algorithm>
#include <utility>

#include "host/model/model_data.hpp"
#include "host/model/network.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

bool is_lookup(const Model::Data& data) {
  return std::holds_alternative<LookupEncoder>(data.architecture.encoder);
}

using Result = MatrixView<const float> (Network::*)() const;

HostMatrix<> run(Context& context, const Model::Data& data, const Graph& graph,
                 const Features& features, Result result) {
  Parameters parameters(context, tensor_specs(data.architecture), *data.tensors);
  const auto network = make_network(context, data.architecture, graph, features, parameters);
  network->forward({});
  return to_host(context, ((*network).*result)());
}

void check_names(const std::vector<std::string>& names, std::int64_t count, const char* what) {
  require(names.empty() || std::ssize(names) == count, "there are {} names for the model's {} {}",
          names.size(), count, what);
}

}  // namespace

Model::Model(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

std::int64_t Model::feature_width() const {
  return is_lookup(*data_) ? 0 : data_->architecture.inputs;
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
  return Model(std::make_shared<Data>(Data{data_->architecture, data_->tensors, std::move(names)}));
}

HostMatrix<> Model::embed(Context& context, const Graph& graph, const Features& features) const {
  if (!is_lookup(*data_)) return run(context, *data_, graph, features, &Network::embeddings);
  require(graph.nodes() == data_->architecture.inputs,
          "this model is a table of {} nodes, and cannot embed a graph of {}",
          data_->architecture.inputs, graph.nodes());
  return data_->tensors->at(kLookupTable);
}

Csr Model::predict(Context& context, const Graph& graph, const Features& features) const {
  require(classes() > 0, "this model was not trained on labels, so it predicts none");
  const HostMatrix<> logits = run(context, *data_, graph, features, &Network::outputs);
  Csr predicted{logits.rows, logits.cols};
  for (std::int64_t node = 0; node < logits.rows; ++node) {
    const float* row = logits.view().row(node);
    if (data_->architecture.multi_label) {
      for (NodeId label = 0; label < logits.cols; ++label) {
        if (row[label] > 0) predicted.indices.push_back(label);
      }
    } else {
      predicted.indices.push_back(std::max_element(row, row + logits.cols) - row);
    }
    predicted.offsets.push_back(std::ssize(predicted.indices));
  }
  return predicted;
}

}  // namespace hopvec

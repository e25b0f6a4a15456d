#include "host/training/trained_network.hpp"

#include <utility>

namespace hopvec {

TrainedNetwork::TrainedNetwork(const TrainingSetup& setup, Architecture architecture)
    : context_(setup.context),
      seed_(setup.options.seed),
      architecture_(std::move(architecture)),
      parameters_(context_, tensor_specs(architecture_), seed_),
      optimizer_(context_, 1, parameters_.values().cols, setup.method.optimizer),
      network_(make_network(context_, architecture_, setup.data.graph, setup.data.features,
                            parameters_)),
      output_gradient_(context_, network_->outputs().rows, network_->outputs().cols),
      counter_(context_, 1) {
  zero(context_, counter_.view());
}

MatrixView<const float> TrainedNetwork::forward() {
  network_->forward(training_pass());
  return network_->outputs();
}

void TrainedNetwork::descend() {
  network_->backward(training_pass(), output_gradient_.view());
  optimizer_.update(context_, parameters_.values(), parameters_.gradients(), step());
  advance(context_, counter_.view());
}

MatrixView<const float> TrainedNetwork::infer() {
  network_->forward({});
  return network_->outputs();
}

HostMatrix<> TrainedNetwork::embeddings() {
  infer();
  return to_host(context_, network_->embeddings());
}

Model::Data TrainedNetwork::model() {
  return {architecture_, std::make_shared<Tensors>(parameters_.download(context_))};
}

}  // namespace hopvec

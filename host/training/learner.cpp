#include "host/training/learner.hpp"

#include <utility>

#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/store/checkpoint.hpp"

namespace hopvec {
namespace {

std::vector<TensorSpec> joined(std::vector<TensorSpec> first,
                               const std::vector<TensorSpec>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Architecture architecture_for(const TrainingSetup& setup) {
  const Encoder& encoder = setup.method.encoder;
  const bool row_sums = reads_features(encoder) && !decides_to_scale_columns(*setup.decisions);
  return architecture_for(encoder, setup.data, row_sums ? fit_row_sums : fit_scaling);
}

Learner::Learner(const TrainingSetup& setup, Architecture architecture,
                 const std::vector<TensorSpec>& extra)
    : context_(setup.context),
      job_(setup.job),
      seed_(setup.options.seed),
      architecture_(std::move(architecture)),
      parameters_(context_, joined(tensor_specs(architecture_), extra), seed_),
      optimizer_(context_, 1, parameters_.values().cols, setup.method.optimizer),
      counter_(context_, 1) {
  zero(context_, counter_.view());
}

std::unique_ptr<Network> Learner::network_on(const Dataset& data, const Csr* neighborhoods) {
  return make_network({context_, architecture_, parameters_, data.graph, data.features,
                       &data.subgraphs, neighborhoods});
}

void Learner::descend(Network& network, float weight) {
  network.backward(pass());
  if (job_.ranks() > 1) {
    const MatrixView<float> gradients = parameters_.gradients();
    scale(context_, weight, gradients, gradients);
    job_.sum(context_, gradients);
    job_.count({.peak_table_bytes = gradients.cols * std::int64_t{sizeof(float)}});
  }
  optimizer_.update(context_, parameters_.values(), parameters_.gradients(), pass().step);
  advance(context_, counter_.view());
}

std::function<void()> Learner::recorded(const Network& network, std::function<void()> work) {
  const bool waits = network.waits() || job_.ranks() > 1;
  return waits ? std::move(work) : backend_of(context_).replayable(std::move(work));
}

TrainingState Learner::state() {
  TrainingState state{{"parameters", parameters_.values()}, {"updates", counter_.view()}};
  add_prefixed(state, "parameters.", OptimizerAccess::state(optimizer_));
  return state;
}

Model::Data Learner::model() {
  auto tensors = std::make_shared<Tensors>();
  for (const TensorSpec& spec : tensor_specs(architecture_)) {
    (*tensors)[spec.name] = to_host(context_, parameters_[spec.name].value);
  }
  return {architecture_, tensors};
}

}  // namespace hopvec

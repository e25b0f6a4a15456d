#pragma once

#include <cstdint>
#include <memory>

#include "hopvec/ops/optimizer.hpp"
#include "host/model/network.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// A network with all that gradient descent on it needs. Its step counter is on the device, so
/// forward(), a loss and descend() can be recorded once and replayed.
class TrainedNetwork {
 public:
  TrainedNetwork(const TrainingSetup& setup, Architecture architecture);

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] Step step() const { return {0, counter_.view()}; }

  /// A training pass. Returns the outputs.
  MatrixView<const float> forward();
  /// Where the loss puts the outputs' gradient.
  [[nodiscard]] MatrixView<float> output_gradient() { return output_gradient_.view(); }
  /// Ends the step: the backward pass, and the update.
  void descend();

  /// A pass without dropout. Returns the outputs.
  MatrixView<const float> infer();
  [[nodiscard]] HostMatrix<> embeddings();
  [[nodiscard]] Model::Data model();

 private:
  [[nodiscard]] Pass training_pass() const { return {true, seed_, step()}; }

  Context context_;
  std::uint64_t seed_;
  Architecture architecture_;
  Parameters parameters_;
  Optimizer optimizer_;
  std::unique_ptr<Network> network_;
  Matrix<> output_gradient_;
  Buffer<std::uint64_t> counter_;
};

}  // namespace hopvec

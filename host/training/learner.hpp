#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "hopvec/ops/optimizer.hpp"
#include "host/model/encoders.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// Of the run's encoder, on its data.
Architecture architecture_for(const TrainingSetup& setup);

/// An architecture's parameters with their optimiser. Its step counter is on the device, so a step
/// can be recorded once and replayed.
class Learner {
 public:
  /// `extra` are trained too, but are no part of the model.
  Learner(const TrainingSetup& setup, Architecture architecture,
          const std::vector<TensorSpec>& extra = {});

  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] Pass pass() const { return {true, seed_, {0, counter_.view()}}; }

  /// It shares these parameters.
  [[nodiscard]] std::unique_ptr<Network> network_on(const Dataset& data,
                                                    const Csr* neighborhoods = nullptr);
  /// Ends a step whose loss has set the network's output gradient. Among several processes, the
  /// gradient is the sum of each one's times its `weight`.
  void descend(Network& network, float weight = 1);
  /// `work`, replayed if the device and the network allow it.
  [[nodiscard]] std::function<void()> recorded(const Network& network, std::function<void()> work);

  [[nodiscard]] TrainingState state();
  [[nodiscard]] Model::Data model();

 private:
  Context context_;
  Job& job_;
  std::uint64_t seed_;
  Architecture architecture_;
  Parameters parameters_;
  Optimizer optimizer_;
  Buffer<std::uint64_t> counter_;
};

}  // namespace hopvec

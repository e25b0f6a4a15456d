#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "host/training/batches/batches.hpp"

namespace hopvec {

/// What the encoder gave for a batch. Only a lookup encoder has a second table, for the targets.
struct Encoded {
  PairTables<const float> outputs;
  PairTables<float> gradients;
  bool zeroed = false;  ///< Whether the gradients are 0, or else hold anything.
};

/// A loss of the encoder's outputs.
class Objective {
 public:
  virtual ~Objective() = default;

  /// Queues the loss, and the gradients of the outputs and of its own parameters. It may be
  /// replayed.
  virtual void differentiate(const Batch& batch, const Encoded& encoded, const Pass& pass) = 0;
  /// Follows each step. `count` is from Seeds::draw.
  virtual void end_step(std::int64_t /*number*/, std::int64_t /*count*/) {}
  /// The rows of a table that the latest step gave a gradient, unless they are the batch's pairs.
  [[nodiscard]] virtual Span<const NodeId> changed_rows() const { return {}; }
  virtual void set_temperature(float /*temperature*/) {}
  /// These are as in Training.
  virtual double end_epoch(int epoch) = 0;
  virtual void complete(TrainingReport& /*report*/) {}
  [[nodiscard]] virtual TrainingState state() { return {}; }
  /// Runs `action` while the parameters are the result, which need not be the latest ones.
  virtual void with_result(const std::function<void()>& action) { action(); }
};

/// What an objective may settle before the parameters are made.
struct Design {
  Architecture architecture;
  std::vector<TensorSpec> tensors = {};  ///< Its own. The model's are then put before them.
  Csr neighborhoods = {};                ///< As in NetworkSetup.
};

std::unique_ptr<Objective> make_pair_objective(const TrainingSetup& setup, const Batches& batches);
/// For the setup's links. It outlasts their batches.
std::unique_ptr<Objective> make_link_objective(const TrainingSetup& setup);

void design_for_labels(const TrainingSetup& setup, Design& design);
std::unique_ptr<Objective> make_label_objective(const TrainingSetup& setup,
                                                const NetworkSetup& network, Batches& batches);

void design_for_rows(const TrainingSetup& setup, Design& design);
std::unique_ptr<Objective> make_row_objective(const TrainingSetup& setup,
                                              const NetworkSetup& network, Batches& batches);

}  // namespace hopvec

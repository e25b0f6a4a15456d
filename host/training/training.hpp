#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hopvec/trainer.hpp"
#include "host/distributed/job.hpp"
#include "host/model/model_data.hpp"
#include "host/store/decisions.hpp"
#include "host/store/state.hpp"
#include "host/training/final_table.hpp"
#include "host/training/warm_start.hpp"

namespace hopvec {

struct LinkStretch;

/// What every kind of training starts from. The references last only for its constructor.
struct TrainingSetup {
  Context& context;
  const Method& method;
  const Dataset& data;
  TrainerOptions options;
  bool streamed = false;  ///< Sampled batches leave the graph and the features in host memory.
  std::shared_ptr<Decisions> decisions = std::make_shared<Decisions>();  ///< One for the whole run.
  Job& job;                            ///< It outlives the training.
  const LinkStretch* links = nullptr;  ///< For ranking edges: those that the next steps take.
};

/// One way to optimise a method. Trainer runs the loop. Every rank of a job makes each call.
class Training {
 public:
  virtual ~Training() = default;

  [[nodiscard]] virtual std::int64_t steps_per_epoch() const = 0;
  /// No step after this many allocates.
  [[nodiscard]] virtual std::int64_t distinct_steps() const { return 1; }
  /// Before the first step: it may take this much more of the device, to be faster.
  virtual void use_spare_memory(double /*bytes*/) {}
  /// Queues a step. They are numbered from 0, through all the epochs.
  virtual void step(std::int64_t number) = 0;
  /// Waits for the device, and returns the mean loss of the epoch, which counts from 1.
  virtual double end_epoch(int epoch) = 0;
  /// Whether that epoch was the last that is of use.
  [[nodiscard]] virtual bool has_converged() const { return false; }
  /// Adds what this kind of training knows beyond the loss.
  virtual void complete(TrainingReport& /*report*/) {}

  /// All that a later step or result reads and the constructor would not give again. It is asked
  /// for between steps, before each save and before a restore.
  [[nodiscard]] virtual TrainingState state() {
    throw Error("this kind of training has no checkpoints; run it without one");
  }
  /// Those that state() would follow, which may be a few behind.
  [[nodiscard]] virtual std::int64_t steps_in_state(std::int64_t steps_done) const {
    return steps_done;
  }
  /// Before and after a checkpoint overwrites state(), if no step has been taken.
  virtual void seek(std::int64_t /*steps_done*/) {}
  virtual void restored() {}
  /// How the memory limit has cut up its work, where that changes the result's bits.
  [[nodiscard]] virtual Metadata layout() const { return {}; }
  /// Overwrites the first embeddings with rows of their width.
  virtual void start_from(const StartingRows& /*rows*/) {
    throw Error("only a lookup table that is trained by gradient steps can start from embeddings");
  }

  [[nodiscard]] virtual HostMatrix<> embeddings() = 0;
  /// The same in blocks, which are right on the first rank. Without `take`, it does only what that
  /// rank needs of the others.
  virtual void read(const TakeBlock& take) {
    const HostMatrix<> whole = embeddings();
    if (take) take(whole.view());
  }
  /// The same, if they can be left on the device. Nothing will be called afterwards.
  [[nodiscard]] virtual Matrix<>* last_table() { return nullptr; }
  /// The same, as a view that lasts as long as the training. Empty if they are made on the host.
  [[nodiscard]] virtual MatrixView<const float> last_view() {
    const Matrix<>* table = last_table();
    return table == nullptr ? MatrixView<const float>{} : table->view();
  }
  /// None for an encoder with a table, whose model is its embeddings.
  [[nodiscard]] virtual std::optional<Model::Data> model() { return {}; }
  /// What such a model has beside them.
  [[nodiscard]] virtual HostMatrix<> relations() { return {}; }
};

/// Whichever of the kinds below suits the method. The method has passed check_method().
std::unique_ptr<Training> make_training(const TrainingSetup& setup);
/// The same, streamed if only that fits the context's memory limit. Throws OutOfMemory, with what
/// the job needs and what there is, if it cannot fit.
std::unique_ptr<Training> make_within_limit(const TrainingSetup& setup);

/// Gradient steps, which another training may steer between them.
class SteeredTraining : public Training {
 public:
  /// Takes its next batches from other links, and another graph of the same nodes.
  virtual void rebatch(const TrainingSetup& setup) = 0;
  virtual void set_rates(float learning_rate, float temperature) = 0;
  /// All that it learns.
  [[nodiscard]] virtual MatrixView<float> parameters() = 0;
};

/// Any batch source, encoder and objective, by gradient steps.
std::unique_ptr<SteeredTraining> make_descent(const TrainingSetup& setup);
/// Those that rank edges, for as long as held-out ones gain.
std::unique_ptr<Training> make_link_training(const TrainingSetup& setup);
/// A lookup encoder on walks, by the fused skip-gram update.
std::unique_ptr<Training> make_skipgram_training(const TrainingSetup& setup);
/// A lookup encoder for roles, Katz, PMI or Loss::Spectral, by a solver.
std::unique_ptr<Training> make_solved_training(const TrainingSetup& setup);
/// A lookup encoder whose two halves are trained apart.
std::unique_ptr<Training> make_halved_training(const TrainingSetup& setup);

}  // namespace hopvec

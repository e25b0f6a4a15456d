#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/dataset.hpp"
#include "hopvec/method.hpp"
#include "hopvec/model.hpp"
#include "hopvec/ops/tune.hpp"

namespace hopvec {

class Job;

struct Progress {
  std::int64_t steps_done = 0;  ///< Queued on the device, which may be a little behind.
  std::int64_t steps = 0;
};

/// Called after each step. Returning false stops training; a later fit() carries on from there.
using ProgressCallback = std::function<bool(const Progress&)>;

/// fit() replaces the file, whole or not at all, at an interval and whenever it returns.
struct CheckpointOptions {
  std::filesystem::path path = {};  ///< Empty means no checkpoints.
  double seconds = 300;             ///< Of training between two saves.
  /// Continue from the file, if it exists. In a deterministic context the result has the same bits
  /// as that of a run that never stopped.
  bool resume = false;
};

/// Earlier embeddings for a lookup encoder to start from, in host memory that only Trainer's
/// constructor reads. A node that has none starts from the mean of its neighbours that do.
struct WarmStart {
  MatrixView<const float> embeddings = {};
  /// Each row's node, or kNoNode. Empty means that row i is node i.
  Span<const NodeId> nodes = {};
};

struct TrainerOptions {
  std::uint64_t seed = 0;
  CheckpointOptions checkpoint = {};
  WarmStart start = {};
  /// MPI_Comm_c2f() of the processes that train together, each with the same method, data and
  /// options, and a context on a device of its own. All must then make the same calls of their
  /// trainers in the same order. An error in one is thrown in all, and ends their trainers' use.
  std::optional<int> communicator = {};
};

/// Counts of nodes, or subgraphs, for one class. A ratio of none to none is 0.
struct ClassScore {
  std::int64_t actual = 0;
  std::int64_t predicted = 0;
  std::int64_t hits = 0;

  [[nodiscard]] double precision() const { return hits_among(predicted); }
  [[nodiscard]] double recall() const { return hits_among(actual); }
  [[nodiscard]] double f1() const { return 2 * hits_among(actual + predicted); }

 private:
  [[nodiscard]] double hits_among(std::int64_t count) const {
    return count == 0 ? 0 : static_cast<double>(hits) / static_cast<double>(count);
  }
};

struct RegressionScore {
  double rmse = 0;  ///< In the targets' unit.
  double r2 = 0;    ///< 1 is perfect, and 0 is as good as their mean. NaN if they are all equal.
};

struct TrainingReport {
  int epochs = 0;   ///< Completed.
  double loss = 0;  ///< The mean for a pair or a training node, in the latest epoch.
  /// With labels: the epoch, from 1, whose parameters were kept. It is the best on the validation
  /// nodes, or the last if there are none.
  std::optional<int> best_epoch = {};
  /// At that epoch, for each part of the split that has nodes. With Loss::Logistic it is micro-F1.
  std::optional<double> train_accuracy = {};
  std::optional<double> validation_accuracy = {};
  std::optional<double> test_accuracy = {};
  /// For an iterative solver: whether it reached its tolerance.
  std::optional<bool> converged = {};
  /// If there are test nodes: each class's score, and the mean F1 of those that occur or are
  /// predicted there.
  std::vector<ClassScore> test_classes = {};
  std::optional<double> test_macro_f1 = {};
  /// The test_accuracy of giving every test node the class that is commonest among them.
  std::optional<double> majority_accuracy = {};
  std::vector<NodeId> rare_classes = {};  ///< See Method::find_rare_classes.
  double weight_decay = 0;                ///< As used. See kDecayByLabels.
  std::vector<TunedGather> tuned = {};    ///< See ContextOptions::tune.
  /// In place of the accuracies, for a regression. Its loss is in units of the targets' variance.
  std::optional<RegressionScore> train_fit = {};
  std::optional<RegressionScore> validation_fit = {};
  std::optional<RegressionScore> test_fit = {};
  /// For ranking edges, if some were held out: their mean 10 / (9 + rank) at best_epoch.
  std::optional<double> validation_score = {};
  std::optional<double> temperature = {};  ///< As used.
};

/// Owns a method's device buffers and runs its optimisation loop.
class Trainer {
 public:
  /// Copies what it needs of `data` to the device. Throws Error if the method's parts do not go
  /// together, the data lacks what they read, or a checkpoint to resume is damaged or another
  /// run's.
  HOPVEC_API Trainer(Context& context, const Method& method, const Dataset& data,
                     const TrainerOptions& options = {});
  HOPVEC_API Trainer(Trainer&&) noexcept;
  HOPVEC_API Trainer& operator=(Trainer&&) noexcept;
  HOPVEC_API ~Trainer();

  /// Throws Error if the loss stops being finite, or a checkpoint cannot be written.
  HOPVEC_API TrainingReport fit(const ProgressCallback& progress = {});
  [[nodiscard]] HOPVEC_API Progress progress() const;

  /// nodes x dimensions, for the training graph.
  [[nodiscard]] HOPVEC_API HostMatrix<> embeddings();
  /// The same, and the end of the trainer, which lets it free memory before it makes the copy.
  [[nodiscard]] HOPVEC_API HostMatrix<> finish() &&;
  /// The same, into the caller's memory on the host or the device, as Model::embed_into().
  HOPVEC_API void finish_into(MatrixView<float> out) &&;
  /// Gives `take` the same rows in order, in blocks that last for the call. Of several processes
  /// only the first is given any, and none holds all of a table that they shard.
  HOPVEC_API void read_embeddings(const std::function<void(MatrixView<const float> block)>& take);
  [[nodiscard]] HOPVEC_API Model model();

 private:
  friend struct TrainerAccess;
  struct State;
  /// Without a job, it makes one of this process alone.
  Trainer(Context& context, const Method& method, const Dataset& data,
          const TrainerOptions& options, Job* job);

  std::unique_ptr<State> state_;
};

}  // namespace hopvec

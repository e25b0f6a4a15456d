#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string_view>

#include "hopvec/trainer.hpp"
#include "host/distributed/job.hpp"
#include "host/store/decisions.hpp"
#include "host/store/state.hpp"

namespace hopvec {

/// False for a run that began in a version 1 checkpoint, whose features were plain numbers.
bool decides_to_scale_columns(Decisions& decisions);

/// One run's checkpoint file. Only a job's first rank opens it, but every rank makes each call that
/// has the job. docs/large-graphs/checkpoints.md states the format, which every later version must
/// read.
class Checkpoint {
 public:
  /// Throws Error if the options start afresh over a file that is not a finished run's checkpoint.
  /// `resume` is the caller's name for that option.
  static void check_replaceable(const CheckpointOptions& options,
                                std::string_view resume = "CheckpointOptions::resume");
  /// Those of the checkpoint that the options resume, if there is one.
  static Decisions decisions(const CheckpointOptions& options, Job& job);

  /// For the run with that run_identity(). Throws Error if the file could not be written. A run may
  /// resume with other steps or another `layout`, unless it is deterministic and has as many ranks,
  /// as it then promises the same bytes.
  Checkpoint(Context& context, Job& job, CheckpointOptions options, Metadata identity,
             const Decisions& decisions, std::int64_t steps_per_epoch, const Metadata& layout);

  /// If the options ask to resume and the file exists, overwrites what `state_at` gives for the
  /// step to go on from, and returns true. If epochs were cut into other steps, that one is as far
  /// through its epoch. Throws Error if the file is damaged or belongs to another run.
  bool resume(const std::function<TrainingState(std::int64_t steps_done)>& state_at);
  /// Whether the interval has passed since the end of the last save.
  [[nodiscard]] bool due() const;
  /// Throws Error if a file that is no checkpoint has taken the path since the run began.
  void save(std::int64_t steps_done, TrainingState state);

 private:
  /// The step to go on from.
  [[nodiscard]] std::int64_t check_run(const SafetensorsFile& file) const;

  Context context_;
  Job* job_;
  CheckpointOptions options_;
  Metadata identity_;
  std::int64_t steps_per_epoch_;
  Decisions::Values decided_;
  std::chrono::steady_clock::time_point saved_at_;
  std::filesystem::file_time_type known_file_;  ///< When the file that we last saw was written.
};

}  // namespace hopvec

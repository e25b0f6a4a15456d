#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>

#include "hopvec/trainer.hpp"
#include "host/store/decisions.hpp"
#include "host/store/state.hpp"

namespace hopvec {

/// False for a run that began in a version 1 checkpoint, whose features were plain numbers.
bool decides_to_scale_columns(Decisions& decisions);

/// One run's checkpoint file. State moves through the host in small pieces, so it costs no memory
/// to speak of. docs/large-graphs/checkpoints.md states the format, which every later version must
/// read.
class Checkpoint {
 public:
  /// Throws Error if the options start afresh over a file that is not a finished run's checkpoint.
  /// `resume` is the caller's name for that option.
  static void check_replaceable(const CheckpointOptions& options,
                                std::string_view resume = "CheckpointOptions::resume");
  /// Those of the checkpoint that the options resume, if there is one.
  static Decisions decisions(const CheckpointOptions& options);

  /// How training cut up its work. A CPU and a GPU may cut an epoch differently, and a step's
  /// number would then mean another walk.
  struct Layout {
    std::int64_t steps_per_epoch = 1;
    int partitions = 1;
    bool streamed = false;
  };

  /// For the run with that run_identity(). Throws Error if the file could not be written.
  Checkpoint(Context& context, CheckpointOptions options, Metadata identity,
             const Decisions& decisions, const Layout& layout);

  /// Overwrites `state`, if the options ask to resume and the file exists. Throws Error if that is
  /// damaged or belongs to another run.
  void resume(const TrainingState& state);
  /// Whether the interval has passed since the end of the last save.
  [[nodiscard]] bool due() const;
  /// Throws Error if a file that is no checkpoint has taken the path since the run began.
  void save(const TrainingState& state);

 private:
  Context context_;
  CheckpointOptions options_;
  Metadata identity_;
  Decisions::Values decided_;
  std::chrono::steady_clock::time_point saved_at_;
  std::filesystem::file_time_type known_file_;  ///< When the file that we last saw was written.
};

}  // namespace hopvec

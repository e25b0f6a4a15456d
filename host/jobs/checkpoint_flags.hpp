#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hopvec/trainer.hpp"
#include "host/jobs/method_flags.hpp"

namespace hopvec::jobs {

struct CheckpointFlags {
  std::string path;
  std::optional<double> seconds;
  bool resume = false;

  FlagGroup group(MethodFlags& methods);
  /// Throws UsageError on a flag that would be ignored, and Error on a file that would be lost.
  [[nodiscard]] CheckpointOptions options(const Job& job) const;
  /// Throws UsageError, ending with `reason`, if any of them was given.
  void refuse(std::string_view reason) const;
};

/// Runs the trainer behind a progress bar. With a checkpoint, an interrupt waits until it is saved.
TrainingReport fit_saving(Trainer& trainer, const std::string& title,
                          const CheckpointOptions& checkpoint, Report& report);

}  // namespace hopvec::jobs

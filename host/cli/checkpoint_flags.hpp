#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hopvec/trainer.hpp"
#include "host/cli/method_flags.hpp"

namespace hopvec::cli {

struct CheckpointFlags {
  std::string path;
  std::optional<double> seconds;
  bool resume = false;

  FlagGroup group(MethodFlags& methods);
  /// Throws UsageError on a flag that would be ignored, and Error on a file that would be lost.
  [[nodiscard]] CheckpointOptions options() const;
  /// Throws UsageError, ending with `reason`, if any of them was given.
  void refuse(std::string_view reason) const;
};

/// Runs the trainer behind a progress bar. With a checkpoint, SIGINT and SIGTERM end the process
/// only once it is saved. A further SIGINT, a second or more later, ends it at once.
TrainingReport fit_saving(Trainer& trainer, const std::string& title,
                          const CheckpointOptions& checkpoint, Report& report);

}  // namespace hopvec::cli

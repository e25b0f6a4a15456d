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

/// While it lives, SIGINT and SIGTERM are only noted, so that training can save first. A further
/// SIGINT, a second or more later, ends the process at once.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  [[nodiscard]] static bool caught();
  /// Ends the process as the signal would have, which is what a shell or a scheduler expects.
  [[noreturn]] static void end_process();
};

}  // namespace hopvec::cli

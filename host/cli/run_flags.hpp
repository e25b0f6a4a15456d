#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/trainer.hpp"
#include "host/cli/command.hpp"
#include "host/cli/method_flags.hpp"

namespace hopvec::cli {

Flag seed_flag(std::uint64_t& seed);

/// Where and how a command computes.
struct RunFlags {
  std::string device = "auto";
  int workers = 0;
  std::uint64_t seed = 0;
  bool deterministic = false;
  bool strict_fp32 = false;
  std::size_t memory_limit = 0;  ///< 0 takes what is free.

  /// With `methods`, it includes the flags that only some of them take.
  FlagGroup group(MethodFlags* methods = nullptr);
};

/// Says what the model makes of its features.
void report_scaling(const Model& model, Report& report);

/// Makes a trainer, in the phase "plan", which ends when the device is ready for the first step.
Trainer plan(Context& context, const Method& method, const Dataset& data,
             const TrainerOptions& options, Report& report);

/// Runs the trainer behind a progress bar, and reports the loss. With a checkpoint,
/// SIGINT and SIGTERM end the process only once it is saved.
TrainingReport fit(Trainer& trainer, const MethodEntry& entry, const Method& method,
                   const CheckpointOptions& checkpoint, Report& report);

/// Throws UsageError if two of the paths would get in each other's way. Empty ones are ignored.
void check_paths(const std::vector<std::string>& inputs, std::vector<std::string> outputs,
                 const Report& report);

/// Runs `write`, so that all of the `outputs` are replaced or none is. Beside a pipe each is
/// replaced on its own, since a reader that leaves early, as head(1) does, ends the process.
void write_outputs(const std::vector<std::string>& outputs, const std::function<void()>& write);

}  // namespace hopvec::cli

#include "host/jobs/checkpoint_flags.hpp"

#include <fmt/core.h>

#include "host/store/checkpoint.hpp"

namespace hopvec::jobs {
namespace {

struct DeferredInterrupts {
  DeferredInterrupts() { frontend().defer_interrupts(true); }
  ~DeferredInterrupts() { frontend().defer_interrupts(false); }
};

}  // namespace

FlagGroup CheckpointFlags::group(MethodFlags& methods) {
  return {"Checkpoints",
          {methods.restricted(text_flag("--checkpoint", "FILE",
                                        "Save progress here, also on SIGINT or SIGTERM", path)),
           {"--checkpoint-every", "SECONDS",
            fmt::format("Between saves (default {:g})", CheckpointOptions{}.seconds),
            [this](const Value& value) { seconds = value.not_negative(); }},
           switch_flag("--resume", "Continue from the checkpoint, if there is one", resume)}};
}

CheckpointOptions CheckpointFlags::options(const Job& job) const {
  if (path.empty()) refuse("without --checkpoint FILE");
  if (path == "-") throw UsageError("a checkpoint cannot go to standard output");
  CheckpointOptions options{path, seconds.value_or(CheckpointOptions{}.seconds), resume};
  // Before a large graph is read.
  if (job.rank() == 0) Checkpoint::check_replaceable(options, "--resume");
  return options;
}

void CheckpointFlags::refuse(std::string_view reason) const {
  if (path.empty() && !resume && !seconds) return;
  const char* flag = !path.empty() ? "--checkpoint" : resume ? "--resume" : "--checkpoint-every";
  throw UsageError(fmt::format("{} has no effect {}", flag, reason));
}

TrainingReport fit_saving(Trainer& trainer, const std::string& title,
                          const CheckpointOptions& checkpoint, Report& report) {
  const auto place = [&] {
    return fmt::format("step {} of {}", trainer.progress().steps_done, trainer.progress().steps);
  };
  const std::string path = checkpoint.path.string();
  std::optional<DeferredInterrupts> signals;
  if (!path.empty()) signals.emplace();
  const std::int64_t first = trainer.progress().steps_done;
  if (checkpoint.resume) {
    // Among other ranks, a checkpoint's first step may round down to none.
    std::error_code ignored;
    say(std::filesystem::exists(checkpoint.path, ignored)
            ? fmt::format("resuming from {} after {}", path, place())
            : fmt::format("there is no {} yet, so training starts afresh", path));
    report.add_detail("resumed_steps", first);
  }
  std::optional<ProgressBar> bar(title);
  TrainingReport result = trainer.fit([&](const Progress& progress) {
    bar->update(progress.steps_done - first, progress.steps - first);
    return !frontend().interrupted();
  });
  bar.reset();
  signals.reset();
  if (!report.job().any(frontend().interrupted())) return result;
  say(fmt::format("stopped after {}; --resume continues from {}", place(), path));
  frontend().stop();
  return result;
}

}  // namespace hopvec::jobs

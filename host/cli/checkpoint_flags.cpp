#include "host/cli/checkpoint_flags.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "host/store/checkpoint.hpp"

namespace hopvec::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Any thread may run the handler.
std::atomic<int> caught_signal = 0;
std::atomic<Clock::time_point> caught_at = Clock::time_point::max();
struct sigaction earlier_interrupt {};
struct sigaction earlier_terminate {};

/// Ends the process as the signal would have, which is what a shell or a scheduler expects.
[[noreturn]] void end_process() {
  constexpr int kShellStatusOfSignals = 128;
  std::raise(caught_signal);
  // The signal is ignored in a script's background job, and by a container's first process.
  std::_Exit(kShellStatusOfSignals + caught_signal);
}

void note_signal(int number) {
  // A quick repeat does not hurry it, because timeout(1) and schedulers send their signals twice.
  const bool insists =
      number == SIGINT && Clock::now() - std::chrono::seconds(1) > caught_at.load();
  const bool first = caught_signal.exchange(number) == 0;
  if (insists) {
    sigaction(SIGINT, &earlier_interrupt, nullptr);
    end_process();
  }
  if (!first) return;
  caught_at = Clock::now();
  constexpr std::string_view kMessage =
      "hopvec: saving after this step; another Ctrl-C stops without saving\n";
  if (number == SIGINT) std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
}

/// While it lives, SIGINT and SIGTERM are only noted.
struct DeferredSignals {
  DeferredSignals() {
    struct sigaction action {};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART | SA_NODEFER;
    sigaction(SIGINT, &action, &earlier_interrupt);
    sigaction(SIGTERM, &action, &earlier_terminate);
  }
  ~DeferredSignals() {
    sigaction(SIGINT, &earlier_interrupt, nullptr);
    sigaction(SIGTERM, &earlier_terminate, nullptr);
  }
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

CheckpointOptions CheckpointFlags::options() const {
  if (path.empty()) refuse("without --checkpoint FILE");
  if (path == "-") throw UsageError("a checkpoint cannot go to standard output");
  CheckpointOptions options{path, seconds.value_or(CheckpointOptions{}.seconds), resume};
  Checkpoint::check_replaceable(options, "--resume");  // Before a large graph is read.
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
  std::optional<DeferredSignals> signals;
  if (!path.empty()) signals.emplace();
  const std::int64_t first = trainer.progress().steps_done;
  if (checkpoint.resume) {
    say(first > 0 ? fmt::format("resuming from {} after {}", path, place())
                  : fmt::format("there is no {} yet, so training starts afresh", path));
    report.add_detail("resumed_steps", first);
  }
  std::optional<ProgressBar> bar(title);
  TrainingReport result = trainer.fit([&](const Progress& progress) {
    bar->update(progress.steps_done - first, progress.steps - first);
    return caught_signal == 0;
  });
  bar.reset();
  signals.reset();
  if (caught_signal == 0) return result;
  say(fmt::format("stopped after {}; --resume continues from {}", place(), path));
  end_process();
}

}  // namespace hopvec::cli

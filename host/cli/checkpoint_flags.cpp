#include "host/cli/checkpoint_flags.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "host/cli/report.hpp"

namespace hopvec::cli {
namespace {

std::atomic<int> caught_signal = 0;  // Any thread may run the handler.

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
  std::error_code ignored;
  if (!resume && std::filesystem::is_regular_file(path, ignored)) {
    say(fmt::format("the first save will replace {}; --resume would continue from it", path));
  }
  return {path, seconds.value_or(CheckpointOptions{}.seconds), resume};
}

void CheckpointFlags::refuse(std::string_view reason) const {
  if (path.empty() && !resume && !seconds) return;
  const char* flag = !path.empty() ? "--checkpoint" : resume ? "--resume" : "--checkpoint-every";
  throw UsageError(fmt::format("{} has no effect {}", flag, reason));
}

// A repeated signal does not hurry it, because timeout(1) and schedulers send theirs twice.
DeferredSignals::DeferredSignals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { caught_signal = number; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_terminate_);
}

DeferredSignals::~DeferredSignals() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

bool DeferredSignals::caught() {
  return caught_signal != 0;
}

void DeferredSignals::end_process() {
  constexpr int kShellStatusOfSignals = 128;
  std::raise(caught_signal);
  // The signal is ignored in a script's background job, and by a container's first process.
  std::_Exit(kShellStatusOfSignals + caught_signal);
}

}  // namespace hopvec::cli

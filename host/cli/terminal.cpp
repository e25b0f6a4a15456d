#include "host/cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "host/cli/all_gpus.hpp"
#include "host/distributed/launcher.hpp"
#include "host/io/output.hpp"
#include "host/runtime/devices.hpp"

namespace hopvec::cli {
namespace {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

// Any thread may run the handler.
std::atomic<int> caught_signal = 0;
std::atomic<Clock::time_point> caught_at = Clock::time_point::max();
struct sigaction earlier_interrupt {};
struct sigaction earlier_terminate {};
struct sigaction earlier_user_signal {};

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

}  // namespace

void print(const Report& report) {
  const std::string text = report.text();
  if (text.empty()) return;
  io::Output out("-");
  out.write(text);
  out.commit();
}

void Terminal::say(std::string_view message) {
  if (job_.rank() == 0) std::fputs(fmt::format("hopvec: {}\n", message).c_str(), stderr);
}

void Terminal::say_error(std::string_view message) const {
  const std::string speaker = job_.ranks() > 1 ? fmt::format("rank {}: ", job_.rank()) : "";
  std::fputs(fmt::format("hopvec: {}error: {}\n", speaker, message).c_str(), stderr);
}

int Terminal::fail(std::string_view message, int status) const {
  say_error(message);
  job_.fail(message);
  job_.abort(status);
  return status;
}

void Terminal::join(Job& job, bool on_all_gpus) {
  if (on_all_gpus && !is_one_of_several() && count_gpus() > 1)
    run_on_gpus(count_gpus(), arguments_);
  job.join_launched([this](const std::string& cause) { say_error(cause); });
}

void Terminal::show_progress(const std::string& title, std::int64_t done, std::int64_t total) {
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!on_terminal || done <= 0 || total <= 0) return;
  const auto now = Clock::now();
  if (!bar_) bar_ = {now, done};
  if (Seconds(now - bar_->drawn).count() < 0.1) return;
  bar_->drawn = now;
  constexpr int kWidth = 30;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const double pace = Seconds(now - bar_->started).count() /
                      static_cast<double>(std::max<std::int64_t>(1, done - bar_->first_done));
  const auto left = static_cast<std::int64_t>(pace * static_cast<double>(total - done));
  const std::string line = fmt::format("\r{} [{:<{}}] {:3.0f}% {}:{:02} left\x1b[K", title,
                                       std::string(static_cast<std::size_t>(share * kWidth), '='),
                                       kWidth, 100 * share, left / 60, left % 60);
  std::fputs(line.c_str(), stderr);
}

void Terminal::end_progress() noexcept {
  if (bar_) std::fputs("\r\x1b[K", stderr);
  bar_.reset();
}

void Terminal::defer_interrupts(bool deferred) noexcept {
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  for (const auto& [number, earlier] :
       {std::pair(SIGINT, &earlier_interrupt), std::pair(SIGTERM, &earlier_terminate),
        std::pair(SIGUSR1, &earlier_user_signal)}) {
    deferred ? sigaction(number, &action, earlier) : sigaction(number, earlier, nullptr);
  }
}

bool Terminal::interrupted() const {
  return caught_signal != 0;
}

void Terminal::stop() {
  for (const int other : job_.gather(caught_signal.load())) {
    if (caught_signal == 0) caught_signal = other;
  }
  job_.finish();
  end_process();
}

void Terminal::device_failed(const std::exception& error) {
  say_error(error.what());
  std::_Exit(EXIT_FAILURE);  // A read cannot be interrupted, and may be waiting on a pipe.
}

}  // namespace hopvec::cli

#include "host/cli/all_gpus.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

constexpr int kShellStatusOfSignals = 128;

std::atomic<pid_t> launcher = 0;
std::atomic<int> caught_signal = 0;

/// The launcher would kill its ranks a second after either signal, before they had saved. It hands
/// on SIGUSR1, which they take as they would SIGTERM.
void hand_on(int number) {
  const bool insists = caught_signal.exchange(number) == SIGINT && number == SIGINT;
  kill(launcher, insists ? SIGHUP : SIGUSR1);
}

[[noreturn]] void become_launcher(std::vector<std::string> words) {
  setpgid(0, 0);  // Out of reach of the terminal's Ctrl-C.
  std::signal(SIGTTOU, SIG_IGN);
  // A scheduler signals every process, so the launcher is kept deaf to SIGTERM. SIGHUP ends it.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execv(arguments.front(), arguments.data());
  std::perror(arguments.front());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void run_on_gpus(int gpus, char** arguments) {
  require(access(HOPVEC_MPI_LAUNCHER, X_OK) == 0,
          "cuda:all needs Open MPI for this machine's {} GPUs, and a hopvec that was built with it",
          gpus);
  // These are Open MPI's, and another launcher ignores them. What the user has set stays.
  for (const auto& [name, value] :
       {std::pair("OMPI_ALLOW_RUN_AS_ROOT", "1"), std::pair("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        std::pair("OMPI_MCA_hwloc_base_binding_policy", "none"),
        std::pair("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        std::pair("OMPI_MCA_orte_execute_quiet", "1"), std::pair("OMPI_MCA_ras", "^slurm"),
        std::pair("OMPI_MCA_plm", "isolated")}) {
    setenv(name, value, 0);
  }
  std::vector<std::string> words{HOPVEC_MPI_LAUNCHER, "-n", std::to_string(gpus),
                                 std::filesystem::read_symlink("/proc/self/exe")};
  for (char** word = arguments + 1; *word != nullptr; ++word) words.emplace_back(*word);
  std::ignore = std::freopen("/dev/null", "r", stdin);  // The launcher would wait for the terminal.

  launcher = fork();
  if (launcher < 0) fail("cannot start {}: {}", words.front(), std::strerror(errno));
  if (launcher == 0) become_launcher(std::move(words));
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) std::signal(number, hand_on);
  int status = 0;
  waitpid(launcher, &status, 0);
  if (status != 0 && caught_signal != 0) {
    std::signal(caught_signal, SIG_DFL);
    std::raise(caught_signal);
  }
  std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : kShellStatusOfSignals + WTERMSIG(status));
}

}  // namespace hopvec::cli

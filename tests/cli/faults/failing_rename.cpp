// Preloaded, it spoils the rename that the environment numbers from 1: FAIL_RENAME fails that one,
// FAIL_RENAMES_FROM all the later ones too, and DIE_AT_RENAME kills the process.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <tuple>

namespace {

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? LONG_MAX : std::strtol(text, nullptr, 10);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int rename(const char* from, const char* to) {
  static long calls = 0;
  if (++calls == number_in("DIE_AT_RENAME")) std::ignore = std::raise(SIGKILL);
  if (calls == number_in("FAIL_RENAME") || calls >= number_in("FAIL_RENAMES_FROM")) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}

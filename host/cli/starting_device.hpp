#pragma once

#include <future>
#include <string>

#include "hopvec/context.hpp"
#include "host/cli/report.hpp"
#include "host/cli/run_flags.hpp"

namespace hopvec::cli {

/// Starts the device on another thread, so that a command can read its files meanwhile. A device
/// that cannot be used ends the process at once, with its reason, however long the reading takes.
/// So nothing that would be left behind may be written before wait().
class StartingDevice {
 public:
  /// Also sets the number of threads for what has no context, such as reading.
  explicit StartingDevice(const RunFlags& flags, int local_rank = 0);

  /// Says which device it took, and why. Call it once.
  Context wait(Report& report);

 private:
  struct Started {
    Context context;
    std::string description;
    double seconds = 0;
  };

  static Started start(const RunFlags& flags, int local_rank, std::size_t free_on_host);

  std::uint64_t seed_;
  std::future<Started> started_;
};

}  // namespace hopvec::cli

#include "host/cli/starting_device.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <chrono>
#include <cstdlib>

#include "host/cli/scale.hpp"
#include "host/runtime/free_memory.hpp"

namespace hopvec::cli {

StartingDevice::StartingDevice(const RunFlags& flags, int local_rank) : seed_(flags.seed) {
  if (flags.workers > 0) omp_set_num_threads(flags.workers);
  // The host's memory is measured here, so that the limit does not depend on how far reading got.
  started_ = std::async(std::launch::async, [flags, local_rank, free_on_host = free_memory({})] {
    try {
      return start(flags, local_rank, free_on_host);
    } catch (const std::exception& error) {
      say_error(error.what());
      std::_Exit(EXIT_FAILURE);  // A read cannot be interrupted, and may be waiting on a pipe.
    }
  });
}

StartingDevice::Started StartingDevice::start(const RunFlags& flags, int local_rank,
                                              std::size_t free_on_host) {
  const auto began = std::chrono::steady_clock::now();
  const auto [device, reason] = choose_own_device(flags.device, local_rank);
  std::size_t limit = flags.memory_limit;
  if (limit == 0) limit = device.kind == DeviceKind::Cpu ? free_on_host : free_memory(device);
  const Context context({.device = device,
                         .threads = flags.workers,
                         .deterministic = flags.deterministic,
                         .precision = flags.strict_fp32 ? Precision::StrictFp32 : Precision::Tf32,
                         .memory_limit = limit});
  return {context, context.description() + (reason.empty() ? "" : "; no GPU: " + reason),
          std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()};
}

Context StartingDevice::wait(Report& report) {
  const Started started = started_.get();
  const std::string device = to_string(started.context.device());
  say(fmt::format("running on {}: {}", device, started.description));
  report.add_detail("device", device);
  report.add_detail("device_start_seconds", started.seconds);
  report.add_detail("seed", static_cast<std::int64_t>(seed_));
  return started.context;
}

}  // namespace hopvec::cli

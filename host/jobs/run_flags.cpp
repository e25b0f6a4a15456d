#include "host/jobs/run_flags.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "host/io/text.hpp"
#include "host/runtime/devices.hpp"
#include "host/runtime/free_memory.hpp"

namespace hopvec::jobs {
namespace {

std::size_t parse_size(const Value& value) {
  constexpr double kMost = 0x1p62;
  const std::string text = io::lower_case(value.text);
  double bytes = io::parse_real(text).value_or(NAN);
  const std::string_view prefixes = "kmgt";
  if (const std::size_t unit = text.find_first_of(prefixes); unit < text.size()) {
    const std::string rest = text.substr(unit + 1);
    const double number = io::parse_real(text.substr(0, unit)).value_or(NAN);
    const auto power = static_cast<int>(prefixes.find(text[unit])) + 1;
    if (rest.empty() || rest == "b" || rest == "ib") bytes = std::ldexp(number, 10 * power);
  }
  if (bytes >= 1 && bytes <= kMost) return static_cast<std::size_t>(bytes);
  value.refuse("a size such as 800M or 1.5G");
}

/// The host reads, plans and writes even where a GPU trains.
void warn_of_binding(const Job& job) {
  const std::int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
  const std::int64_t own = omp_get_num_procs();
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr || 2 * own * job.local_ranks() > cores) return;
  frontend().warn(fmt::format(
      "each rank may run on only {} of this machine's {} cores, which will bound the job; unless "
      "that is meant, give mpirun --bind-to none",
      own, cores));
}

}  // namespace

Flag seed_flag(std::uint64_t& seed) {
  return integer_flag("--seed,--random_state", "Random seed (default 0)", seed, 0, INT64_MAX);
}

Flag device_flag(std::string& device) {
  return text_flag("--device", "NAME", "auto (the default), cpu, cuda, cuda:N or cuda:all", device);
}

FlagGroup RunFlags::group(MethodFlags* methods) {
  constexpr int kMostWorkers = 4096;
  FlagGroup group{
      "Running",
      {device_flag(device),
       integer_flag("--workers", "CPU threads (default 0: all)", workers, 0, kMostWorkers),
       {"--memory-limit", "SIZE", "Of the device, such as 8G (default: what is free)",
        [this](const Value& value) { memory_limit = parse_size(value); }},
       seed_flag(seed),
       switch_flag("--deterministic", "The same bytes for a seed, on any threads", deterministic)}};
  if (methods != nullptr) {
    group.flags.push_back(methods->restricted(
        switch_flag("--strict-fp32", "Do not round to TF32 or bf16 on a GPU", strict_fp32)));
    group.flags.push_back(methods->restricted(choice_flag<bool>(
        "--precision", "Of features and hidden layers: fp32 (the default) or bf16", bf16,
        {"fp32", "bf16"})));
    group.flags.push_back(
        switch_flag("--no-tune", "Do not time ways to aggregate; no result changes", untuned));
  }
  return group;
}

void RunFlags::join_job(const Report& report) {
  const bool on_all_gpus = device == "cuda:all" && frontend().kept() == nullptr;
  frontend().join(report.job(), on_all_gpus);
  if (on_all_gpus) device = "cuda";
  if (workers == 0) warn_of_binding(report.job());
}

void RunFlags::start_device(const Report& report) {
  if (bf16 && strict_fp32) throw UsageError("--precision bf16 cannot go with --strict-fp32");
  Job& job = report.job();
  if (workers > 0) {
    omp_set_num_threads(workers);
  } else if (job.local_ranks() > 1 && std::getenv("OMP_NUM_THREADS") == nullptr) {
    // Ranks that are not bound would each start a thread on every core.
    const auto share = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN) / job.local_ranks());
    omp_set_num_threads(std::clamp(share, 1, omp_get_num_procs()));
  }
  // The host's memory is measured here, so that the limit does not depend on how far reading got.
  const std::size_t free_on_host = free_memory({}) / job.local_ranks();
  if (job.ranks() > 1) {
    started_ = std::async(std::launch::deferred, [&] { return start(job, free_on_host); });
    std::ignore = context();
    return;
  }
  started_ = std::async(std::launch::async, [this, &front = frontend(), &job, free_on_host] {
    try {
      return start(job, free_on_host);
    } catch (const std::exception& error) {
      front.device_failed(error);
      throw;
    }
  });
}

// The ranks of a machine take a GPU each, unless the launcher shows each only its own.
DeviceChoice RunFlags::open_device(const Job& job) const {
  const auto open = [](Device gpu) {
    select_device(gpu);
    const Context trial({.device = gpu});
  };
  if (device == "auto" && job.local_ranks() == 1) return first_gpu_that_opens(open);
  DeviceChoice choice =
      device == "auto" ? first_gpu_that_opens([](Device) {}) : choose_device(device);
  if (choice.device.kind == DeviceKind::Cpu) return choice;
  if ((device == "auto" || device == "cuda") && count_gpus() > 1) {
    choice.device.index = job.local_rank();
  }
  select_device(choice.device);
  return choice;
}

RunFlags::Started RunFlags::start(Job& job, std::size_t free_on_host) const {
  const auto began = std::chrono::steady_clock::now();
  const auto [chosen, reason] = open_device(job);
  job.link_devices(chosen);
  std::size_t limit = memory_limit;
  if (limit == 0) {
    limit = std::max<std::size_t>(
        1, chosen.kind == DeviceKind::Cpu ? free_on_host : free_memory(chosen));
  }
  const Context context({.device = chosen,
                         .threads = workers,
                         .deterministic = deterministic,
                         .precision = strict_fp32 ? Precision::StrictFp32
                                      : bf16      ? Precision::Bf16
                                                  : Precision::Tf32,
                         .memory_limit = limit,
                         .tune = !untuned});
  return {context, context.description() + (reason.empty() ? "" : "; no GPU: " + reason),
          std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()};
}

Context RunFlags::context() const {
  const Context& context = started_.get().context;
  // Python's threads, and so their current devices, are the caller's.
  if (frontend().kept() == nullptr) select_device(context.device());
  return context;
}

Context RunFlags::wait_for_device(Report& report) {
  const Started& started = started_.get();
  const std::string name = to_string(context().device());
  say(fmt::format("running on {}: {}", name, started.description));
  report.add_detail("device", name);
  report.add_detail("device_start_seconds", started.seconds);
  report.add_detail("seed", static_cast<std::int64_t>(seed));
  return started.context;
}

}  // namespace hopvec::jobs

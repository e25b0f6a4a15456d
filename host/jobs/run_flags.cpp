#include "host/jobs/run_flags.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <chrono>
#include <cmath>

#include "host/io/text.hpp"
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

}  // namespace

Flag seed_flag(std::uint64_t& seed) {
  return integer_flag("--seed,--random_state", "Random seed (default 0)", seed, 0, INT64_MAX);
}

Flag device_flag(std::string& device) {
  return text_flag("--device", "NAME", "auto (the default), cpu, cuda or cuda:N", device);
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

void RunFlags::start_device(const Report& report) {
  if (bf16 && strict_fp32) throw UsageError("--precision bf16 cannot go with --strict-fp32");
  if (workers > 0) omp_set_num_threads(workers);
  // The host's memory is measured here, so that the limit does not depend on how far reading got.
  started_ = std::async(std::launch::async,
                        [this, &front = frontend(), local_rank = report.job().local_rank(),
                         free_on_host = free_memory({})] {
                          try {
                            return start(local_rank, free_on_host);
                          } catch (const std::exception& error) {
                            front.device_failed(error);
                            throw;
                          }
                        });
}

RunFlags::Started RunFlags::start(int local_rank, std::size_t free_on_host) const {
  const auto began = std::chrono::steady_clock::now();
  auto [chosen, reason] = choose_device(device);
  // The processes of one machine take a GPU each, unless the flag numbers one.
  if (chosen.kind == DeviceKind::Cuda && (device == "auto" || device == "cuda")) {
    chosen.index = local_rank;
  }
  std::size_t limit = memory_limit;
  if (limit == 0) limit = chosen.kind == DeviceKind::Cpu ? free_on_host : free_memory(chosen);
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

Context RunFlags::wait_for_device(Report& report) {
  const Started& started = started_.get();
  const std::string name = to_string(started.context.device());
  say(fmt::format("running on {}: {}", name, started.description));
  report.add_detail("device", name);
  report.add_detail("device_start_seconds", started.seconds);
  report.add_detail("seed", static_cast<std::int64_t>(seed));
  return started.context;
}

}  // namespace hopvec::jobs

#include "host/check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "host/cli/terminal.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/cuda_plugin.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::cli {
namespace {

void add_versions(Report& report, Device device) {
  std::string module;
  if (std::ifstream("/sys/module/nvidia/version") >> module) report.add("nvidia_driver", module);
  if (device.kind != DeviceKind::Cuda) return;
  int driver = 0;
  int runtime = 0;
  load_cuda_plugin<decltype(hopvec_cuda_versions)>("hopvec_cuda_versions")(driver, runtime);
  const auto shown = [](int code) { return fmt::format("{}.{}", code / 1000, code % 1000 / 10); };
  report.add("cuda_driver", shown(driver));
  report.add("cuda_runtime", shown(runtime));
}

void add_results(Report& report, const std::vector<check::Result>& results) {
  std::vector<Report::Record>& records = report.add_list("results");
  for (const check::Result& result : results) {
    records.push_back({{"family", result.family},
                       {"name", result.name},
                       {"passed", result.passed()},
                       {"error", result.error},
                       {"limit", result.limit}});
    const bool threw = !result.exception.empty();
    if (threw) records.back().emplace_back("exception", result.exception);
    const std::string outcome =
        threw ? result.exception
              : fmt::format("error {:<8.2g} limit {:g}", result.error, result.limit);
    report.add_line(fmt::format("{:<6} {:<13} {:<25} {}", result.passed() ? "ok" : "FAILED",
                                result.family, result.name, outcome));
  }
}

void add_rates(Report& report, const std::vector<check::Rate>& rates) {
  std::vector<Report::Record>& records = report.add_list("rates");
  for (const check::Rate& rate : rates) {
    records.push_back({{"name", rate.name}, {"unit", rate.unit}, {"per_second", rate.per_second}});
    report.add_line(fmt::format("{:<6} {:<39} {:.1f} M {}/s", "rate", rate.name,
                                rate.per_second / 1e6, rate.unit));
  }
}

}  // namespace

void check_command(const Parse& parse) {
  std::string device = "auto";
  Report& report =
      parse("Example:\n  hopvec check --device cuda", {{"Running", {device_flag(device)}}});
  const DeviceChoice choice = choose_device(device);
  const check::Opener tested = [&](ContextOptions options) {
    options.device = choice.device;
    return Context(options);
  };
  // The CPU back end would only agree with itself.
  const check::Opener oracle = [&](const ContextOptions& options) {
    if (choice.device.kind != DeviceKind::Cpu) return Context(options);
    return ContextAccess::wrap(std::make_shared<kernels::ReferenceBackend>(options));
  };
  const std::string description = tested({}).description();
  say(fmt::format("checking {}: {}", to_string(choice.device), description));
  report.add("version", std::string(HOPVEC_VERSION));
  report.add("device", to_string(choice.device));
  report.add("description", description);
  if (!choice.reason.empty()) report.add("no_gpu", choice.reason);
  add_versions(report, choice.device);
  report.add("compared_with", oracle({}).description());

  std::vector<check::Result> results = check::compare_kernels(tested, oracle);
  std::ranges::move(check::train_on_communities(tested), std::back_inserter(results));
  const check::Rates rates = check::measure_rates(tested, check::RateSizes::of(choice.device));
  if (!rates.result.passed()) results.push_back(rates.result);

  const auto failures =
      std::ssize(results) - std::ranges::count_if(results, &check::Result::passed);
  report.add("passed", failures == 0);
  report.lap("seconds");
  add_results(report, results);
  add_rates(report, rates.measured);
  if (failures == 0) return;
  print(report);
  throw Error(fmt::format("{} of {} checks failed", failures, results.size()));
}

}  // namespace hopvec::cli

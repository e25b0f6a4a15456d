#include <benchmark/benchmark.h>

#include <cstdio>

#include "bench/harness/bench.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::bench {
namespace {

std::unique_ptr<Platform> make_platform(const Options& options) {
  const auto [device, reason] = choose_device(options.device);
  if (!reason.empty()) fmt::print(stderr, "Using the CPU: {}\n", reason);
  if (device.kind == DeviceKind::Cpu) return cpu_platform(options.context.threads);
  if constexpr (HOPVEC_WITH_CUDA) return cuda_platform(device.index);
  fail("this build of hopvec has no CUDA back end; build it where nvcc is");
}

bool generate_graphs(Bench& bench) {
  require(!bench.options.cache.empty(), "generate needs --cache");
  for (const std::string& name : bench.options.graphs) {
    const CsrView graph = bench.graphs.get(name);
    fmt::print(stderr, "{}: {} nodes, {} entries\n", name, graph.rows, graph.entries);
    fmt::print("{}\n", bench.graphs.cached_file(name).string());
  }
  return true;
}

bool describe_device(Bench& bench) {
  fmt::print("{}\n", bench.context().description());
  return true;
}

bool run_command(const Options& options) {
  struct Command {
    const char* name;
    bool (*run)(Bench&);
    std::vector<std::string> graphs;
  };
  for (const Command& command : {Command{"run", run_cases, default_graphs()},
                                 Command{"sweep", sweep_tuning, {"arxiv", "products@0.25"}},
                                 Command{"scale", show_scaling, {"arxiv", "star"}},
                                 Command{"epoch", time_epochs, {"products"}},
                                 Command{"generate", generate_graphs, default_graphs()},
                                 Command{"describe", describe_device, {}}}) {
    if (options.command != command.name) continue;
    Bench bench{options, Graphs(options.cache), make_platform(options)};
    if (options.graphs.empty()) bench.options.graphs = command.graphs;
    return command.run(bench);
  }
  fail("the command must be run, sweep, scale, epoch, generate or describe, not '{}'",
       options.command);
}

}  // namespace
}  // namespace hopvec::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, [] { std::fputs(hopvec::bench::kUsage, stdout); });
  try {
    return hopvec::bench::run_command(hopvec::bench::parse_options(argc, argv)) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "hopvec_bench: {}\n", error.what());
    return 1;
  }
}

// The run command: every case under Google Benchmark, beside its fastest baseline.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "bench/cases/check.hpp"
#include "bench/harness/bench.hpp"
#include "hopvec/ops/dense.hpp"

namespace hopvec::bench {
namespace {

struct Ceilings {
  double bytes_per_second = 0;  ///< Of a copy far larger than the caches, read plus written.
  double flops = 0;             ///< Of a large GEMM in the context's precision.
};

Ceilings measure_ceilings(const Bench& bench) {
  Context context = bench.context();
  const bool on_cpu = context.device().kind == DeviceKind::Cpu;
  const std::int64_t floats = std::int64_t{1} << (on_cpu ? 26 : 28);
  Buffer<float> from(context, floats);
  Buffer<float> to(context, floats);
  randomize(context, as_matrix(from.view(), floats / 1024, 1024));
  const double copy = bench.median_seconds([&] { bench.platform->copy(from.view(), to.view()); });

  const std::int64_t side = on_cpu ? 1024 : 8192;
  const auto square = as_matrix(from.view(), side, side);
  const double product = bench.median_seconds(
      [&] { matmul(context, square, square, as_matrix(to.view(), side, side)); });
  return {static_cast<double>(8 * floats) / copy,
          static_cast<double>(2 * side * side * side) / product};
}

struct Timing {
  std::string name;
  double seconds = 0;
};

class Runner {
 public:
  explicit Runner(Bench& bench) : bench_(bench) {}

  /// Google Benchmark calls this several times for a case, with ever more iterations.
  void measure(benchmark::State& state, const Recipe& recipe, const std::string& graph) {
    const std::string name = case_name(recipe, graph);
    try {
      if (name != name_) prepare(recipe, graph);
      std::vector<double> times;
      while (state.KeepRunning()) {
        case_->refresh();
        times.push_back(bench_.platform->seconds([&] { case_->run(); }));
        state.SetIterationTime(times.back());
      }
      report(state, recipe.family, median(times));
    } catch (const Unsupported& error) {
      state.SkipWithError(fmt::format("not applicable: {}", error.what()).c_str());
    } catch (const std::exception& error) {
      failures_.push_back(name + ": " + error.what());
      state.SkipWithError(error.what());
    }
  }

  bool summarize() const {
    if (ceilings_.flops > 0) {
      fmt::print(stderr, "\nCeilings: copy {:.1f} GB/s, GEMM {:.0f} GFLOP/s\n",
                 ceilings_.bytes_per_second / 1e9, ceilings_.flops / 1e9);
    }
    for (const auto& [family, by_case] : ratios_) {
      std::vector<double> ratios;
      for (const auto& named : by_case) ratios.push_back(named.second);
      fmt::print(stderr, "Speed-up of {:<22} {:5.2f}x over {:2} cases, lowest {:.2f}x\n", family,
                 geometric_mean(ratios), ratios.size(), std::ranges::min(ratios));
    }
    for (const std::string& failure : failures_) fmt::print(stderr, "FAILED {}\n", failure);
    return failures_.empty();
  }

 private:
  void prepare(const Recipe& recipe, const std::string& graph) {
    const Stopwatch watch;
    name_.clear();
    case_.reset();
    if (ceilings_.flops == 0) ceilings_ = measure_ceilings(bench_);
    case_ = bench_.checked_case(recipe, graph, bench_.context());
    name_ = case_name(recipe, graph);
    held_bytes_ = case_->context().memory().bytes;
    baseline_ = {};
    if (bench_.options.baselines) {
      for (const Baseline& baseline : case_->baselines()) time_baseline(baseline);
    }
    case_->refresh();
    case_->run();
    setup_seconds_ = watch.seconds();
  }

  void time_baseline(const Baseline& baseline) {
    try {
      const Run run = baseline.prepare();
      case_->check_baseline(run);
      const double seconds = bench_.median_seconds(run);
      if (baseline_.name.empty() || seconds < baseline_.seconds) {
        baseline_ = {baseline.name, seconds};
      }
    } catch (const Unsupported& error) {
      fmt::print(stderr, "{}: left out {}: {}\n", name_, baseline.name, error.what());
    } catch (const std::exception& error) {
      failures_.push_back(fmt::format("{}, baseline {}: {}", name_, baseline.name, error.what()));
    }
  }

  void report(benchmark::State& state, const std::string& family, double seconds) {
    const Work work = case_->work();
    const double floor =
        std::max(work.bytes / ceilings_.bytes_per_second, work.flops / ceilings_.flops);
    state.counters["median_ms"] = seconds * 1e3;
    state.counters["items/s"] = work.items / seconds;
    state.counters["GB/s"] = work.bytes / seconds / 1e9;
    state.counters["ceiling%"] = 100 * floor / seconds;
    state.counters["plan_ms"] = case_->plan_seconds() * 1e3;
    state.counters["setup_s"] = setup_seconds_;
    state.counters["held_MB"] = static_cast<double>(held_bytes_) / 1e6;
    if (work.gathered_bytes > 0)
      state.counters["gather_GB/s"] = work.gathered_bytes / seconds / 1e9;
    if (const auto ordered = case_->ordered()) state.counters["ordered"] = *ordered ? 1 : 0;
    if (work.aggregation_seconds > 0)
      state.counters["aggregations"] = seconds / work.aggregation_seconds;
    const auto& tuned = case_->tuned();
    if (tuned) state.counters["tuning_gain"] = tuned->speedup;
    state.SetLabel(baseline_.name + (tuned ? " (hopvec: " + tuned->choice + ")" : ""));
    if (baseline_.name.empty()) return;
    state.counters["speed-up"] = ratios_[family][name_] = baseline_.seconds / seconds;
  }

  Bench& bench_;
  Ceilings ceilings_;
  std::string name_;
  std::unique_ptr<Case> case_;
  std::size_t held_bytes_ = 0;
  double setup_seconds_ = 0;
  Timing baseline_;
  std::map<std::string, std::map<std::string, double>> ratios_;
  std::vector<std::string> failures_;
};

}  // namespace

bool run_cases(Bench& bench) {
  Runner runner(bench);
  benchmark::AddCustomContext("device", bench.context().description());
  for (const std::string& graph : bench.options.graphs) {
    for (const Recipe& recipe : all_recipes(bench.options)) {
      benchmark::RegisterBenchmark(case_name(recipe, graph).c_str(),
                                   [&runner, recipe, graph](benchmark::State& state) {
                                     runner.measure(state, recipe, graph);
                                   })
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  const bool matched = benchmark::RunSpecifiedBenchmarks() > 0;
  return runner.summarize() && matched;
}

}  // namespace hopvec::bench

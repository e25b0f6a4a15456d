// The sweep command. It varies one launch choice at a time, with the others at their defaults.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "bench/harness/bench.hpp"
#include "host/runtime/context_access.hpp"

namespace hopvec::bench {
namespace {

using kernels::TuningChoice;

/// Whether a family of cases shows the effect of a choice, whose name starts with its operation's.
bool shows(std::string_view family, std::string_view choice) {
  if (choice.starts_with("walk")) return family == "walk" || family == "node2vec";
  if (choice.starts_with("skipgram")) return family == "skipgram_fp32";
  if (choice.starts_with("dense")) return family == "layer_training";
  return choice.starts_with(family);
}

class Sweep {
 public:
  explicit Sweep(Bench& bench)
      : bench_(bench), choices_(backend_of(bench.context()).tuning_choices()) {
    if (choices_.empty()) throw Error("this device has no tuning table: use --device cuda");
  }

  void time(const Recipe& recipe, const std::string& graph) {
    std::optional<double> usual;
    for (const TuningChoice& choice : choices_) {
      if (!shows(recipe.family, choice.name)) continue;
      if (!usual) usual = seconds(recipe, graph, choice, choice.value);
      if (!usual) return;
      for (const int value : choice.candidates) {
        const auto tuned = value == choice.value ? usual : seconds(recipe, graph, choice, value);
        Outcome& outcome = outcomes_[{choice.name, value}];
        if (tuned) outcome.speedups.push_back(*usual / *tuned);
        outcome.failed |= !tuned;
      }
    }
  }

  bool print() {
    fmt::print("{:<32} {:>7} {:>5}  speed-up of each candidate (lowest)\n", "choice", "default",
               "best");
    for (const TuningChoice& choice : choices_) print(choice);
    return passed_;
  }

 private:
  struct Outcome {
    std::vector<double> speedups;
    bool failed = false;
  };

  std::optional<double> seconds(const Recipe& recipe, const std::string& graph,
                                const TuningChoice& choice, int value) {
    try {
      const Context context = bench_.context();
      backend_of(context).tune(choice.name, value);
      const double seconds = bench_.median_seconds(*bench_.checked_case(recipe, graph, context));
      fmt::print(stderr, "{} with {} = {}: {:.4f} ms\n", case_name(recipe, graph), choice.name,
                 value, seconds * 1e3);
      return seconds;
    } catch (const std::exception& error) {
      fmt::print(stderr, "FAILED {} with {} = {}: {}\n", case_name(recipe, graph), choice.name,
                 value, error.what());
      passed_ = false;
      return std::nullopt;
    }
  }

  void print(const TuningChoice& choice) {
    constexpr double kNoise = 1.02;  // A smaller gain is no reason to change a default.
    int best = choice.value;
    double best_speedup = kNoise;
    std::string candidates;
    for (const int value : choice.candidates) {
      const Outcome& outcome = outcomes_[{choice.name, value}];
      if (outcome.failed || outcome.speedups.empty()) {
        candidates += fmt::format("  {}: {}", value, outcome.failed ? "failed" : "not timed");
        continue;
      }
      const double speedup = geometric_mean(outcome.speedups);
      candidates +=
          fmt::format("  {}: {:.2f} ({:.2f})", value, speedup, std::ranges::min(outcome.speedups));
      if (speedup > best_speedup) std::tie(best, best_speedup) = std::pair(value, speedup);
    }
    fmt::print("{:<32} {:>7} {:>5}{}\n", choice.name, choice.value, best, candidates);
  }

  Bench& bench_;
  std::vector<TuningChoice> choices_;
  std::map<std::pair<std::string, int>, Outcome> outcomes_;
  bool passed_ = true;
};

}  // namespace

bool sweep_tuning(Bench& bench) {
  bench.options.context.tune = false;  // That would hide the defaults' effect.
  Sweep sweep(bench);
  for (const std::string& graph : bench.options.graphs) {
    for (const Recipe& recipe : all_recipes(bench.options)) sweep.time(recipe, graph);
  }
  return sweep.print();
}

}  // namespace hopvec::bench

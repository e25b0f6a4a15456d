// What the commands share: making a checked case, and timing it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/cases/case.hpp"
#include "bench/harness/graphs.hpp"

namespace hopvec::bench {

struct Bench {
  Options options;
  Graphs graphs;
  std::unique_ptr<Platform> platform;

  /// Each case has a context of its own, so that its peak memory is its own.
  [[nodiscard]] Context context() const { return platform->context(options.context); }

  /// Throws Error if the case's result is wrong, and Unsupported if it cannot have these shapes.
  std::unique_ptr<Case> checked_case(const Recipe& recipe, const std::string& graph,
                                     const Context& context);

  /// After one run to warm up, repeats `run` for a fraction of a second, and at least three times.
  [[nodiscard]] double median_seconds(
      const Run& run, const Run& refresh = [] {}) const;
  [[nodiscard]] double median_seconds(Case& timed) const;
};

std::vector<Recipe> all_recipes(const Options& options);
std::string case_name(const Recipe& recipe, const std::string& graph);

double median(std::vector<double> values);
double geometric_mean(const std::vector<double>& values);

/// The commands. Each carries on past a failed case, and returns whether there was none.
bool run_cases(Bench& bench);
bool sweep_tuning(Bench& bench);
bool show_scaling(Bench& bench);
bool time_epochs(Bench& bench);

}  // namespace hopvec::bench

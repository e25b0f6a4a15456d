#include "bench/harness/bench.hpp"

#include <algorithm>
#include <cmath>

namespace hopvec::bench {

std::unique_ptr<Case> Bench::checked_case(const Recipe& recipe, const std::string& graph,
                                          const Context& context) {
  auto made = recipe.make({*platform, context, graphs.get(graph), options});
  made->check();
  return made;
}

double Bench::median_seconds(const Run& run, const Run& refresh) const {
  constexpr double kBudgetSeconds = 0.05;
  constexpr std::size_t kFewestRuns = 3;
  constexpr std::size_t kMostRuns = 30;
  refresh();
  run();
  std::vector<double> times;
  const Stopwatch watch;
  while (times.size() < (watch.seconds() < kBudgetSeconds ? kMostRuns : kFewestRuns)) {
    refresh();
    times.push_back(platform->seconds(run));
  }
  return median(times);
}

double Bench::median_seconds(Case& timed) const {
  return median_seconds([&] { timed.run(); }, [&] { timed.refresh(); });
}

std::vector<Recipe> all_recipes(const Options& options) {
  std::vector<Recipe> recipes;
  for (const auto add : {add_topology_cases, add_aggregation_cases, add_layer_cases,
                         add_attention_cases, add_sampling_cases, add_walk_cases, add_pair_cases}) {
    add(options, recipes);
  }
  return recipes;
}

std::string case_name(const Recipe& recipe, const std::string& graph) {
  return recipe.family + "/" + graph + "/" + recipe.variant;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace hopvec::bench

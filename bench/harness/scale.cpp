// The scale command: are time and memory linear in the graph, and does a hub stall the walks?
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "bench/harness/bench.hpp"
#include "bench/harness/text.hpp"

namespace hopvec::bench {
namespace {

/// Prints a case's row, with one walk from each node if it walks.
bool print_row(Bench& bench, const Recipe& recipe, const std::string& graph) {
  try {
    const CsrView rows = bench.graphs.get(graph);
    bench.options.walks = rows.rows;
    const auto timed = bench.checked_case(recipe, graph, bench.context());
    const double seconds = bench.median_seconds(*timed);
    const auto bytes = static_cast<double>(timed->context().memory().bytes);
    const auto entries = static_cast<double>(rows.entries);
    fmt::print("| {} | {} | {} | {:.1f} | {:.2f} | {:.2f} | {:.0f} | {:.0f} |\n",
               case_name(recipe, graph), rows.rows, rows.entries, timed->plan_seconds() * 1e3,
               seconds * 1e3, seconds * 1e9 / entries, bytes / 1e6, bytes / entries);
    std::fflush(stdout);
    return true;
  } catch (const std::exception& error) {
    fmt::print(stderr, "FAILED {}: {}\n", case_name(recipe, graph), error.what());
    return false;
  }
}

bool print_rows(Bench& bench, const Options& variants, const std::string& graph,
                std::initializer_list<std::string_view> families) {
  bool passed = true;
  for (const Recipe& recipe : all_recipes(variants)) {
    if (std::ranges::count(families, recipe.family) > 0) passed &= print_row(bench, recipe, graph);
  }
  return passed;
}

}  // namespace

bool show_scaling(Bench& bench) {
  require(bench.options.graphs.size() == 2, "scale takes two shapes: one to grow, and one to walk");
  const auto grown = split(bench.options.graphs[0], '@');
  const double base = grown.size() > 1 ? positive<double>(grown[1], "the scale") : 1;
  fmt::print(
      "| case | nodes | entries | plan, ms | run, ms | ns an entry | MB | bytes an entry |\n");
  fmt::print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n");

  bool passed = true;
  Options variants{.widths = {128}, .layers = {{128, 128}}, .biases = {{0.5, 2}}};
  for (const int factor : {1, 2, 5, 10}) {
    passed &= print_rows(bench, variants, fmt::format("{}@{:g}", grown[0], base * factor),
                         {"aggregate", "layer_training", "walk", "node2vec"});
  }
  variants.biases.clear();
  for (const double p : {0.01, 1.0, 100.0}) {
    for (const double q : {0.01, 1.0, 100.0}) variants.biases.push_back({p, q});
  }
  return print_rows(bench, variants, bench.options.graphs[1], {"node2vec"}) && passed;
}

}  // namespace hopvec::bench

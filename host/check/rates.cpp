#include <chrono>

#include "hopvec/hopvec.hpp"
#include "host/check/check.hpp"
#include "host/graph/generate.hpp"
#include "host/ops/dense.hpp"

namespace hopvec::check {
namespace {

constexpr int kWidth = 128;
constexpr int kWalkLength = 80;

/// After one call that is not timed. Batches double, so that waiting for the device counts little.
double calls_per_second(Context& context, double least_seconds, const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  call();
  context.synchronize();
  const auto start = Clock::now();
  for (int calls = 0, batch = 1;; batch *= 2) {
    for (int i = 0; i < batch; ++i, ++calls) call();
    context.synchronize();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    if (seconds > least_seconds) return calls / seconds;
  }
}

/// Each counts as the chance that word2vec's drawn window holds it.
double pairs_in_walk(int window) {
  double pairs = 0;
  for (int apart = 1; apart <= window; ++apart) {
    pairs += 2.0 * (kWalkLength - apart) * (window + 1 - apart) / window;
  }
  return pairs;
}

void add_rates(Context context, const RateSizes& sizes, std::vector<Rate>& rates) {
  const auto measure = [&](const char* name, const char* unit, double items,
                           const std::function<void()>& call) {
    rates.push_back({name, unit, items * calls_per_second(context, sizes.seconds, call)});
  };
  // Every node has an edge, so no walk ends early.
  const Graph graph(planted_partition({.nodes = sizes.nodes, .mean_degree = 16}).edges);
  const auto entries = static_cast<double>(graph.incoming().entries);
  Matrix<> x(context, sizes.nodes, kWidth);
  Matrix<> y(context, sizes.nodes, kWidth);
  Matrix<> weights(context, 2 * kWidth, kWidth);
  fill_uniform(context, x.view(), 0.1F, {1});
  fill_uniform(context, weights.view(), 0.1F, {2});

  const AggregationPlan plan(context, graph.incoming(), {Reduce::Mean, false});
  measure("aggregation", "entries", entries, [&] { aggregate(context, plan, x.view(), y.view()); });
  Layer layer(context, plan, {.neighbor_width = kWidth, .out_width = kWidth, .backward = false});
  measure("layer", "entries", entries, [&] {
    layer.forward(context, LayerInputs<>{x.view(), x.view(), weights.view()}, y.view());
  });

  Matrix<NodeId> walks(context, sizes.nodes, kWalkLength);
  const auto measure_walks = [&](const char* name, WalkBias bias) {
    const WalkPlan walk_plan(context, graph.outgoing(), bias);
    measure(name, "steps", sizes.nodes * (kWalkLength - 1.0),
            [&] { random_walks(context, walk_plan, walks.view()); });
  };
  measure_walks("uniform walks", {});
  measure_walks("node2vec walks", {.p = 0.5, .q = 2});

  const NodeDistribution noise(context, std::vector<float>(sizes.nodes, 1));
  const SkipGramOptions options;
  const auto trained = walks.view().row_block(0, sizes.trained_walks);
  measure("skip-gram", "pairs", static_cast<double>(trained.rows) * pairs_in_walk(options.window),
          [&] { skipgram_update(context, trained, noise, x.view(), y.view(), {}, options); });
}

}  // namespace

Rates measure_rates(const Opener& tested, const RateSizes& sizes) {
  Rates rates;
  rates.result = attempt("rates", "a larger graph", 0, [&] {
    add_rates(tested({}), sizes, rates.measured);
    return 0.0;
  });
  return rates;
}

}  // namespace hopvec::check

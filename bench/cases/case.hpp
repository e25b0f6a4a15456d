// A case is one operation on one input, called through the public API.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "bench/harness/options.hpp"
#include "bench/harness/stopwatch.hpp"
#include "bench/platforms/platform.hpp"
#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/tune.hpp"

namespace hopvec::bench {

/// What one run does, worked out from the shapes.
struct Work {
  double items = 0;           ///< Entries, steps or pairs.
  double bytes = 0;           ///< Each input read once, and each output written once.
  double gathered_bytes = 0;  ///< Each row counted whenever it is used; 0 if nothing is gathered.
  double flops = 0;           ///< In matrix products.
  double aggregation_seconds = 0;  ///< If the run's time is also to be given in aggregations.
};

struct Baseline {
  std::string name;
  std::function<Run()> prepare;
};

struct Setting {
  Platform& platform;
  Context context;
  CsrView graph;
  const Options& options;
};

/// Whether its topology has found communities, and takes its rows in their order.
bool has_order(const AggregationPlan& plan);

class Case {
 public:
  explicit Case(const Setting& setting)
      : platform_(setting.platform), context_(setting.context), graph_(setting.graph) {}
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;
  virtual ~Case() = default;

  /// Called before each timed run, with the clock stopped.
  virtual void refresh() {}
  virtual void run() = 0;
  /// Spoils the outputs, makes one run, and throws Error unless it agrees with the reference.
  virtual void check() = 0;
  /// The same for a baseline's run, which writes to the same outputs.
  virtual void check_baseline(const Run& /*baseline*/) {}
  [[nodiscard]] virtual std::vector<Baseline> baselines() { return {}; }
  [[nodiscard]] virtual Work work() const = 0;

  [[nodiscard]] double plan_seconds() const { return plan_seconds_; }
  /// has_order() of its aggregation plan, if it has one.
  [[nodiscard]] std::optional<bool> ordered() const { return ordered_; }
  [[nodiscard]] const std::optional<TunedGather>& tuned() const { return tuned_; }
  [[nodiscard]] const Context& context() const { return context_; }

 protected:
  /// Makes a plan, and notes how long that took.
  template <typename Plan, typename... Args>
  Plan timed_plan(const Args&... args) {
    return timed([&] { return Plan(context_, args...); });
  }
  template <typename Make>
  std::invoke_result_t<Make> timed(const Make& make) {
    context_.synchronize();
    const Stopwatch watch;
    auto plan = make();
    context_.synchronize();
    plan_seconds_ += watch.seconds();
    if constexpr (std::is_same_v<decltype(plan), AggregationPlan>) ordered_ = has_order(plan);
    return plan;
  }

  [[nodiscard]] double nodes() const { return static_cast<double>(graph_.rows); }
  [[nodiscard]] double entries() const { return static_cast<double>(graph_.entries); }

  Platform& platform_;
  Context context_;
  CsrView graph_;
  std::optional<TunedGather> tuned_;

 private:
  double plan_seconds_ = 0;
  std::optional<bool> ordered_;
};

/// A case whose baselines compute the very same result.
class ExactCase : public Case {
 public:
  using Case::Case;
  void check() final {
    check_baseline([this] { run(); });
  }
};

/// A case that has no graph yet.
struct Recipe {
  std::string family;
  std::string variant;
  std::function<std::unique_ptr<Case>(const Setting&)> make;
};

template <typename T, typename... Args>
Recipe recipe(std::string family, std::string variant, Args... args) {
  return {std::move(family), std::move(variant),
          [=](const Setting& setting) { return std::make_unique<T>(setting, args...); }};
}

void add_topology_cases(const Options& options, std::vector<Recipe>& recipes);
void add_aggregation_cases(const Options& options, std::vector<Recipe>& recipes);
void add_layer_cases(const Options& options, std::vector<Recipe>& recipes);
void add_attention_cases(const Options& options, std::vector<Recipe>& recipes);
void add_sampling_cases(const Options& options, std::vector<Recipe>& recipes);
void add_walk_cases(const Options& options, std::vector<Recipe>& recipes);
void add_pair_cases(const Options& options, std::vector<Recipe>& recipes);

}  // namespace hopvec::bench

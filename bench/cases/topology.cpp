// Making a topology from edges in a random order, and what new values at each step cost on it.
#include <algorithm>
#include <optional>
#include <random>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "hopvec/ops/aggregate.hpp"

namespace hopvec::bench {
namespace {

/// As PyTorch holds them.
struct ShuffledEdges {
  ShuffledEdges(Context& context, CsrView graph) {
    std::vector<std::int64_t> row_of(graph.entries);
    std::vector<std::int64_t> col_of(graph.indices, graph.indices + graph.entries);
    for (std::int64_t row = 0; row < graph.rows; ++row) {
      std::fill(row_of.begin() + graph.offsets[row], row_of.begin() + graph.offsets[row + 1], row);
    }
    std::ranges::shuffle(row_of, std::mt19937_64(1));
    std::ranges::shuffle(col_of, std::mt19937_64(1));
    rows = Buffer<std::int64_t>(context, row_of);
    cols = Buffer<std::int64_t>(context, col_of);
  }

  Buffer<std::int64_t> rows;
  Buffer<std::int64_t> cols;
};

/// Of the edges whose values are all `value`.
void check_sums(Context& context, CsrView graph, MatrixView<const float> x,
                MatrixView<const float> sums, float value) {
  RowSample sample = sample_rows(graph);
  sample.matrix.weights.assign(sample.matrix.indices.size(), value);
  Context reference = reference_context();
  auto expected = HostMatrix<>::zeros(sample.matrix.rows, x.cols);
  aggregate(reference, AggregationPlan(reference, sample.matrix.view(), {.backward = false}),
            fetch(context, x, sample.columns).view(), expected.view());
  require_close("the sum over the topology", fetch(context, sums, sample.rows), expected,
                kFp32Tolerance);
}

class TopologyCase final : public Case {
 public:
  TopologyCase(const Setting& setting, bool trusted)
      : Case(setting), edges_(context_, graph_), trusted_(trusted) {}

  void refresh() override { made_.reset(); }
  void run() override {
    made_ = Topology::from_coo(context_, graph_.rows, graph_.cols, edges_.rows.view(),
                               edges_.cols.view(), {.trusted = trusted_});
  }

  void check() override {
    constexpr int kWidth = 8;
    run();
    const Matrix<> x = random_matrix(context_, graph_.cols, kWidth);
    Matrix<> sums(context_, graph_.rows, kWidth);
    aggregate(context_, {context_, made_.value(), {}}, x.view(), sums.view());
    check_sums(context_, graph_, x.view(), sums.view(), 1);
  }

  [[nodiscard]] Work work() const override {
    return {.items = entries(), .bytes = 24 * entries() + 8 * nodes()};
  }

 private:
  const ShuffledEdges edges_;
  bool trusted_;
  std::optional<Topology> made_;
};

/// Forward and backward. The baseline's plan holds the same values.
class ValuesCase final : public ExactCase {
 public:
  ValuesCase(const Setting& setting, int width)
      : ExactCase(setting),
        values_(context_, std::vector(graph_.entries, kValue)),
        plan_(context_, topology(), values_.view()),
        x_(random_matrix(context_, graph_.cols, width)),
        out_(context_, graph_.rows, width),
        x_gradient_(context_, graph_.cols, width) {}

  void run() override { both_passes({.values = values_.view()}); }

  void check_baseline(const Run& baseline) override {
    spoil(context_, out_.view());
    baseline();
    check_sums(context_, graph_, x_.view(), out_.view(), kValue);
  }

  std::vector<Baseline> baselines() override {
    return {{"fixed values", [this]() -> Run { return [this] { both_passes({}); }; }}};
  }

  [[nodiscard]] Work work() const override {
    const double row_bytes = 4 * static_cast<double>(x_.cols());
    return {.items = entries(),
            .bytes = 24 * entries() + 4 * nodes() * row_bytes,
            .gathered_bytes = 2 * entries() * row_bytes};
  }

 private:
  static constexpr float kValue = 0.5F;

  Topology topology() {
    const ShuffledEdges edges(context_, graph_);
    return Topology::from_coo(context_, graph_.rows, graph_.cols, edges.rows.view(),
                              edges.cols.view(), {.reused = true});
  }

  void both_passes(const AggregateOptions& options) {
    aggregate(context_, plan_, x_.view(), out_.view(), options);
    aggregate_backward(context_, plan_, out_.view(), x_gradient_.view(), options);
  }

  Buffer<float> values_;
  AggregationPlan plan_;
  Matrix<> x_;
  Matrix<> out_;
  Matrix<> x_gradient_;
};

}  // namespace

void add_topology_cases(const Options& options, std::vector<Recipe>& recipes) {
  recipes.push_back(recipe<TopologyCase>("topology", "coo", false));
  recipes.push_back(recipe<TopologyCase>("topology", "trusted_coo", true));
  for (const int width : options.widths) {
    recipes.push_back(recipe<ValuesCase>("new_values", std::to_string(width), width));
  }
}

}  // namespace hopvec::bench

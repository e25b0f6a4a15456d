#include "hopvec/ops/aggregate.hpp"

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "hopvec/ops/dense.hpp"
#include "host/graph/csr.hpp"

namespace hopvec::bench {
namespace {

enum class Pass { Sum, Bf16Sum, Max, MeanBackward };

/// The mean's backward pass over an undirected graph is a sum with these weights.
std::vector<float> inverse_column_degrees(CsrView graph) {
  std::vector<float> weights(graph.entries);
  for (std::int64_t entry = 0; entry < graph.entries; ++entry) {
    weights[entry] = 1.0F / static_cast<float>(row_length(graph, graph.indices[entry]));
  }
  return weights;
}

AggregationPlanOptions plan_options(Pass pass) {
  if (pass == Pass::MeanBackward) return {.reduce = Reduce::Mean};
  return {.reduce = pass == Pass::Max ? Reduce::Max : Reduce::Sum, .backward = false};
}

class AggregateCase final : public ExactCase {
 public:
  AggregateCase(const Setting& setting, Pass pass, int width)
      : ExactCase(setting),
        pass_(pass),
        plan_(timed_plan<AggregationPlan>(graph_, plan_options(pass))),
        x_(random_matrix(context_, graph_.cols, width)),
        out_(context_, graph_.rows, width) {
    if (pass == Pass::Bf16Sum) {
      x_bf16_ = Matrix<Bf16>(context_, graph_.cols, width);
      convert(context_, x_.view(), x_bf16_.view());
      convert(context_, x_bf16_.view(), x_.view());
    }
    if (pass == Pass::MeanBackward) {
      weights_ = inverse_column_degrees(graph_);
      graph_.weights = weights_.data();
    }
    solve_sample();
  }

  void run() override {
    if (pass_ == Pass::MeanBackward) {
      aggregate_backward(context_, plan_, x_.view(), out_.view());
    } else if (pass_ == Pass::Bf16Sum) {
      aggregate(context_, plan_, x_bf16_.view(), out_.view());
    } else {
      aggregate(context_, plan_, x_.view(), out_.view());
    }
  }

  void check_baseline(const Run& baseline) override {
    randomize(context_, out_.view());
    baseline();
    require_close("the aggregate", fetch(context_, out_.view(), sampled_rows_), expected_,
                  kFp32Tolerance);
  }

  std::vector<Baseline> baselines() override {
    if (pass_ == Pass::Max) return {};
    SparseProduct product{graph_, std::as_const(x_).view(), out_.view()};
    if (pass_ == Pass::Bf16Sum) product.x = std::as_const(x_bf16_).view();
    std::vector<Baseline> all;
    for (const auto& algorithm : platform_.sparse_products()) {
      all.push_back({algorithm.name, [=, this] { return algorithm.prepare(context_, product); }});
    }
    return all;
  }

  [[nodiscard]] Work work() const override {
    const auto width = static_cast<double>(x_.cols());
    const double row_bytes = width * (pass_ == Pass::Bf16Sum ? 2 : 4);
    return {.items = entries(),
            .bytes = 4 * entries() + nodes() * (row_bytes + 4 * width),
            .gathered_bytes = entries() * row_bytes};
  }

 private:
  void solve_sample() {
    const RowSample sample = sample_rows(graph_);
    Context reference = reference_context();
    const Reduce reduce = pass_ == Pass::Max ? Reduce::Max : Reduce::Sum;
    const AggregationPlan plan(reference, sample.matrix.view(), {reduce, false});
    sampled_rows_ = sample.rows;
    expected_ = HostMatrix<>::zeros(plan.rows(), x_.cols());
    aggregate(reference, plan, fetch(context_, x_.view(), sample.columns).view(), expected_.view());
  }

  Pass pass_;
  AggregationPlan plan_;
  Matrix<> x_;
  Matrix<Bf16> x_bf16_;
  Matrix<> out_;
  std::vector<float> weights_;
  std::vector<NodeId> sampled_rows_;
  HostMatrix<> expected_;
};

class EdgeDotCase final : public ExactCase {
 public:
  EdgeDotCase(const Setting& setting, int width)
      : ExactCase(setting),
        plan_(timed_plan<AggregationPlan>(graph_, plan_options(Pass::Sum))),
        a_(random_matrix(context_, graph_.rows, width)),
        b_(random_matrix(context_, graph_.cols, width)),
        out_(context_, graph_.entries),
        sample_(sample_rows(graph_)),
        expected_(HostMatrix<>::zeros(1, sample_.matrix.offsets.back())) {
    Context reference = reference_context();
    edge_dot(reference, AggregationPlan(reference, sample_.matrix.view(), plan_options(Pass::Sum)),
             fetch(context_, a_.view(), sample_.rows).view(),
             fetch(context_, b_.view(), sample_.columns).view(),
             {expected_.values.data(), expected_.cols});
  }

  void run() override { edge_dot(context_, plan_, a_.view(), b_.view(), out_.view()); }

  void check_baseline(const Run& baseline) override {
    randomize(context_, as_matrix(out_.view(), 1, out_.size()));
    baseline();
    HostMatrix<> actual{1, expected_.cols};
    for (const NodeId row : sample_.rows) {
      const auto dots =
          to_host(context_, out_.view().subspan(graph_.offsets[row], row_length(graph_, row)));
      actual.values.insert(actual.values.end(), dots.begin(), dots.end());
    }
    require_close("the edge-wise product", actual, expected_, kFp32Tolerance);
  }

  std::vector<Baseline> baselines() override {
    const auto algorithm = platform_.sampled_product();
    const SampledProduct product{graph_, a_.view(), b_.view(), out_.view()};
    return {{algorithm.name, [=, this] { return algorithm.prepare(context_, product); }}};
  }

  [[nodiscard]] Work work() const override {
    const double row_bytes = 4 * static_cast<double>(a_.cols());
    return {.items = entries(),
            .bytes = 8 * entries() + 2 * nodes() * row_bytes,
            .gathered_bytes = entries() * row_bytes};
  }

 private:
  AggregationPlan plan_;
  Matrix<> a_;
  Matrix<> b_;
  Buffer<float> out_;
  RowSample sample_;
  HostMatrix<> expected_;
};

}  // namespace

void add_aggregation_cases(const Options& options, std::vector<Recipe>& recipes) {
  for (const int width : options.widths) {
    const std::string name = std::to_string(width);
    recipes.push_back(recipe<AggregateCase>("aggregate", name, Pass::Sum, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_bf16", name, Pass::Bf16Sum, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_max", name, Pass::Max, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_backward", name, Pass::MeanBackward, width));
    recipes.push_back(recipe<EdgeDotCase>("edge_dot", name, width));
  }
}

}  // namespace hopvec::bench

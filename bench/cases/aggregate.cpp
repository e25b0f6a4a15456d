#include "hopvec/ops/aggregate.hpp"

#include <algorithm>
#include <numeric>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "hopvec/ops/dense.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"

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
    spoil(context_, out_.view());
    baseline();
    require_close("the aggregate", fetch(context_, out_.view(), sampled_rows_), expected_,
                  kFp32Tolerance);
  }

  std::vector<Baseline> baselines() override {
    if (pass_ == Pass::Max) return {};
    SparseProduct product{std::as_const(x_).view(), out_.view()};
    if (pass_ == Pass::Bf16Sum) product.x = std::as_const(x_bf16_).view();
    std::vector<Baseline> all;
    for (const auto& algorithm : platform_.sparse_products(graph_)) {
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
  /// A block of entries at a time. The rows that a hub reads can take gigabytes, and faulting in
  /// that much of the host's memory would take longer than all the timed runs.
  void solve_sample() {
    constexpr std::int64_t kBlockEntries = 4096;
    const RowSample sample = sample_rows(graph_);
    sampled_rows_ = sample.rows;
    expected_ = HostMatrix<>::zeros(sample.matrix.rows, x_.cols());
    std::vector<NodeId> nodes = sample.matrix.indices;
    for (NodeId& node : nodes) node = sample.columns[node];
    const Buffer<NodeId> wanted(context_, nodes);
    Matrix<> gathered(context_, kBlockEntries, x_.cols());
    auto fetched = HostMatrix<>::zeros(kBlockEntries, x_.cols());
    for (std::int64_t first = 0; first < wanted.size(); first += kBlockEntries) {
      const std::int64_t count = std::min(kBlockEntries, wanted.size() - first);
      const auto on_device = gathered.view().row_block(0, count);
      const auto on_host = fetched.view().row_block(0, count);
      gather_rows(context_, x_.view(), wanted.view().subspan(first, count), on_device);
      copy(context_, on_device, on_host);
      expect_entries(sample.matrix, first, on_host);
    }
  }

  /// Folds into the expected rows the entries from `first` on, which read the rows of `x` in turn.
  void expect_entries(const Csr& sample, std::int64_t first, MatrixView<const float> x) {
    Csr block{sample.rows, x.rows, sample.offsets, std::vector<NodeId>(x.rows)};
    for (auto& offset : block.offsets) offset = std::clamp<std::int64_t>(offset - first, 0, x.rows);
    std::iota(block.indices.begin(), block.indices.end(), 0);
    CsrView rows = block.view();
    if (!sample.weights.empty()) rows.weights = &sample.weights[first];

    const Reduce reduce = pass_ == Pass::Max ? Reduce::Max : Reduce::Sum;
    Context reference = reference_context();
    auto part = HostMatrix<>::zeros(rows.rows, x.cols);
    aggregate(reference, AggregationPlan(reference, rows, {reduce, false}), x, part.view());
    for (std::int64_t row = 0; row < rows.rows; ++row) {
      if (row_length(rows, row) == 0) continue;
      const bool has_maximum = reduce == Reduce::Max && sample.offsets[row] < first;
      for (std::int64_t col = 0; col < x.cols; ++col) {
        float& value = expected_(row, col);
        value = has_maximum ? std::max(value, part(row, col)) : value + part(row, col);
      }
    }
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

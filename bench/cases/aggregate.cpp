#include "hopvec/ops/aggregate.hpp"

#include <algorithm>
#include <numeric>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "hopvec/ops/dense.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec::bench {
namespace {

enum class Pass { Sum, Bf16Sum, Max, MeanBackward, RenumberedSum };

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

const Locality& locality_of(const AggregationPlan& plan) {
  return data_of(data_of(plan).topology.value()).locality;
}

class AggregateCase final : public Case {
 public:
  AggregateCase(const Setting& setting, Pass pass, int width)
      : Case(setting),
        pass_(pass),
        plan_(timed([this] { return make_plan(); })),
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
    if (pass == Pass::RenumberedSum) {
      renumbered_x_ = Matrix<>(context_, graph_.cols, width);
      renumbered_out_ = Matrix<>(context_, graph_.rows, width);
      gather_rows(context_, x_.view(), reordered_.value().old_ids.view(), renumbered_x_.view());
    }
    solve_sample();
    if (setting.options.context.tune) {
      const auto tuned = tune(context_, plan_, width, {.bf16 = pass == Pass::Bf16Sum});
      for (const TunedGather& gather : tuned) {
        if (gather.backward == (pass == Pass::MeanBackward)) tuned_ = gather;
      }
    }
  }

  void run() override {
    if (pass_ == Pass::MeanBackward) {
      aggregate_backward(context_, plan_, x_.view(), out_.view());
    } else if (pass_ == Pass::Bf16Sum) {
      aggregate(context_, plan_, x_bf16_.view(), out_.view());
    } else if (pass_ == Pass::RenumberedSum) {
      aggregate(context_, plan_, renumbered_x_.view(), renumbered_out_.view());
    } else {
      aggregate(context_, plan_, x_.view(), out_.view());
    }
  }

  void check() override {
    if (!reordered_) return check_baseline([this] { run(); });
    spoil(context_, renumbered_out_.view());
    check_baseline([this] {
      run();
      gather_rows(context_, renumbered_out_.view(), reordered_.value().new_ids.view(), out_.view());
    });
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
  AggregationPlan make_plan() {
    if (pass_ != Pass::RenumberedSum) return {context_, graph_, plan_options(pass_)};
    const Topology given = Topology::from_csr(
        context_, graph_.cols, Span<const std::int64_t>{graph_.offsets, graph_.rows + 1},
        Span<const NodeId>{graph_.indices, graph_.entries}, {.reused = true});
    return {
        context_, reordered_.emplace(given.reordered(context_)).topology, {}, plan_options(pass_)};
  }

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
  std::optional<Reordered> reordered_;
  AggregationPlan plan_;
  Matrix<> x_;
  Matrix<Bf16> x_bf16_;
  Matrix<> out_;
  Matrix<> renumbered_x_;  ///< The baselines keep the numbering of x_ and out_.
  Matrix<> renumbered_out_;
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

/// The search for communities and its verdict, on a graph that is on the device already.
class OrderCase final : public Case {
 public:
  explicit OrderCase(const Setting& setting)
      : Case(setting), plan_(timed_plan<AggregationPlan>(graph_, plan_options(Pass::Sum))) {
    if (!may_gain_from_order(graph_))
      throw Unsupported("so small or sparse a graph is not searched");
    constexpr int kWidth = 128;
    const Matrix<> x = random_matrix(context_, graph_.cols, kWidth);
    Matrix<> out(context_, graph_.rows, kWidth);
    const Run aggregation = [&] { aggregate(context_, plan_, x.view(), out.view()); };
    aggregation();
    aggregation_seconds_ = std::min(platform_.seconds(aggregation), platform_.seconds(aggregation));
  }

  void refresh() override { found_ = {}; }
  void run() override { found_ = find_locality(context_, data_of(plan_).forward.rows.csr); }

  void check() override {
    run();
    std::vector<NodeId> ranks = to_host(context_, found_.ranks.view());
    require(ranks == to_host(context_, locality_of(plan_).ranks.view()), "two searches differ");
    std::ranges::sort(ranks);
    for (NodeId rank = 0; rank < std::ssize(ranks); ++rank) {
      require(ranks[rank] == rank, "the ranks are no permutation");
    }
  }

  [[nodiscard]] Work work() const override {
    return {.items = entries(),
            .bytes = 4 * entries() + 12 * nodes(),
            .aggregation_seconds = aggregation_seconds_};
  }

 private:
  AggregationPlan plan_;
  Locality found_;
  double aggregation_seconds_ = 0;
};

}  // namespace

bool has_order(const AggregationPlan& plan) {
  return locality_of(plan).kind == Locality::Found;
}

void add_aggregation_cases(const Options& options, std::vector<Recipe>& recipes) {
  recipes.push_back(recipe<OrderCase>("order", "labels"));
  for (const int width : options.widths) {
    const std::string name = std::to_string(width);
    recipes.push_back(recipe<AggregateCase>("aggregate", name, Pass::Sum, width));
    recipes.push_back(
        recipe<AggregateCase>("aggregate_renumbered", name, Pass::RenumberedSum, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_bf16", name, Pass::Bf16Sum, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_max", name, Pass::Max, width));
    recipes.push_back(recipe<AggregateCase>("aggregate_backward", name, Pass::MeanBackward, width));
    recipes.push_back(recipe<EdgeDotCase>("edge_dot", name, width));
  }
}

}  // namespace hopvec::bench

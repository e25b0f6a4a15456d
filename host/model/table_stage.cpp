#include "host/model/table_stage.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

class TableStage final : public Stage {
 public:
  TableStage(Context& context, Parameter table, AggregationPlan plan, Span<const NodeId> nodes)
      : table_(table),
        plan_(std::move(plan)),
        nodes_(nodes),
        rows_(context, nodes.size, table.value.cols) {}

  void forward(Context& context, const Pass& /*pass*/) override {
    if (nodes_.empty()) return;
    gather_rows(context, table_.value, listed(), rows_.view().row_block(0, plan_.cols()));
  }
  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    if (nodes_.empty()) return copy(context, gradient, table_.gradient);
    zero(context, table_.gradient);
    add_rows(context, gradient, listed(), table_.gradient);
  }
  [[nodiscard]] MatrixView<const float> output() const override {
    if (nodes_.empty()) return table_.value;
    return rows_.view().row_block(0, plan_.cols());
  }

 private:
  [[nodiscard]] Span<const NodeId> listed() const { return nodes_.subspan(0, plan_.cols()); }

  Parameter table_;
  AggregationPlan plan_;
  Span<const NodeId> nodes_;
  Matrix<> rows_;
};

AggregationPlan normalized_plan(Context& context, CsrView rows) {
  std::vector<double> degrees(rows.rows);
  for_each_entry(rows, [&](NodeId row, NodeId, float weight) { degrees[row] += weight; });
  const std::vector<float> weights = new_weights(rows, [&](NodeId row, NodeId col, float weight) {
    return weight == 0 ? 0 : weight / std::sqrt(degrees[row] * degrees[col]);
  });
  rows.weights = weights.data();
  return plan_of(context, as_given(rows, "AggregationPlan"), {.backward = false}, /*reused=*/true);
}

/// Its matrix is symmetric, so the backward pass is the forward one.
class PropagationStage final : public Stage {
 public:
  PropagationStage(Context& context, Parameter table, CsrView rows, int rounds)
      : table_(table),
        plan_(normalized_plan(context, rows)),
        rounds_(rounds),
        output_(context, table.value.rows, table.value.cols),
        spare_(context, rounds > 1 ? table.value.rows : 0, table.value.cols) {}

  void forward(Context& context, const Pass& /*pass*/) override {
    spread(context, table_.value, output_.view());
  }
  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    spread(context, gradient, table_.gradient);
  }
  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  /// out = x + A (x + A (x + ...)).
  void spread(Context& context, MatrixView<const float> x, MatrixView<float> out) {
    MatrixView<const float> inner = x;
    for (int left = rounds_; left > 0; --left) {
      const MatrixView<float> sums = left % 2 == 1 ? out : spare_.view();
      scale(context, 1, x, sums);  // Unlike a copy, this takes every thread.
      aggregate(context, plan_, inner, sums, {.accumulate = true});
      inner = sums;
    }
  }

  Parameter table_;
  AggregationPlan plan_;
  int rounds_;
  Matrix<> output_;
  Matrix<> spare_;
};

}  // namespace

std::unique_ptr<Stage> make_table_stage(Context& context, Parameter table, AggregationPlan plan,
                                        Span<const NodeId> nodes) {
  return std::make_unique<TableStage>(context, table, std::move(plan), nodes);
}

std::unique_ptr<Stage> make_propagation_stage(const NetworkSetup& setup) {
  return std::make_unique<PropagationStage>(
      setup.context, setup.parameters[kLookupTable], setup.graph.incoming(),
      std::get<LookupEncoder>(setup.architecture.encoder).rounds);
}

}  // namespace hopvec

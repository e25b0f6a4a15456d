#include "host/model/renumbering.hpp"

#include <utility>

#include "host/model/features.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

class RestoringStage final : public Stage {
 public:
  RestoringStage(Context& context, MatrixView<const float> input, const Numbering& numbering)
      : input_(input), numbering_(numbering), output_(context, input.rows, input.cols) {}

  void forward(Context& context, const Pass& /*pass*/) override {
    gather_rows(context, input_, numbering_.new_ids.view(), output_.view());
  }

  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    gather_rows(context, gradient, numbering_.old_ids.view(), input_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  MatrixView<const float> input_;
  const Numbering& numbering_;
  Matrix<> output_;
};

}  // namespace

AggregationPlan whole_graph_plan(const NetworkSetup& setup, Reduce reduce, Network& network) {
  Context& context = setup.context;
  const CsrView rows = setup.graph.incoming();
  if (!setup.renumbers) return {context, rows, {reduce, network.trained()}};
  Topology topology = Topology::from_csr(
      context, rows.cols, Span<const std::int64_t>{rows.offsets, rows.rows + 1},
      Span<const NodeId>{rows.indices, rows.entries},
      {reduce == Reduce::Gcn ? SelfLoops::WhereMissing : SelfLoops::AsGiven, true});
  // Sparse features are arranged on the host, which does not know the order.
  if (data_of(topology).locality.kind == Locality::Found &&
      !are_sparse(setup.features, setup.architecture.scaling)) {
    Reordered reordered = topology.reordered(context);
    topology = std::move(reordered.topology);
    network.numbering = {std::move(reordered.old_ids), std::move(reordered.new_ids)};
  }
  AggregationPlan plan(context, std::move(topology),
                       {rows.weights, rows.weights == nullptr ? 0 : rows.entries}, {reduce});
  static_cast<void>(data_of(plan).transpose(context));  // A recorded step could not make it.
  return plan;
}

std::unique_ptr<Stage> make_restoring_stage(Context& context, const Network& network) {
  return std::make_unique<RestoringStage>(context, network.outputs(), network.numbering);
}

}  // namespace hopvec

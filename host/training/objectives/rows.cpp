// SDNE and DNGR rebuild every node's row of the graph in each step. The decoder is a hidden layer
// and then an output for each column, which is the pair loss's dot product with that column's
// weights: so only a row's entries, and a few sampled zeros for each, are ever decoded.
#include <algorithm>
#include <cmath>
#include <optional>

#include "host/graph/components.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/matrices.hpp"
#include "host/model/neighborhood_rows.hpp"
#include "host/runtime/require.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/objectives/objective.hpp"

namespace hopvec {
namespace {

constexpr const char* kHidden = "decoder.hidden";
constexpr const char* kColumns = "decoder.columns";

/// The weight of the first-order term at each node. Rows alone do not hold a small component
/// together: the two ends of a lone edge have no neighbour in common.
std::vector<float> first_order_weights(const TrainingSetup& setup, float asked) {
  constexpr double kLeastForAComponent = 0.2;
  const double least = setup.decisions->decide("component_first_order", kLeastForAComponent, 0);
  const Components components(setup.data.graph);
  std::vector<float> weights;
  weights.reserve(components.of_node.size());
  for (const NodeId component : components.of_node) {
    const double own = component == components.largest ? 0 : least / components.sizes[component];
    weights.push_back(std::max(asked, static_cast<float>(own)));
  }
  return weights;
}

/// Maps z to the gradient of the sum, over the graph's entries (i, j, w), of
/// weights[i] * |w| * |z[i] - z[j]|^2, with w as a share of the largest.
AggregationPlan laplacian_plan(Context& context, const Graph& graph,
                               const std::vector<float>& weights) {
  float largest = 0;
  for_each_entry(graph.outgoing(),
                 [&](NodeId, NodeId, float w) { largest = std::max(largest, std::abs(w)); });
  Csr laplacian{graph.nodes(), graph.nodes()};
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    float diagonal = 0;
    for (const CsrView side : {graph.outgoing(), graph.incoming()}) {
      for_each_entry(side, node, [&](NodeId other, float w) {
        const float pull = 2 * weights[node] * (std::abs(w) / largest);
        add_entry(laplacian, other, -pull);
        diagonal += pull;
      });
    }
    add_entry(laplacian, node, diagonal);
    end_row(laplacian);
  }
  return {context, laplacian.view(), {.backward = false}};
}

class RowObjective final : public Objective {
 public:
  RowObjective(const TrainingSetup& setup, const NetworkSetup& network, Batches& batches)
      : context_(setup.context),
        loss_kind_(setup.method.loss),
        hidden_(make_linear_stage(context_, network.parameters.layer(kHidden), {Activation::Tanh},
                                  dense_input(context_, batches.networks.front()->outputs(), {}))),
        hidden_gradient_(context_, hidden_->output().rows, hidden_->output().cols),
        decoder_(network.parameters[kColumns]),
        noise_(noise_distribution(context_, setup.data.graph)),
        loss_(context_, 1) {
    const PairList entries = entries_of(network.neighborhoods->view());
    require(!entries.sources.empty(), "the graph has no edges to train on");
    require(loss_kind_ == Loss::Squared || std::ranges::min(entries.values) >= 0,
            "only Loss::Squared can reconstruct negative weights");
    rows_ = Buffer<NodeId>(context_, entries.sources);
    columns_ = Buffer<NodeId>(context_, entries.targets);
    values_ = Buffer<float>(context_, entries.values);
    zeros_ = Buffer<NodeId>(context_, rows_.size() * setup.method.negatives);
    const float first_order = std::get<RowSimilarity>(setup.method.similarity).first_order;
    if (first_order == 0) return;
    laplacian_ =
        laplacian_plan(context_, setup.data.graph, first_order_weights(setup, first_order));
  }

  void differentiate(const Batch& /*batch*/, const Encoded& encoded, const Pass& pass) override {
    hidden_->forward(context_, pass);
    draw_nodes(context_, noise_, zeros_.view(), {pass.seed, 0, pass.step});
    zero(context_, hidden_gradient_.view());
    zero(context_, decoder_.gradient);
    zero(context_, loss_.view());
    pair_loss(context_,
              {rows_.view(), columns_.view(), values_.view(),
               as_matrix(zeros_.view(), rows_.size(), zeros_.size() / rows_.size())},
              {hidden_->output(), decoder_.value}, {hidden_gradient_.view(), decoder_.gradient},
              loss_.view(), {Decoder::Dot, loss_kind_});
    hidden_->backward(context_, pass, hidden_gradient_.view(), encoded.gradients.sources);
    if (!laplacian_) return;
    aggregate(context_, *laplacian_, encoded.outputs.sources, encoded.gradients.sources,
              {.accumulate = true});
  }

  /// Of the reconstruction alone.
  double end_epoch(int /*epoch*/) override {
    return to_host(context_, loss_.view()).front() / static_cast<double>(rows_.size());
  }

 private:
  Context context_;
  Loss loss_kind_;
  std::unique_ptr<Stage> hidden_;
  Matrix<> hidden_gradient_;
  Parameter decoder_;
  NodeDistribution noise_;
  Buffer<double> loss_;
  Buffer<NodeId> rows_;
  Buffer<NodeId> columns_;
  Buffer<float> values_;
  Buffer<NodeId> zeros_;
  std::optional<AggregationPlan> laplacian_;
};

}  // namespace

void design_for_rows(const TrainingSetup& setup, Design& design) {
  const Graph& graph = setup.data.graph;
  const std::int64_t width = embedding_width(setup.method.encoder);
  auto* reader = std::get_if<NeighborhoodEncoder>(&design.architecture.encoder);
  const std::int64_t hidden = reader != nullptr ? reader->widths.front() : width;
  design.tensors = {weights_spec(kColumns, graph.nodes(), hidden)};
  add_layer_specs(design.tensors, kHidden, width, hidden);
  if (reader != nullptr) {
    design.neighborhoods = neighborhood_rows(setup.context, design.architecture, graph);
    if (!design.neighborhoods.indices.empty()) return;
    // No PMI is positive, as in a complete graph, so the rows are the edges themselves.
    reader->surfing = 0;
    design.architecture.visit_shares.clear();
  }
  design.neighborhoods =
      neighborhood_rows(setup.context, {NeighborhoodEncoder{}, graph.nodes()}, graph);
}

std::unique_ptr<Objective> make_row_objective(const TrainingSetup& setup,
                                              const NetworkSetup& network, Batches& batches) {
  return std::make_unique<RowObjective>(setup, network, batches);
}

}  // namespace hopvec

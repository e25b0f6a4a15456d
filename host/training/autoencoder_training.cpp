// SDNE and DNGR. An epoch is one step on every row. The decoder is a hidden layer and then an
// output for each column, which is the pair loss's dot product with that column's weights: so only
// a row's entries, and a few sampled zeros for each, are ever decoded.
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "hopvec/ops/sample.hpp"
#include "host/graph/components.hpp"
#include "host/graph/csr.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/neighborhood_rows.hpp"
#include "host/runtime/require.hpp"
#include "host/training/learner.hpp"
#include "host/training/noise.hpp"
#include "host/training/pair_source.hpp"

namespace hopvec {
namespace {

constexpr const char* kHidden = "decoder.hidden";
constexpr const char* kColumns = "decoder.columns";

std::vector<TensorSpec> decoder_tensors(const TrainingSetup& setup) {
  const auto& widths = std::get<NeighborhoodEncoder>(setup.method.encoder).widths;
  std::vector<TensorSpec> specs{weights_spec(kColumns, setup.data.graph.nodes(), widths.front())};
  add_layer_specs(specs, kHidden, widths.back(), widths.front());
  return specs;
}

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
  const CsrView outgoing = graph.outgoing();
  float largest = 0;
  for (std::int64_t e = 0; e < outgoing.entries; ++e) {
    largest = std::max(largest, std::abs(weight_at(outgoing, e)));
  }
  Csr laplacian{graph.nodes(), graph.nodes()};
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    float diagonal = 0;
    for (const CsrView side : {outgoing, graph.incoming()}) {
      for (std::int64_t e = side.offsets[node]; e < side.offsets[node + 1]; ++e) {
        const float pull = 2 * weights[node] * (std::abs(weight_at(side, e)) / largest);
        laplacian.indices.push_back(side.indices[e]);
        laplacian.weights.push_back(-pull);
        diagonal += pull;
      }
    }
    laplacian.indices.push_back(node);
    laplacian.weights.push_back(diagonal);
    laplacian.offsets.push_back(std::ssize(laplacian.indices));
  }
  return {context, laplacian.view(), {.backward = false}};
}

class AutoencoderTraining final : public Training {
 public:
  AutoencoderTraining(const TrainingSetup& setup, const Architecture& architecture,
                      const Csr& neighborhoods, float first_order)
      : context_(setup.context),
        loss_kind_(setup.method.loss),
        learner_(setup, architecture, decoder_tensors(setup)),
        encoder_(learner_.network_on(setup.data, &neighborhoods)),
        hidden_(make_linear_stage(context_, learner_.parameters().layer(kHidden),
                                  {Activation::Tanh},
                                  dense_input(context_, encoder_->outputs(), {}))),
        hidden_gradient_(context_, hidden_->output().rows, hidden_->output().cols),
        noise_(noise_distribution(context_, setup.data.graph)),
        loss_(context_, 1),
        step_(learner_.recorded(*encoder_, [this] { queue_step(); })) {
    const PairList entries = entries_of(neighborhoods.view());
    require(!entries.sources.empty(), "the graph has no edges to train on");
    require(loss_kind_ == Loss::Squared || std::ranges::min(entries.values) >= 0,
            "only Loss::Squared can reconstruct negative weights");
    rows_ = Buffer<NodeId>(context_, entries.sources);
    columns_ = Buffer<NodeId>(context_, entries.targets);
    values_ = Buffer<float>(context_, entries.values);
    zeros_ = Buffer<NodeId>(context_, rows_.size() * setup.method.negatives);
    if (first_order == 0) return;
    laplacian_ =
        laplacian_plan(context_, setup.data.graph, first_order_weights(setup, first_order));
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return 1; }
  void step(std::int64_t /*number*/) override { step_(); }

  /// Of the reconstruction alone.
  double end_epoch(int /*epoch*/) override {
    return to_host(context_, loss_.view()).front() / static_cast<double>(rows_.size());
  }

  TrainingState state() override { return learner_.state(); }
  HostMatrix<> embeddings() override { return encoder_->embed(); }
  Model::Data model() override { return learner_.model(); }

 private:
  void queue_step() {
    const Pass pass = learner_.pass();
    const Parameter columns = learner_.parameters()[kColumns];
    const MatrixView<const float> embeddings = encoder_->forward(pass);
    hidden_->forward(context_, pass);

    draw_nodes(context_, noise_, zeros_.view(), {pass.seed, 0, pass.step});
    zero(context_, hidden_gradient_.view());
    zero(context_, columns.gradient);
    zero(context_, loss_.view());
    pair_loss(context_,
              {rows_.view(), columns_.view(), values_.view(),
               as_matrix(zeros_.view(), rows_.size(), zeros_.size() / rows_.size())},
              {hidden_->output(), columns.value}, {hidden_gradient_.view(), columns.gradient},
              loss_.view(), {Decoder::Dot, loss_kind_});

    hidden_->backward(context_, pass, hidden_gradient_.view(), encoder_->output_gradient());
    if (laplacian_) {
      aggregate(context_, *laplacian_, embeddings, encoder_->output_gradient(),
                {.accumulate = true});
    }
    learner_.descend(*encoder_);
  }

  Context context_;
  Loss loss_kind_;
  Learner learner_;
  std::unique_ptr<Network> encoder_;
  std::unique_ptr<Stage> hidden_;
  Matrix<> hidden_gradient_;
  NodeDistribution noise_;
  Buffer<double> loss_;
  std::function<void()> step_;
  Buffer<NodeId> rows_;
  Buffer<NodeId> columns_;
  Buffer<float> values_;
  Buffer<NodeId> zeros_;
  std::optional<AggregationPlan> laplacian_;
};

}  // namespace

std::unique_ptr<Training> make_autoencoder_training(const TrainingSetup& setup) {
  const auto* rows = std::get_if<RowSimilarity>(&setup.method.similarity);
  require(rows != nullptr && setup.method.decoder == Decoder::Unary &&
              std::holds_alternative<NeighborhoodEncoder>(setup.method.encoder),
          "RowSimilarity and Decoder::Unary need each other, and a NeighborhoodEncoder");
  require(std::isfinite(rows->first_order) && rows->first_order >= 0,
          "first_order must be finite and not negative, not {}", rows->first_order);
  Architecture architecture = architecture_for(setup);
  Csr neighborhoods = neighborhood_rows(setup.context, architecture, setup.data.graph);
  if (neighborhoods.indices.empty()) {
    // No PMI is positive, as in a complete graph, so the rows are the edges themselves.
    std::get<NeighborhoodEncoder>(architecture.encoder).surfing = 0;
    architecture.visit_shares.clear();
    neighborhoods = neighborhood_rows(setup.context, architecture, setup.data.graph);
  }
  return std::make_unique<AutoencoderTraining>(setup, architecture, neighborhoods,
                                               rows->first_order);
}

}  // namespace hopvec

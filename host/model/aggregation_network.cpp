#include "host/model/aggregation_network.hpp"

#include <string>

#include "host/model/features.hpp"
#include "host/model/stage.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

Reduce reduce_of(Aggregator aggregator) {
  switch (aggregator) {
    case Aggregator::Mean:
      return Reduce::Mean;
    case Aggregator::Sum:
      return Reduce::Sum;
    case Aggregator::Max:
    case Aggregator::MaxPool:
      return Reduce::Max;
    case Aggregator::Gcn:
      return Reduce::Gcn;
  }
  fail("{} is not an aggregator", static_cast<int>(aggregator));
}

std::string tensor_name(std::size_t layer, const char* part) {
  return fmt::format("layers.{}.{}", layer, part);
}

std::vector<LayerOptions> layers_of(const Architecture& architecture) {
  const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
  const bool pool_sets_width =
      encoder.aggregator == Aggregator::MaxPool && encoder.combine != Combine::Sum;
  std::vector<LayerOptions> layers;
  std::int64_t inputs = architecture.inputs;
  for (const int width : encoder.widths) {
    layers.push_back({.neighbor_width = pool_sets_width ? width : inputs,
                      .self_width = inputs,
                      .out_width = width,
                      .combine = encoder.combine,
                      .epilogue = {encoder.activation, encoder.normalize}});
    inputs = width;
  }
  if (architecture.classes == 0) {
    layers.back().epilogue.activation = Activation::Identity;
  } else {
    layers.push_back({.neighbor_width = inputs,
                      .self_width = inputs,
                      .out_width = architecture.classes,
                      .combine = encoder.combine});
  }
  return layers;
}

class AggregationNetwork final : public Network {
 public:
  AggregationNetwork(Context& context, const Architecture& architecture, const Graph& graph,
                     const Features& features, Parameters& parameters)
      : context_(context) {
    const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
    const FeatureSummary summary = summarize(features, graph.nodes());
    require(summary.width == architecture.inputs,
            "the features have {} columns, but the model was trained on {}", summary.width,
            architecture.inputs);
    const AggregationPlan plan(context, graph.incoming(),
                               {reduce_of(encoder.aggregator), parameters.trained()});
    for (const LayerOptions& layer : layers_of(architecture)) {
      const StageSetup setup = setup_of(plan, layer, encoder, parameters);
      if (!stages_.empty()) {
        stages_.push_back(make_dense_stage(context, setup, stages_.back()->output()));
      } else if (summary.sparse && plan.reduce() != Reduce::Max) {
        stages_.push_back(
            make_sparse_stage(context, setup, sparse_features(features, encoder.scale_features)));
      } else {
        features_ = Matrix<>(context, dense_features(features, encoder.scale_features).view());
        stages_.push_back(make_dense_stage(context, setup, features_.view()));
      }
      const bool has_input_gradient = parameters.trained() && stages_.size() > 1;
      input_gradients_.emplace_back(context, has_input_gradient ? graph.nodes() : 0,
                                    layer.self_width);
    }
    embeddings_ = stages_[encoder.widths.size() - 1]->output();
  }

  void forward(const Pass& pass) override {
    for (const auto& stage : stages_) stage->forward(context_, pass);
  }

  void backward(const Pass& pass, MatrixView<float> gradient) override {
    for (std::size_t stage = stages_.size(); stage-- > 0;) {
      stages_[stage]->backward(context_, pass, gradient, input_gradients_[stage].view());
      gradient = input_gradients_[stage].view();
    }
  }

  [[nodiscard]] MatrixView<const float> outputs() const override {
    return stages_.back()->output();
  }
  [[nodiscard]] MatrixView<const float> embeddings() const override { return embeddings_; }

 private:
  StageSetup setup_of(const AggregationPlan& plan, const LayerOptions& layer,
                      const AggregationEncoder& encoder, Parameters& parameters) const {
    const std::size_t number = stages_.size();
    StageSetup setup{plan,
                     layer,
                     encoder.dropout,
                     static_cast<std::uint32_t>(number),
                     parameters[tensor_name(number, "weights")],
                     parameters[tensor_name(number, "bias")]};
    setup.layer.backward = parameters.trained();
    if (encoder.aggregator == Aggregator::MaxPool) {
      setup.pool_weights = parameters[tensor_name(number, "pool.weights")];
      setup.pool_bias = parameters[tensor_name(number, "pool.bias")];
    }
    return setup;
  }

  Context context_;
  Matrix<> features_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Matrix<>> input_gradients_;
  MatrixView<const float> embeddings_;
};

}  // namespace

std::vector<TensorSpec> aggregation_tensors(const Architecture& architecture) {
  const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
  std::vector<TensorSpec> specs;
  std::size_t number = 0;
  for (const LayerOptions& layer : layers_of(architecture)) {
    const std::int64_t self = layer.combine == Combine::Concat ? layer.self_width : 0;
    specs.push_back(
        weights_spec(tensor_name(number, "weights"), self + layer.neighbor_width, layer.out_width));
    specs.push_back({tensor_name(number, "bias"), 1, layer.out_width});
    if (encoder.aggregator == Aggregator::MaxPool) {
      specs.push_back(weights_spec(tensor_name(number, "pool.weights"), layer.self_width,
                                   layer.neighbor_width));
      specs.push_back({tensor_name(number, "pool.bias"), 1, layer.neighbor_width});
    }
    ++number;
  }
  return specs;
}

std::unique_ptr<Network> make_aggregation_network(Context& context,
                                                  const Architecture& architecture,
                                                  const Graph& graph, const Features& features,
                                                  Parameters& parameters) {
  return std::make_unique<AggregationNetwork>(context, architecture, graph, features, parameters);
}

}  // namespace hopvec

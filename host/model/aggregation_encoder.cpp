#include <string>
#include <utility>

#include "host/graph/entries.hpp"
#include "host/model/attention_stage.hpp"
#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/layer_stage.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/table_stage.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/device_graph.hpp"
#include "host/sparse/split_plan.hpp"

namespace hopvec {
namespace {

/// An aggregating layer and the dense layers that follow it.
struct Round {
  std::string name;
  LayerOptions layer;
  int dense_layers = 0;
  Epilogue last_epilogue = {};
  int heads = 1;

  [[nodiscard]] std::string dense_name(int number) const {
    return fmt::format("{}.dense.{}", name, number);
  }
  /// For dense layer `number`, or -1 for the aggregating one.
  [[nodiscard]] Epilogue epilogue(int number) const {
    return number + 1 == dense_layers ? last_epilogue : layer.epilogue;
  }
};

int heads_for(const AggregationEncoder& encoder, int width) {
  constexpr int kUsualHeads = 8;
  int heads = encoder.heads == 0 ? kUsualHeads : encoder.heads;
  while (width % heads != 0) --heads;
  return heads;
}

Reduce reduce_of(Aggregator aggregator) {
  switch (aggregator) {
    case Aggregator::Mean:
      return Reduce::Mean;
    case Aggregator::Sum:
    case Aggregator::Attention:
      return Reduce::Sum;
    case Aggregator::Max:
    case Aggregator::MaxPool:
      return Reduce::Max;
    case Aggregator::Gcn:
      return Reduce::Gcn;
  }
  fail("{} is not an aggregator", static_cast<int>(aggregator));
}

std::vector<Round> rounds_of(const Architecture& architecture) {
  const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
  const bool pool_sets_width =
      encoder.aggregator == Aggregator::MaxPool && encoder.combine != Combine::Sum;
  std::vector<Round> rounds;
  const auto next_name = [&] { return fmt::format("layers.{}", rounds.size()); };
  std::int64_t inputs = encoder.learnt_inputs > 0 ? encoder.learnt_inputs : architecture.inputs;
  for (const int width : encoder.widths) {
    rounds.push_back({next_name(),
                      {.neighbor_width = pool_sets_width ? width : inputs,
                       .self_width = inputs,
                       .out_width = width,
                       .combine = encoder.combine,
                       .epilogue = {encoder.activation}},
                      encoder.dense_layers,
                      {encoder.activation, encoder.normalize},
                      attends(architecture.encoder) ? heads_for(encoder, width) : 1});
    inputs = width;
  }
  if (architecture.classes == 0) {
    rounds.back().last_epilogue.activation = Activation::Identity;
  } else if (!has_linear_classifier(architecture)) {
    rounds.push_back({next_name(),
                      {.neighbor_width = inputs,
                       .self_width = inputs,
                       .out_width = architecture.classes,
                       .combine = encoder.combine}});
  }
  return rounds;
}

std::unique_ptr<Stage> make_stage(Context& context, const LayerSetup& layer,
                                  std::unique_ptr<DenseInput> input) {
  if (layer.attends()) return make_attention_stage(context, layer, std::move(input));
  return make_layer_stage(context, layer, std::move(input));
}

std::unique_ptr<Stage> make_first_stage(const NetworkSetup& setup, const LayerSetup& layer) {
  Context& context = setup.context;
  const FeatureScaling& scaling = setup.architecture.scaling;
  check_features(setup);
  if (layer.plan.reduce() == Reduce::Max || !are_sparse(setup.features, scaling)) {
    return make_stage(
        context, layer,
        std::make_unique<DenseInput>(context, placed_features(context, setup, stores_bf16(context)),
                                     layer.dropout));
  }
  auto input = sparse_feature_input(setup, layer.dropout);
  if (layer.attends()) return make_attention_stage(context, layer, std::move(input));
  return make_transform_first_stage(context, layer, std::move(input));
}

/// `x` has a row for each of the plan's, which shrinks to each sample if it is a sampled block's.
std::unique_ptr<DenseInput> rows_of(const AggregationPlan& plan, Context& context, StoredView x,
                                    InputDropout dropout) {
  auto input = dense_input(context, x, dropout, stores_bf16(context));
  input->follow([plan] { return plan.rows(); });
  return input;
}

/// A round for each of the plans. `first_stage` reads the features, unless the inputs are learnt.
template <typename FirstStage>
void add_rounds(Context& context, const Architecture& architecture, Parameters& parameters,
                Network& network, const ResidentInput& input, const FirstStage& first_stage) {
  const std::vector<AggregationPlan>& plans = input.plans;
  const std::size_t first = input.first_layer;
  const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
  const std::vector<Round> rounds = rounds_of(architecture);
  const bool learnt = has_table(architecture.encoder);
  if (learnt) {
    network.add(make_table_stage(context, parameters[kLookupTable], plans.front(), input.nodes));
  }
  for (std::size_t number = first; number < first + plans.size(); ++number) {
    const Round& round = rounds.at(number);
    LayerSetup layer{plans[number - first], round.layer, parameters.layer(round.name)};
    layer.options.epilogue = round.epilogue(-1);
    layer.options.backward = network.trained();
    if (encoder.aggregator == Aggregator::MaxPool)
      layer.pool = parameters.layer(round.name + ".pool");
    if (attends(architecture.encoder)) layer.scores = parameters[round.name + ".scores"];
    // It guards a few labels from being learnt by heart. Pairs are many, and it only blurs them.
    layer.drops_coefficients = architecture.classes > 0;
    // A readout adds up many nodes, so there dropout comes after it instead.
    layer.dropout = {network.trained() && !architecture.readout ? encoder.dropout : 0,
                     network.size(), input.nodes, input.split ? input.split->own().first : 0};
    if (number == first && !learnt) {
      network.add(first_stage(layer));
    } else if (number == first) {
      auto rows = rows_of(layer.plan, context, network.outputs(), layer.dropout);
      rows->follow([plan = layer.plan] { return plan.cols(); });
      network.add(make_stage(context, layer, std::move(rows)));
    } else {
      network.add(make_stage(
          context, layer,
          rows_of(plans[number - first - 1], context, network.outputs(), layer.dropout)));
    }
    for (int dense = 0; dense < round.dense_layers; ++dense) {
      network.add(make_linear_stage(context, parameters.layer(round.dense_name(dense)),
                                    round.epilogue(dense),
                                    rows_of(layer.plan, context, network.outputs(), {})));
    }
    if (number + 1 == encoder.widths.size()) network.mark_embeddings();
  }
}

}  // namespace

bool runs_on_blocks(const Encoder& encoder) {
  const auto* stack = std::get_if<AggregationEncoder>(&encoder);
  return stack != nullptr && stack->aggregator != Aggregator::MaxPool;
}

AggregationPlan plan_graph(Context& context, const NetworkSetup& setup, bool backward,
                           bool reused) {
  const Encoder& encoder = setup.architecture.encoder;
  const CsrView rows = setup.split ? setup.graph.incoming() : incoming_for(context, setup.graph);
  if (attends(encoder) && rows.weights != nullptr) {
    for_each_entry(rows, [](NodeId, NodeId, float weight) {
      require(weight >= 0, "an edge weighs {}, but attention needs weights that are not negative",
              weight);
    });
  }
  const AggregationPlanOptions options{reduce_of(std::get<AggregationEncoder>(encoder).aggregator),
                                       backward};
  if (setup.split) return split_plan(context, rows, setup.split, options, attends(encoder));
  return plan_of(context, as_given(rows, "AggregationPlan"), options, reused, attends(encoder));
}

std::size_t aggregating_layers(const Architecture& architecture) {
  return rounds_of(architecture).size();
}

std::vector<TensorSpec> aggregation_tensors(const Architecture& architecture) {
  const auto& encoder = std::get<AggregationEncoder>(architecture.encoder);
  std::vector<TensorSpec> specs;
  if (const int width = encoder.learnt_inputs; width > 0) {
    specs.push_back({kLookupTable, architecture.inputs, width, 1.0F / static_cast<float>(width)});
  }
  for (const Round& round : rounds_of(architecture)) {
    const LayerOptions& layer = round.layer;
    const std::int64_t self = layer.combine == Combine::Concat ? layer.self_width : 0;
    add_layer_specs(specs, round.name, self + layer.neighbor_width, layer.out_width);
    if (encoder.aggregator == Aggregator::MaxPool) {
      add_layer_specs(specs, round.name + ".pool", layer.self_width, layer.neighbor_width);
    }
    if (attends(architecture.encoder)) {
      specs.push_back(
          weights_spec(round.name + ".scores", 2 * round.heads, layer.out_width / round.heads));
    }
    for (int dense = 0; dense < round.dense_layers; ++dense) {
      add_layer_specs(specs, round.dense_name(dense), layer.out_width, layer.out_width);
    }
  }
  return specs;
}

void add_aggregation_stages(const NetworkSetup& setup, Network& network) {
  const AggregationPlan plan = plan_graph(setup.context, setup, network.trained(), true);
  add_rounds(
      setup.context, setup.architecture, setup.parameters, network,
      {.plans = std::vector(aggregating_layers(setup.architecture), plan), .split = setup.split},
      [&](const LayerSetup& layer) { return make_first_stage(setup, layer); });
}

std::unique_ptr<Network> make_resident_stack(Context& context, const Architecture& architecture,
                                             Parameters& parameters, const ResidentInput& input,
                                             bool trained) {
  auto network = std::make_unique<Network>(context, trained, input.split);
  add_rounds(context, architecture, parameters, *network, input, [&](LayerSetup layer) {
    auto own = rows_of(layer.plan, context, input.own_features, layer.dropout);
    if (layer.attends()) {
      own->follow([plan = layer.plan] { return plan.cols(); });
    } else {
      layer.neighbors = input.features;
    }
    return make_stage(context, layer, std::move(own));
  });
  network->join_ranks();
  return network;
}

}  // namespace hopvec

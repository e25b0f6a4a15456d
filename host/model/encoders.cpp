#include "host/model/encoders.hpp"

#include "host/model/features.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/neighborhood_rows.hpp"
#include "host/model/readout.hpp"
#include "host/model/table_stage.hpp"
#include "host/runtime/overloaded.hpp"

namespace hopvec {
namespace {

void add_classifier(const NetworkSetup& setup, Network& network) {
  if (const auto readout = setup.architecture.readout) {
    if (setup.subgraphs == nullptr) return;
    network.add(make_readout_stage(setup.context, network.outputs(), *setup.subgraphs, *readout));
  }
  const float dropout = std::visit(Overloaded{[](const LookupEncoder&) { return 0.0F; },
                                              [](const auto& chosen) { return chosen.dropout; }},
                                   setup.architecture.encoder);
  network.add(
      make_linear_stage(setup.context, setup.parameters.layer(kClassifier), {},
                        dense_input(setup.context, network.outputs(),
                                    {dropout, network.size(), {}, setup.own_rows().first})));
}

}  // namespace

Architecture architecture_for(const Encoder& encoder, const Dataset& data,
                              FeatureScaling (*fit)(const Features&)) {
  Architecture architecture{encoder, data.graph.nodes()};
  if (reads_features(encoder)) {
    architecture.inputs = checked_width(data.features, data.graph.nodes());
  }
  if (scales_features(encoder)) architecture.scaling = fit(data.features);
  const auto* rows = std::get_if<NeighborhoodEncoder>(&encoder);
  if (rows != nullptr && rows->surfing > 0) architecture.visit_shares = visit_shares(data.graph);
  return architecture;
}

std::unique_ptr<Network> make_network(const NetworkSetup& setup) {
  auto network = std::make_unique<Network>(setup.context, setup.parameters.trained(), setup.split);
  std::visit(
      Overloaded{[&](const LookupEncoder&) {
                   network->add(make_propagation_stage(setup));
                   network->mark_embeddings();
                 },
                 [&](const AggregationEncoder&) { add_aggregation_stages(setup, *network); },
                 [&](const FixedPointEncoder&) { add_fixed_point_stage(setup, *network); },
                 [&](const NeighborhoodEncoder&) { add_neighborhood_stages(setup, *network); }},
      setup.architecture.encoder);
  if (has_linear_classifier(setup.architecture)) add_classifier(setup, *network);
  network->join_ranks();
  return network;
}

}  // namespace hopvec

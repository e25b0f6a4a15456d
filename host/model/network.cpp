#include "host/model/network.hpp"

#include "host/model/aggregation_network.hpp"
#include "host/model/features.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

Architecture architecture_for(const Encoder& encoder, const Dataset& data) {
  Architecture architecture{encoder, data.graph.nodes()};
  if (auto* stack = std::get_if<AggregationEncoder>(&architecture.encoder)) {
    const FeatureSummary summary = summarize(data.features, data.graph.nodes());
    architecture.inputs = summary.width;
    stack->scale_features = stack->scale_features && summary.sparse && !summary.has_negative;
  }
  return architecture;
}

std::unique_ptr<Network> make_network(Context& context, const Architecture& architecture,
                                      const Graph& graph, const Features& features,
                                      Parameters& parameters) {
  require(std::holds_alternative<AggregationEncoder>(architecture.encoder),
          "a lookup encoder has no layers");
  return make_aggregation_network(context, architecture, graph, features, parameters);
}

}  // namespace hopvec

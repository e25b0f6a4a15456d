// Builds the network of each encoder that has layers.
#pragma once

#include <memory>
#include <vector>

#include "hopvec/dataset.hpp"
#include "host/model/model_data.hpp"
#include "host/model/network.hpp"
#include "host/model/parameters.hpp"
#include "host/model/stored_matrix.hpp"

namespace hopvec {

struct NetworkSetup {
  Context& context;
  const Architecture& architecture;
  Parameters& parameters;  ///< Must outlive the network.
  const Graph& graph;
  const Features& features;
  /// For an architecture with a readout. Without them its network ends at the nodes' embeddings.
  const Csr* subgraphs = nullptr;
  /// A NeighborhoodEncoder's rows, if the caller has made them: a surfer's take long.
  const Csr* neighborhoods = nullptr;
  /// Only where can_split_rows(). The stages then compute one rank's rows, and the network's
  /// results have those of all.
  std::shared_ptr<SplitRows> split = {};

  [[nodiscard]] Share own_rows() const { return split ? split->own() : Share{0, graph.nodes()}; }
};

/// Settles what `encoder` leaves to the training data. Throws Error if that lacks what it reads.
Architecture architecture_for(const Encoder& encoder, const Dataset& data,
                              FeatureScaling (*fit)(const Features&) = fit_scaling);

inline bool can_split_rows(const Architecture& architecture) {
  return reads_features(architecture.encoder) && !architecture.readout;
}

/// Throws Error if the graph and the features do not fit each other or the model.
std::unique_ptr<Network> make_network(const NetworkSetup& setup);

std::vector<TensorSpec> aggregation_tensors(const Architecture& architecture);
void add_aggregation_stages(const NetworkSetup& setup, Network& network);

/// Whether it is a stack that can train on samples, and leave its graph and features on the host.
bool runs_on_blocks(const Encoder& encoder);
/// For an aggregation encoder, in this context and not in the setup's.
AggregationPlan plan_graph(Context& context, const NetworkSetup& setup, bool backward, bool reused);
/// Of an aggregation encoder, with the one that gives logits.
std::size_t aggregating_layers(const Architecture& architecture);

/// What an aggregation stack reads when its graph and features are on the device already.
struct ResidentInput {
  std::vector<AggregationPlan> plans = {};  ///< For each aggregating layer to run.
  StoredView features = {};                 ///< Of the first plan's columns; never dropped out.
  StoredView own_features = {};             ///< Of its rows, or under attention of its columns.
  std::size_t first_layer = 0;              ///< Past 0, the features are that layer's input.
  /// Of a batch: those of own_features, which start with every later layer's.
  Span<const NodeId> nodes = {};
  std::shared_ptr<SplitRows> split = {};  ///< That of the plans.
};

/// The input's matrices must outlive it. Only where runs_on_blocks(), and it has no readout.
std::unique_ptr<Network> make_resident_stack(Context& context, const Architecture& architecture,
                                             Parameters& parameters, const ResidentInput& input,
                                             bool trained);

std::vector<TensorSpec> fixed_point_tensors(const Architecture& architecture);
void add_fixed_point_stage(const NetworkSetup& setup, Network& network);

std::vector<TensorSpec> neighborhood_tensors(const Architecture& architecture);
void add_neighborhood_stages(const NetworkSetup& setup, Network& network);

}  // namespace hopvec

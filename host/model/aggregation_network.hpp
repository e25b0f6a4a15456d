// The network of an AggregationEncoder.
#pragma once

#include <memory>
#include <vector>

#include "host/model/network.hpp"

namespace hopvec {

std::vector<TensorSpec> aggregation_tensors(const Architecture& architecture);

std::unique_ptr<Network> make_aggregation_network(Context& context,
                                                  const Architecture& architecture,
                                                  const Graph& graph, const Features& features,
                                                  Parameters& parameters);

}  // namespace hopvec

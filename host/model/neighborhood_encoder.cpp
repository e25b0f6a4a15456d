// Dense layers with tanh between them, over a node's row scaled to unit length.
#include <fmt/core.h>

#include <cmath>
#include <span>
#include <string>

#include "host/model/encoders.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/neighborhood_rows.hpp"

namespace hopvec {
namespace {

std::string layer_name(std::size_t number) {
  return fmt::format("layers.{}", number);
}

Csr unit_rows(const NetworkSetup& setup) {
  Csr rows = setup.neighborhoods != nullptr
                 ? *setup.neighborhoods
                 : neighborhood_rows(setup.context, setup.architecture, setup.graph);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    const std::span values(rows.weights.begin() + rows.offsets[row],
                           rows.weights.begin() + rows.offsets[row + 1]);
    double squares = 0;
    for (const double value : values) squares += value * value;
    for (float& value : values) value = static_cast<float>(value / std::sqrt(squares));
  }
  return rows;
}

}  // namespace

std::vector<TensorSpec> neighborhood_tensors(const Architecture& architecture) {
  std::vector<TensorSpec> specs;
  std::int64_t inputs = architecture.inputs;
  std::size_t number = 0;
  for (const int width : std::get<NeighborhoodEncoder>(architecture.encoder).widths) {
    add_layer_specs(specs, layer_name(number++), inputs, width);
    inputs = width;
  }
  return specs;
}

void add_neighborhood_stages(const NetworkSetup& setup, Network& network) {
  Context& context = setup.context;
  const auto& encoder = std::get<NeighborhoodEncoder>(setup.architecture.encoder);
  for (std::size_t number = 0; number < encoder.widths.size(); ++number) {
    const bool last = number + 1 == encoder.widths.size();
    network.add(make_linear_stage(context, setup.parameters.layer(layer_name(number)),
                                  {last ? Activation::Identity : Activation::Tanh},
                                  number > 0
                                      ? dense_input(context, network.outputs(), {})
                                      : sparse_input(context, unit_rows(setup), {encoder.dropout},
                                                     setup.parameters.trained())));
  }
  network.mark_embeddings();
}

}  // namespace hopvec

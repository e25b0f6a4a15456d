#include "host/model/model_data.hpp"

#include <cmath>
#include <utility>

#include "host/model/aggregation_network.hpp"
#include "host/runtime/overloaded.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

constexpr int kMostDimensions = 1 << 16;
constexpr std::size_t kMostLayers = 1024;

void check_width(int width) {
  require(width >= 1 && width <= kMostDimensions, "dimensions must be from 1 to {}, not {}",
          kMostDimensions, width);
}

void check(const LookupEncoder& encoder) {
  check_width(encoder.dimensions);
}

void check(const AggregationEncoder& encoder) {
  require(!encoder.widths.empty() && encoder.widths.size() <= kMostLayers,
          "an encoder must have from 1 to {} layers, not {}", kMostLayers, encoder.widths.size());
  for (const int width : encoder.widths) check_width(width);
  require(encoder.dropout >= 0 && encoder.dropout < 1,
          "dropout must be at least 0 and below 1, not {}", encoder.dropout);
}

}  // namespace

void check_encoder(const Encoder& encoder) {
  std::visit([](const auto& chosen) { check(chosen); }, encoder);
}

std::vector<TensorSpec> tensor_specs(const Architecture& architecture) {
  return std::visit(
      Overloaded{[&](const LookupEncoder& encoder) {
                   const float bound = 1.0F / static_cast<float>(encoder.dimensions);
                   return std::vector<TensorSpec>{
                       {kLookupTable, architecture.inputs, encoder.dimensions, bound}};
                 },
                 [&](const AggregationEncoder&) { return aggregation_tensors(architecture); }},
      architecture.encoder);
}

std::int64_t embedding_width(const Encoder& encoder) {
  return std::visit(
      Overloaded{[](const AggregationEncoder& chosen) { return chosen.widths.back(); },
                 [](const auto& chosen) { return chosen.dimensions; }},
      encoder);
}

TensorSpec weights_spec(std::string name, std::int64_t inputs, std::int64_t outputs) {
  return {std::move(name), inputs, outputs, std::sqrt(6.0F / static_cast<float>(inputs + outputs))};
}

}  // namespace hopvec

#include "host/model/model_data.hpp"

#include <cmath>
#include <utility>

#include "host/model/encoders.hpp"
#include "host/runtime/access.hpp"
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
  require(encoder.rounds >= 0 && encoder.rounds <= int{kMostLayers},
          "rounds must be from 0 to {}, not {}", kMostLayers, encoder.rounds);
}

void check_widths(const std::vector<int>& widths) {
  require(!widths.empty() && widths.size() <= kMostLayers,
          "an encoder must have from 1 to {} layers, not {}", kMostLayers, widths.size());
  for (const int width : widths) check_width(width);
}

void check_share(const char* name, float share) {
  require(share >= 0 && share < 1, "{} must be at least 0 and below 1, not {}", name, share);
}

void check(const AggregationEncoder& encoder) {
  constexpr int kMostDenseLayers = 16;
  check_widths(encoder.widths);
  check_share("dropout", encoder.dropout);
  require(encoder.dense_layers >= 0 && encoder.dense_layers <= kMostDenseLayers,
          "dense_layers must be from 0 to {}, not {}", kMostDenseLayers, encoder.dense_layers);
  if (encoder.learnt_inputs != 0) check_width(encoder.learnt_inputs);
  if (encoder.aggregator != Aggregator::Attention || encoder.heads == 0) return;
  require(encoder.heads > 0, "heads must not be negative, but is {}", encoder.heads);
  for (const int width : encoder.widths) {
    require(width % encoder.heads == 0, "{} dimensions cannot be shared among {} heads", width,
            encoder.heads);
  }
}

void check(const FixedPointEncoder& encoder) {
  constexpr float kMostContraction = 0.999F;
  check_width(encoder.dimensions);
  check_share("dropout", encoder.dropout);
  require(encoder.contraction > 0 && encoder.contraction <= kMostContraction,
          "the contraction must be above 0 and at most {}, not {}", kMostContraction,
          encoder.contraction);
  require(encoder.tolerance > 0 && encoder.tolerance < 1,
          "the tolerance must be above 0 and below 1, not {}", encoder.tolerance);
}

void check(const NeighborhoodEncoder& encoder) {
  constexpr float kMostSurfing = 0.99F;
  check_widths(encoder.widths);
  check_share("dropout", encoder.dropout);
  require(encoder.surfing >= 0 && encoder.surfing <= kMostSurfing,
          "surfing must be from 0 to {}, not {}", kMostSurfing, encoder.surfing);
}

std::vector<TensorSpec> encoder_tensors(const Architecture& architecture) {
  return std::visit(
      Overloaded{[&](const LookupEncoder& encoder) {
                   const float bound = 1.0F / static_cast<float>(encoder.dimensions);
                   return std::vector<TensorSpec>{
                       {kLookupTable, architecture.inputs, encoder.dimensions, bound}};
                 },
                 [&](const AggregationEncoder&) { return aggregation_tensors(architecture); },
                 [&](const FixedPointEncoder&) { return fixed_point_tensors(architecture); },
                 [&](const NeighborhoodEncoder&) { return neighborhood_tensors(architecture); }},
      architecture.encoder);
}

}  // namespace

void check_encoder(const Encoder& encoder) {
  std::visit([](const auto& chosen) { check(chosen); }, encoder);
}

std::vector<TensorSpec> tensor_specs(const Architecture& architecture) {
  std::vector<TensorSpec> specs = encoder_tensors(architecture);
  if (has_linear_classifier(architecture)) {
    add_layer_specs(specs, kClassifier, embedding_width(architecture.encoder),
                    architecture.classes);
  }
  if (architecture.relations > 0) {
    specs.push_back({kRelations, architecture.relations, embedding_width(architecture.encoder)});
  }
  return specs;
}

bool has_linear_classifier(const Architecture& architecture) {
  return architecture.classes > 0 &&
         (architecture.readout ||
          !std::holds_alternative<AggregationEncoder>(architecture.encoder));
}

bool reads_features(const Encoder& encoder) {
  return !has_table(encoder) && !std::holds_alternative<NeighborhoodEncoder>(encoder);
}

bool has_table(const Encoder& encoder) {
  const auto* stack = std::get_if<AggregationEncoder>(&encoder);
  return stack != nullptr ? stack->learnt_inputs > 0
                          : std::holds_alternative<LookupEncoder>(encoder);
}

bool attends(const Encoder& encoder) {
  const auto* stack = std::get_if<AggregationEncoder>(&encoder);
  return stack != nullptr && stack->aggregator == Aggregator::Attention;
}

bool scales_features(const Encoder& encoder) {
  if (has_table(encoder)) return false;
  if (const auto* stack = std::get_if<AggregationEncoder>(&encoder)) return stack->scale_features;
  const auto* states = std::get_if<FixedPointEncoder>(&encoder);
  return states != nullptr && states->scale_features;
}

Model::Data lookup_model(HostMatrix<> table, HostMatrix<> relations, Decoder decoder) {
  const Architecture architecture{.encoder = LookupEncoder{static_cast<int>(table.cols)},
                                  .inputs = table.rows,
                                  .relations = relations.rows,
                                  .relation_decoder = decoder};
  auto tensors = std::make_shared<Tensors>();
  (*tensors)[kLookupTable] = std::move(table);
  if (relations.rows > 0) (*tensors)[kRelations] = std::move(relations);
  return {architecture, tensors};
}

std::vector<double> shifts_of(const Model& model) {
  const std::vector<ColumnScale>& columns = data_of(model).architecture.scaling.columns;
  std::vector<double> shifts(model.feature_width());
  for (std::size_t col = 0; col < columns.size(); ++col) shifts[col] = columns[col].shift;
  return shifts;
}

Model with_shifts(const Model& model, const std::vector<double>& shifts) {
  Model::Data data = data_of(model);
  std::vector<ColumnScale>& columns = data.architecture.scaling.columns;
  for (std::size_t col = 0; col < columns.size(); ++col) {
    columns[col].shift = shifts.empty() ? 0 : shifts.at(col);
  }
  return Access::wrap<Model>(std::move(data));
}

std::int64_t embedding_width(const Encoder& encoder) {
  return std::visit(
      [](const auto& chosen) {
        if constexpr (requires { chosen.widths; }) {
          return chosen.widths.back();
        } else {
          return chosen.dimensions;
        }
      },
      encoder);
}

void add_layer_specs(std::vector<TensorSpec>& specs, const std::string& name, std::int64_t inputs,
                     std::int64_t outputs) {
  specs.push_back(weights_spec(name + ".weights", inputs, outputs));
  specs.push_back({name + ".bias", 1, outputs});
}

TensorSpec weights_spec(std::string name, std::int64_t inputs, std::int64_t outputs) {
  return {std::move(name), inputs, outputs, std::sqrt(6.0F / static_cast<float>(inputs + outputs))};
}

}  // namespace hopvec

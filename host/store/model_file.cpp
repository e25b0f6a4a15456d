// A model as safetensors. docs/models.md states the format, which every later version must read.
#include "host/store/model_file.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "host/model/model_data.hpp"
#include "host/model/option_fields.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/overloaded.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

using nlohmann::json;

constexpr const char* kVisitShares = "visit_shares";
constexpr const char* kColumnScales = "column_scales";
constexpr const char* kCategoryCounts = "category_counts";
constexpr std::int64_t kLeftOut = -1;  ///< In place of a count of categories.

json to_object(const Fields& fields) {
  json object;
  for (const Field& field : fields) {
    if (field.kept != Field::InModel) continue;
    object[field.key] =
        std::visit(Overloaded{[](const Choice& choice) { return json(choice.name()); },
                              [](auto* value) { return json(*value); }},
                   field.value);
  }
  return object;
}

void choose(const Choice& choice, const std::string& what, const std::string& name) {
  const auto found = std::ranges::find(choice.names, name);
  require(found != choice.names.end(), "its {} is {}, which only a newer hopvec knows", what, name);
  choice.choose(found - choice.names.begin());
}

void read_fields(const json& object, const Fields& fields) {
  for (const Field& field : fields) {
    if (field.kept != Field::InModel && !object.contains(field.key)) continue;
    const json& stored = object.at(field.key);
    std::visit(Overloaded{[&](const Choice& choice) { choose(choice, field.key, stored); },
                          [&](auto* value) { stored.get_to(*value); }},
               field.value);
  }
}

/// Those that stand beside its encoder and its readout.
Fields plain_fields(Architecture& of, bool with_divisors) {
  using enum Field::Kept;
  const Field::Kept divisors = with_divisors && reads_features(of.encoder) ? InModel : Nowhere;
  const Field::Kept targets = of.targets.spread > 0 ? InModel : Nowhere;
  const Field::Kept relations = of.relations > 0 ? InModel : Nowhere;
  return {{"inputs", &of.inputs, InModel},
          {"classes", &of.classes, InModel},
          {"multi_label", &of.multi_label, InModel},
          {"relative_weights", &of.relative_weights, of.relative_weights ? InModel : Nowhere},
          {"row_divisor", choice(of.scaling.rows, {"none", "count", "sum"}), divisors},
          {"usual_divisor", &of.scaling.usual_divisor, divisors},
          {"target_mean", &of.targets.mean, targets},
          {"target_spread", &of.targets.spread, targets},
          {"relations", &of.relations, relations},
          {"decoder", decoder_choice(of.relation_decoder), relations}};
}

std::string describe(Architecture architecture) {
  json object = to_object(plain_fields(architecture, true));
  object["encoder"] = to_object(fields_of(architecture.encoder));
  object["encoder"]["type"] = type_choice(architecture.encoder).name();
  if (architecture.readout) object["readout"] = readout_choice(*architecture.readout).name();
  return object.dump();
}

Architecture read_architecture(const SafetensorsFile& file) {
  const bool version_1 = file.metadata("format_version") == "1";
  json object = json::parse(file.metadata("architecture"));
  json& encoder = object.at("encoder");
  Architecture architecture;
  choose(type_choice(architecture.encoder), "encoder", encoder.at("type"));
  encoder.emplace("dense_layers", 0);  // The earliest files lack it.
  read_fields(encoder, fields_of(architecture.encoder));
  check_encoder(architecture.encoder);
  read_fields(object, plain_fields(architecture, !version_1));
  for (const std::int64_t count :
       {architecture.inputs, architecture.classes, architecture.relations}) {
    require(count >= 0 && count <= std::numeric_limits<NodeId>::max(),
            "its architecture has the impossible size {}", count);
  }
  require(architecture.targets.spread == 0 || architecture.classes == 1,
          "its regression has {} outputs", architecture.classes);
  require(architecture.relations == 0 || has_relations(architecture.relation_decoder),
          "it has relations, but no decoder for them");
  if (object.contains("readout")) {
    choose(readout_choice(architecture.readout.emplace()), "readout", object.at("readout"));
  }
  if (version_1 && reads_features(architecture.encoder) &&
      encoder.at("scale_features").get<bool>()) {
    architecture.scaling.rows = RowDivisor::Sum;
  }
  if (reads_features(architecture.encoder) && file.has(kColumnScales)) {
    const auto stored = file.read<double>(kColumnScales, {architecture.inputs, 4});
    for (std::size_t at = 0; at < stored.size(); at += 4) {
      architecture.scaling.columns.push_back(
          {stored[at], stored[at + 1], stored[at + 2] != 0, stored[at + 3]});
    }
  }
  const auto* rows = std::get_if<NeighborhoodEncoder>(&architecture.encoder);
  if (rows != nullptr && rows->surfing > 0) {
    architecture.visit_shares = file.read<float>(kVisitShares, {architecture.inputs});
  }
  return architecture;
}

template <typename T>
void add_list(StoredTensors& tensors, const std::string& name, std::vector<T> values) {
  const std::int64_t size = std::ssize(values);
  tensors[name] = StoredTensor::of(std::move(values), {size});
}

/// Names are tensors, not JSON, because they need not be UTF-8 and may be many.
void add_names(StoredTensors& tensors, const std::string& list,
               const std::vector<std::string>& names) {
  if (names.empty()) return;
  std::vector<char> bytes;
  std::vector<std::int64_t> ends;
  for (const std::string& name : names) {
    bytes.insert(bytes.end(), name.begin(), name.end());
    ends.push_back(std::ssize(bytes));
  }
  add_list(tensors, list + ".bytes", std::move(bytes));
  add_list(tensors, list + ".ends", std::move(ends));
}

std::vector<std::string> read_names(const SafetensorsFile& file, const std::string& list) {
  std::vector<std::string> names;
  if (!file.has(list + ".ends")) return names;
  const auto bytes = file.read<char>(list + ".bytes", {-1});
  std::int64_t start = 0;
  for (const std::int64_t end : file.read<std::int64_t>(list + ".ends", {-1})) {
    require(end >= start && end <= std::ssize(bytes), "its {} are corrupt", list);
    names.emplace_back(bytes.begin() + start, bytes.begin() + end);
    start = end;
  }
  return names;
}

void add_columns(StoredTensors& tensors, const std::vector<FeatureColumn>& columns) {
  if (columns.empty()) return;
  std::vector<std::string> names;
  std::vector<std::string> categories;
  std::vector<std::int64_t> counts;
  for (const FeatureColumn& column : columns) {
    names.push_back(column.name);
    counts.push_back(column.left_out ? kLeftOut : std::ssize(column.categories));
    if (!column.left_out) std::ranges::copy(column.categories, std::back_inserter(categories));
  }
  add_names(tensors, "column_names", names);
  add_names(tensors, "category_names", categories);
  add_list(tensors, kCategoryCounts, std::move(counts));
}

std::vector<FeatureColumn> read_columns(const SafetensorsFile& file) {
  const std::vector<std::string> names = read_names(file, "column_names");
  if (names.empty()) return {};
  const std::vector<std::string> categories = read_names(file, "category_names");
  std::vector<FeatureColumn> columns;
  auto next = categories.begin();
  for (const std::int64_t count : file.read<std::int64_t>(kCategoryCounts, {std::ssize(names)})) {
    require(count >= kLeftOut && count <= categories.end() - next, "its categories are corrupt");
    const auto first = std::exchange(next, next + std::max<std::int64_t>(count, 0));
    columns.push_back({names[columns.size()], {first, next}, count == kLeftOut});
  }
  return columns;
}

Model read_model(const SafetensorsFile& file) {
  const Architecture architecture = read_architecture(file);
  auto tensors = std::make_shared<Tensors>();
  for (const TensorSpec& spec : tensor_specs(architecture)) {
    (*tensors)[spec.name] = {spec.rows, spec.cols,
                             file.read<float>(spec.name, {spec.rows, spec.cols})};
  }
  Model::Data data{architecture, tensors};
  if (const std::string graph = file.metadata("graph"); !graph.empty())
    data.directed = graph == "directed";
  return Access::wrap<Model>(std::move(data))
      .with_names({read_names(file, "class_names"), read_names(file, "node_names"),
                   read_columns(file), read_names(file, "relation_names")});
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  try {
    return read_model(SafetensorsFile(path, kModelFile));
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  } catch (const json::exception& error) {
    fail("{}: its architecture is corrupt: {}", path.string(), error.what());
  }
}

void Model::save(const std::filesystem::path& path) const {
  save_model(*data_, path);
}

void save_model(const Model::Data& data, const std::filesystem::path& path, StoredTensors tensors) {
  for (const auto& [name, tensor] : *data.tensors) {
    tensors.try_emplace(name, StoredTensor::of(tensor.values, {tensor.rows, tensor.cols}));
  }
  if (const auto& shares = data.architecture.visit_shares; !shares.empty()) {
    tensors[kVisitShares] = StoredTensor::of(shares, {std::ssize(shares)});
  }
  std::vector<double> scales;
  for (const ColumnScale& column : data.architecture.scaling.columns) {
    scales.insert(scales.end(),
                  {column.origin, column.factor, column.centered ? 1.0 : 0.0, column.shift});
  }
  if (!scales.empty())
    tensors[kColumnScales] = StoredTensor::of(scales, {data.architecture.inputs, 4});
  add_names(tensors, "class_names", data.names.classes);
  add_names(tensors, "node_names", data.names.nodes);
  add_names(tensors, "relation_names", data.names.relations);
  add_columns(tensors, data.names.columns);
  Metadata metadata = format_metadata(kModelFile);
  metadata["architecture"] = describe(data.architecture);
  if (data.directed) metadata["graph"] = *data.directed ? "directed" : "undirected";
  write_safetensors(path, metadata, tensors);
}

}  // namespace hopvec

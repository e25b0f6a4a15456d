// A model as safetensors. docs/models.md states the format, which every later version must read.
#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "host/model/model_data.hpp"
#include "host/model/option_names.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"
#include "host/store/safetensors.hpp"

namespace hopvec {
namespace {

using nlohmann::json;

constexpr const char* kFormat = "hopvec model";
constexpr const char* kFormatVersion = "2";

constexpr const char* kVisitShares = "visit_shares";
constexpr const char* kColumnScales = "column_scales";
constexpr const char* kCategoryCounts = "category_counts";
constexpr std::int64_t kLeftOut = -1;  ///< In place of a count of categories.
constexpr std::array kRowDivisorNames{"none", "count", "sum"};

template <typename Enum, typename Names>
Enum named(const json& object, const char* key, const Names& names) {
  const auto name = object.at(key).get<std::string>();
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "its {} is {}, which only a newer hopvec knows", key, name);
  return static_cast<Enum>(found - names.begin());
}

json describe(const LookupEncoder& encoder) {
  return {{"type", "lookup"}, {"dimensions", encoder.dimensions}};
}

json describe(const AggregationEncoder& encoder) {
  return {{"type", "aggregation"},
          {"widths", encoder.widths},
          {"aggregator", kAggregatorNames.at(static_cast<int>(encoder.aggregator))},
          {"combine", kCombineNames.at(static_cast<int>(encoder.combine))},
          {"activation", kActivationNames.at(static_cast<int>(encoder.activation))},
          {"normalize", encoder.normalize},
          {"dense_layers", encoder.dense_layers}};
}

json describe(const FixedPointEncoder& encoder) {
  return {{"type", "fixed-point"},
          {"dimensions", encoder.dimensions},
          {"contraction", encoder.contraction},
          {"tolerance", encoder.tolerance}};
}

json describe(const NeighborhoodEncoder& encoder) {
  return {{"type", "neighborhood"}, {"widths", encoder.widths}, {"surfing", encoder.surfing}};
}

Encoder parse_encoder(const json& encoder) {
  const auto type = encoder.at("type").get<std::string>();
  if (type == "lookup") return LookupEncoder{.dimensions = encoder.at("dimensions")};
  if (type == "fixed-point") {
    return FixedPointEncoder{.dimensions = encoder.at("dimensions"),
                             .contraction = encoder.at("contraction"),
                             .tolerance = encoder.at("tolerance")};
  }
  if (type == "neighborhood") {
    return NeighborhoodEncoder{.widths = encoder.at("widths"), .surfing = encoder.at("surfing")};
  }
  require(type == "aggregation", "its encoder is {}, which only a newer hopvec knows", type);
  return AggregationEncoder{
      .widths = encoder.at("widths"),
      .aggregator = named<Aggregator>(encoder, "aggregator", kAggregatorNames),
      .combine = named<Combine>(encoder, "combine", kCombineNames),
      .activation = named<Activation>(encoder, "activation", kActivationNames),
      .normalize = encoder.at("normalize"),
      .dense_layers = encoder.value("dense_layers", 0)};
}

std::string describe(const Architecture& architecture) {
  const auto encoder =
      std::visit([](const auto& chosen) { return describe(chosen); }, architecture.encoder);
  json object{{"encoder", encoder},
              {"inputs", architecture.inputs},
              {"classes", architecture.classes},
              {"multi_label", architecture.multi_label}};
  if (const auto readout = architecture.readout) {
    object["readout"] = kReadoutNames.at(static_cast<int>(*readout));
  }
  if (architecture.relative_weights) object["relative_weights"] = true;
  if (reads_features(architecture.encoder)) {
    object["row_divisor"] = kRowDivisorNames.at(static_cast<int>(architecture.scaling.rows));
    object["usual_divisor"] = architecture.scaling.usual_divisor;
  }
  return object.dump();
}

FeatureScaling read_scaling(const SafetensorsFile& file, const json& architecture) {
  if (file.metadata("format_version") == "1") {
    const bool by_sums = architecture.at("encoder").at("scale_features");
    return {.rows = by_sums ? RowDivisor::Sum : RowDivisor::None};
  }
  FeatureScaling scaling{.rows = named<RowDivisor>(architecture, "row_divisor", kRowDivisorNames),
                         .usual_divisor = architecture.at("usual_divisor")};
  if (!file.has(kColumnScales)) return scaling;
  const std::int64_t inputs = architecture.at("inputs");
  const auto stored = file.read<double>(kColumnScales, {inputs, 4});
  for (std::size_t at = 0; at < stored.size(); at += 4) {
    scaling.columns.push_back({stored[at], stored[at + 1], stored[at + 2] != 0, stored[at + 3]});
  }
  return scaling;
}

Architecture read_architecture(const SafetensorsFile& file) {
  const json object = json::parse(file.metadata("architecture"));
  Architecture architecture{parse_encoder(object.at("encoder")), object.at("inputs"),
                            object.at("classes"), object.at("multi_label")};
  check_encoder(architecture.encoder);
  for (const std::int64_t count : {architecture.inputs, architecture.classes}) {
    require(count >= 0 && count <= std::numeric_limits<NodeId>::max(),
            "its architecture has the impossible size {}", count);
  }
  architecture.relative_weights = object.value("relative_weights", false);
  if (object.contains("readout")) {
    architecture.readout = named<Reduce>(object, "readout", kReadoutNames);
  }
  if (reads_features(architecture.encoder)) architecture.scaling = read_scaling(file, object);
  const auto* rows = std::get_if<NeighborhoodEncoder>(&architecture.encoder);
  if (rows != nullptr && rows->surfing > 0) {
    architecture.visit_shares = file.read<float>(kVisitShares, {architecture.inputs});
  }
  return architecture;
}

/// Names are tensors, not JSON, because they need not be UTF-8 and may be many.
struct PackedNames {
  std::vector<char> bytes;
  std::vector<std::int64_t> ends;

  explicit PackedNames(const std::vector<std::string>& names = {}) {
    for (const std::string& name : names) add(name);
  }

  void add(const std::string& name) {
    bytes.insert(bytes.end(), name.begin(), name.end());
    ends.push_back(std::ssize(bytes));
  }

  void add_to(StoredTensors& tensors, const std::string& list) const {
    if (ends.empty()) return;
    tensors[list + ".bytes"] = StoredTensor::of(bytes, {std::ssize(bytes)});
    tensors[list + ".ends"] = StoredTensor::of(ends, {std::ssize(ends)});
  }
};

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
  require(file.metadata("format") == kFormat, "it is a safetensors file, but not a hopvec model");
  const std::string version = file.metadata("format_version");
  require(version == "1" || version == kFormatVersion,
          "its format version is {}, and this hopvec reads only versions up to {}", version,
          kFormatVersion);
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
      .with_names(
          {read_names(file, "class_names"), read_names(file, "node_names"), read_columns(file)});
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  try {
    return read_model(SafetensorsFile(path));
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  } catch (const json::exception& error) {
    fail("{}: its architecture is corrupt: {}", path.string(), error.what());
  }
}

void Model::save(const std::filesystem::path& path) const {
  StoredTensors tensors;
  for (const auto& [name, tensor] : *data_->tensors) {
    tensors[name] = StoredTensor::of(tensor.values, {tensor.rows, tensor.cols});
  }
  if (const auto& shares = data_->architecture.visit_shares; !shares.empty()) {
    tensors[kVisitShares] = StoredTensor::of(shares, {std::ssize(shares)});
  }
  std::vector<double> scales;
  for (const ColumnScale& column : data_->architecture.scaling.columns) {
    scales.insert(scales.end(),
                  {column.origin, column.factor, column.centered ? 1.0 : 0.0, column.shift});
  }
  if (!scales.empty()) tensors[kColumnScales] = StoredTensor::of(scales, {feature_width(), 4});
  const PackedNames class_names(data_->names.classes);
  const PackedNames node_names(data_->names.nodes);
  class_names.add_to(tensors, "class_names");
  node_names.add_to(tensors, "node_names");
  PackedNames column_names;
  PackedNames category_names;
  std::vector<std::int64_t> counts;
  for (const FeatureColumn& column : data_->names.columns) {
    column_names.add(column.name);
    counts.push_back(column.left_out ? kLeftOut : std::ssize(column.categories));
    if (column.left_out) continue;
    for (const std::string& category : column.categories) category_names.add(category);
  }
  column_names.add_to(tensors, "column_names");
  category_names.add_to(tensors, "category_names");
  if (!counts.empty()) tensors[kCategoryCounts] = StoredTensor::of(counts, {std::ssize(counts)});
  Metadata metadata{{"format", kFormat},
                    {"format_version", kFormatVersion},
                    {"architecture", describe(data_->architecture)}};
  if (data_->directed) metadata["graph"] = *data_->directed ? "directed" : "undirected";
  write_safetensors(path, metadata, tensors);
}

}  // namespace hopvec

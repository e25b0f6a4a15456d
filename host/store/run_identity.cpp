#include "host/store/run_identity.hpp"

#include <fmt/format.h>

#include "host/model/feature_view.hpp"
#include "host/model/model_data.hpp"
#include "host/model/option_fields.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/overloaded.hpp"

namespace hopvec {
namespace {

template <typename T>
void add(std::uint32_t& sum, const T* values, std::int64_t count) {
  sum = extend_crc32(sum, {reinterpret_cast<const char*>(values), count * sizeof(T)});
}

template <typename T>
void add(std::uint32_t& sum, const std::vector<T>& values) {
  add(sum, values.data(), std::ssize(values));
}

void add(std::uint32_t& sum, CsrView rows) {
  add(sum, rows.offsets, rows.rows + 1);
  add(sum, rows.indices, rows.entries);
  if (rows.weights != nullptr) add(sum, rows.weights, rows.entries);
}

void add(std::uint32_t& sum, MatrixView<const float> values) {
  for (std::int64_t row = 0; row < values.rows; ++row) add(sum, values.row(row), values.cols);
}

std::string with_checksum(const std::string& size, const auto&... parts) {
  std::uint32_t sum = 0;
  (add(sum, parts), ...);
  return fmt::format("{}, CRC {:08x}", size, sum);
}

std::string described(auto view, const auto&... earlier_parts) {
  return with_checksum(fmt::format("{} x {}", view.rows, view.cols), earlier_parts..., view);
}

void add_data(const Dataset& data, Metadata& identity) {
  const auto& [graph, features, labels, split, subgraphs, targets, left_nodes, triples] = data;
  identity["graph"] = with_checksum(fmt::format("{} nodes and {} {}edges", graph.nodes(),
                                                graph.edges(), graph.directed() ? "directed " : ""),
                                    graph.outgoing());
  std::visit(Overloaded{[](const std::monostate&) {},
                        [&](const FeatureView& view) {
                          identity["features"] =
                              view.values.device == Device{}
                                  ? described(view.values)
                                  : described(MatrixView<const float>(fetched(view).view()));
                        },
                        [&](const auto& rows) { identity["features"] = described(rows.view()); }},
             features);
  if (labels.rows == 0 && targets.empty()) return;
  if (labels.rows > 0) identity["labels"] = described(labels.view());
  if (!targets.empty())
    identity["targets"] = with_checksum(fmt::to_string(targets.size()), targets);
  identity["split"] = with_checksum(fmt::format("{} train, {} val and {} test", split.train.size(),
                                                split.validation.size(), split.test.size()),
                                    split.train, split.validation, split.test);
  if (subgraphs.rows > 0) identity["subgraphs"] = described(subgraphs.view());
}

}  // namespace

Metadata run_identity(Context& context, Method method, const Dataset& data,
                      const TrainerOptions& options) {
  const ContextOptions& device = backend_of(context).options();
  Metadata identity{{"seed", fmt::to_string(options.seed)},
                    {"deterministic", fmt::to_string(device.deterministic)},
                    {"strict_fp32", fmt::to_string(device.precision == Precision::StrictFp32)}};
  if (device.precision == Precision::Bf16) identity["precision"] = "bf16";
  for (const Field& field : fields_of(method)) {
    if (field.kept != Field::Nowhere) identity[field.key] = field.text();
  }
  add_data(data, identity);
  if (ranks_edges(method)) identity["left_nodes"] = fmt::to_string(data.left_nodes);
  if (const auto& [heads, relations, tails] = data.triples; has_relations(method.decoder)) {
    identity["triples"] = with_checksum(fmt::to_string(heads.size()), heads, relations, tails);
  }
  if (const WarmStart& start = options.start; !start.embeddings.empty()) {
    const std::vector<NodeId> nodes(start.nodes.data, start.nodes.data + start.nodes.size);
    identity["initial_embeddings"] = described(start.embeddings, nodes);
  }
  return identity;
}

}  // namespace hopvec

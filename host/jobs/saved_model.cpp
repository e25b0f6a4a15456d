#include "host/jobs/saved_model.hpp"

#include <algorithm>

#include "host/io/text.hpp"

namespace hopvec::jobs {

Model ModelFile::load(GraphFlags& graph, const NodeFlags& nodes) const {
  Model model = given == nullptr ? Model::load(path) : std::get<Model>(*given);
  if (model.feature_width() > 0 && nodes.features.empty() && !graph.is_folder()) {
    throw UsageError(fmt::format("{} needs --features, of width {}", path, model.feature_width()));
  }
  if (model.feature_width() == 0 && !nodes.features.empty()) {
    throw UsageError(fmt::format("--features has no effect on {}, which reads none", path));
  }
  if (!graph.directed && model.directed() == true) graph.directed = true;
  graph.options.typed = model.relation_decoder().has_value();
  return model;
}

HostMatrix<> embed_by_name(Context& context, const Model& model, const Graph& graph,
                           const io::Names& names) {
  const auto known = static_cast<NodeId>(model.names().nodes.size());
  std::vector<NodeId> numbers(names.size(), kNoNode);
  for (NodeId number = 0; number < known; ++number) {
    if (const auto node = io::find_name(names, model.names().nodes[number]))
      numbers[*node] = number;
  }
  EdgeList edges{.nodes = known, .directed = true};
  for (NodeId& number : numbers) {
    if (number == kNoNode) number = edges.nodes++;
  }
  const std::int64_t fresh = edges.nodes - known;
  require(fresh < graph.nodes(),
          "none of the graph's nodes is one that the model was trained on, such as {}",
          io::shown(model.names().nodes.front()));
  say(io::counted(fresh, "node") + " new to the model");

  const CsrView rows = graph.outgoing();
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    edges.sources.resize(rows.offsets[node + 1], numbers[node]);
  }
  for (std::int64_t e = 0; e < rows.entries; ++e) edges.targets.push_back(numbers[rows.indices[e]]);
  if (rows.weights != nullptr) edges.weights.assign(rows.weights, rows.weights + rows.entries);

  const HostMatrix<> all = model.embed(context, Graph(edges));
  auto embeddings = HostMatrix<>::zeros(graph.nodes(), all.cols);
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    std::copy_n(all.view().row(numbers[node]), all.cols, embeddings.view().row(node));
  }
  return embeddings;
}

}  // namespace hopvec::jobs

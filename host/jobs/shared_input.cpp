#include "host/jobs/shared_input.hpp"

#include <optional>
#include <utility>

#include "host/graph/graph_data.hpp"

namespace hopvec::jobs {
namespace {

template <typename T>
void copy_from_keeper(Job& job, std::vector<T>& values) {
  std::span<const T> view = values;
  const Mapping mapping = share_on_machine(job, view);
  if (!job.is_keeper()) values.assign(view.begin(), view.end());
}

void copy_from_keeper(Job& job, Csr& rows) {
  rows.rows = of_keeper(job, rows.rows);
  rows.cols = of_keeper(job, rows.cols);
  copy_from_keeper(job, rows.offsets);
  copy_from_keeper(job, rows.indices);
  copy_from_keeper(job, rows.weights);
}

void share_graph(Job& job, Graph& graph) {
  const bool directed = of_keeper(job, graph.directed());
  const std::int64_t self_loops = of_keeper(job, graph.self_loops());
  CsrView outgoing = graph.outgoing();
  std::optional<CsrView> incoming;
  std::vector lenders{share_on_machine(job, outgoing)};
  // The machines' files may differ, which is found out later.
  CsrView reversed = directed ? graph.incoming() : CsrView{};
  lenders.push_back(share_on_machine(job, reversed));
  if (directed) incoming = reversed;
  if (lenders.front()) graph = lent_graph(outgoing, incoming, self_loops, std::move(lenders));
}

Mapping share_features(Job& job, Features& features) {
  const bool is_sparse = of_keeper(job, std::holds_alternative<Csr>(features));
  Csr sparse = std::holds_alternative<Csr>(features) ? std::move(std::get<Csr>(features)) : Csr();
  copy_from_keeper(job, sparse);
  if (is_sparse) features = std::move(sparse);

  const auto* own = std::get_if<HostMatrix<>>(&features);
  MatrixView<const float> dense = own == nullptr ? MatrixView<const float>{} : own->view();
  Mapping mapping = share_on_machine(job, dense);
  if (mapping && !dense.empty()) features = FeatureView{Context(), dense};
  return mapping;
}

}  // namespace

std::vector<Mapping> share_input(Job& job, Dataset& data, WarmStart& start) {
  if (job.ranks() == 1) return {};
  auto& [graph, features, labels, split, subgraphs, targets, left_nodes, triples] = data;
  const auto* dense = std::get_if<HostMatrix<>>(&features);
  const double graph_bytes =
      (8.0 * graph.nodes() + 8.0 * graph.outgoing().entries) * (graph.directed() ? 2 : 1);
  const double feature_bytes = dense == nullptr ? 0 : 4.0 * std::ssize(dense->values);
  // Each is freed once it is copied.
  job.require_host_memory("to share its input",
                          job.local_ranks() > 1 ? std::max(graph_bytes, feature_bytes) : 0);
  share_graph(job, graph);
  for (Csr* rows : {&labels, &subgraphs}) copy_from_keeper(job, *rows);
  for (auto* part : {&split.train, &split.validation, &split.test, &triples.heads,
                     &triples.relations, &triples.tails}) {
    copy_from_keeper(job, *part);
  }
  left_nodes = of_keeper(job, left_nodes);
  copy_from_keeper(job, targets);
  std::span nodes(start.nodes.data, start.nodes.size);
  std::vector mappings{share_features(job, features), share_on_machine(job, start.embeddings),
                       share_on_machine(job, nodes)};
  start.nodes = {nodes.data(), std::ssize(nodes)};
  return mappings;
}

}  // namespace hopvec::jobs

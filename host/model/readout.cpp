#include "host/model/readout.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "hopvec/model.hpp"
#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/overloaded.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

class ReadoutStage final : public Stage {
 public:
  ReadoutStage(Context& context, MatrixView<const float> input, const Csr& subgraphs,
               Reduce readout)
      : plan_(context, subgraphs.view(), {readout}),
        input_(input),
        output_(context, subgraphs.rows, input.cols),
        argmax_(context, readout == Reduce::Max ? subgraphs.rows : 0, input.cols) {}

  void forward(Context& context, const Pass& /*pass*/) override {
    aggregate(context, plan_, input_, output_.view(), {.argmax = argmax_.view()});
  }

  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    aggregate_backward(context, plan_, gradient, input_gradient, {.argmax = argmax_.view()});
  }

  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }

 private:
  AggregationPlan plan_;
  MatrixView<const float> input_;
  Matrix<> output_;
  Matrix<std::int32_t> argmax_;
};

Csr select_rows(const Csr& csr, std::span<const NodeId> rows) {
  Csr selected{std::ssize(rows), csr.cols};
  for (const NodeId row : rows) {
    for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
      selected.indices.push_back(csr.indices[e]);
      if (!csr.weights.empty()) selected.weights.push_back(csr.weights[e]);
    }
    end_row(selected);
  }
  return selected;
}

HostMatrix<> select_rows(const HostMatrix<>& matrix, std::span<const NodeId> rows) {
  HostMatrix<> selected{std::ssize(rows), matrix.cols};
  for (const NodeId row : rows) {
    const float* values = matrix.view().row(row);
    selected.values.insert(selected.values.end(), values, values + matrix.cols);
  }
  return selected;
}

HostMatrix<> select_rows(FeatureView view, std::span<const NodeId> rows) {
  const Buffer<NodeId> listed(view.context, rows);
  Matrix<> selected(view.context, listed.size(), view.values.cols);
  gather_rows(view.context, view.values, listed.view(), selected.view());
  return to_host(view.context, selected.view());
}

/// Adds the edges among `nodes`, which become the next nodes of `edges`.
void add_induced(CsrView graph, std::span<const NodeId> nodes, EdgeList& edges) {
  std::vector<std::pair<NodeId, NodeId>> copies;
  for (const NodeId node : nodes) copies.emplace_back(node, edges.nodes++);
  std::ranges::sort(copies);
  for (const auto& [node, source] : copies) {
    for (std::int64_t e = graph.offsets[node]; e < graph.offsets[node + 1]; ++e) {
      const auto target = std::ranges::lower_bound(copies, std::pair(graph.indices[e], 0));
      if (target == copies.end() || target->first != graph.indices[e]) continue;
      edges.sources.push_back(source);
      edges.targets.push_back(target->second);
      if (graph.weights != nullptr) edges.weights.push_back(graph.weights[e]);
    }
  }
}

}  // namespace

void check_subgraphs(const Csr& subgraphs, std::int64_t nodes) {
  require(subgraphs.rows > 0, "subgraphs are needed, and none were given");
  require(subgraphs.cols == nodes, "the subgraphs have {} columns, but there are {} nodes",
          subgraphs.cols, nodes);
  check_csr(subgraphs.view(), "the subgraphs");
  require(std::ssize(subgraphs.indices) <= std::numeric_limits<NodeId>::max(),
          "the subgraphs have more than 2^31 - 1 nodes in all");
  std::vector<NodeId> latest_row(nodes, kNoNode);
  for (NodeId row = 0; row < subgraphs.rows; ++row) {
    for (const NodeId node : row_of(subgraphs, row)) {
      require(latest_row[node] != row, "subgraph {} lists node {} twice", row, node);
      latest_row[node] = row;
    }
  }
}

std::unique_ptr<Stage> make_readout_stage(Context& context, MatrixView<const float> input,
                                          const Csr& subgraphs, Reduce readout) {
  require(readout != Reduce::Gcn, "a readout is Sum, Mean or Max");
  return std::make_unique<ReadoutStage>(context, input, subgraphs, readout);
}

Dataset batch_of(const Graph& graph, const Features& features, const Csr& subgraphs,
                 const Csr& labels, std::span<const NodeId> chosen) {
  Dataset batch{.subgraphs = select_rows(subgraphs, chosen)};
  EdgeList edges{.directed = graph.directed()};
  for (const NodeId row : chosen) add_induced(graph.outgoing(), row_of(subgraphs, row), edges);
  batch.graph = Graph(edges);
  std::vector<NodeId>& nodes = batch.subgraphs.indices;
  std::visit(Overloaded{[](std::monostate) {},
                        [&](const FeatureView& view) { batch.features = select_rows(view, nodes); },
                        [&](const auto& rows) { batch.features = select_rows(rows, nodes); }},
             features);
  batch.subgraphs.cols = edges.nodes;
  for (NodeId node = 0; node < edges.nodes; ++node) nodes[node] = node;
  if (labels.rows > 0) batch.labels = select_rows(labels, chosen);
  return batch;
}

HostMatrix<> pool(Context& context, const HostMatrix<>& embeddings, const Csr& subgraphs,
                  Reduce readout) {
  check_subgraphs(subgraphs, embeddings.rows);
  // Where the embeddings lie: they may not fit the device, and a copy costs as much as pooling.
  Context host({.threads = backend_of(context).options().threads});
  const auto stage = make_readout_stage(host, embeddings.view(), subgraphs, readout);
  stage->forward(host, {});
  return to_host(host, stage->output());
}

}  // namespace hopvec

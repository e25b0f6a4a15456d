#include "host/training/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/graph/entries.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kBlockRows = 4096;  // The host never holds another whole table.

/// Each node's row of the earlier embeddings, or kNoNode.
std::vector<NodeId> rows_of_nodes(const WarmStart& start, NodeId nodes) {
  const MatrixView<const float> earlier = start.embeddings;
  require(earlier.device == Device{} && start.nodes.device == Device{},
          "the initial embeddings and their nodes must be in host memory");
  require(start.nodes.empty() || start.nodes.size == earlier.rows,
          "the initial embeddings have {} rows, but {} nodes", earlier.rows, start.nodes.size);
  std::vector<NodeId> rows(nodes, kNoNode);
  for (NodeId row = 0; row < earlier.rows; ++row) {
    const NodeId node = start.nodes.empty() ? row : start.nodes.data[row];
    if (node == kNoNode) continue;
    require(node >= 0 && node < nodes,
            "the initial embeddings have node {}, but the graph has {} nodes", node, nodes);
    require(rows[node] == kNoNode, "the initial embeddings have node {} twice", node);
    require(std::all_of(earlier.row(row), earlier.row(row) + earlier.cols,
                        [](float value) { return std::isfinite(value); }),
            "the initial embedding of node {} is not finite", node);
    rows[node] = row;
  }
  return rows;
}

}  // namespace

StartingRows::StartingRows(const WarmStart& start, Graph graph, float scale)
    : earlier_(start.embeddings),
      graph_(std::move(graph)),
      scale_(scale),
      rows_(rows_of_nodes(start, graph_.nodes())) {}

StartingRows StartingRows::columns(std::int64_t first, std::int64_t count) const {
  StartingRows part = *this;
  part.earlier_ = earlier_.col_block(first, count);
  return part;
}

void StartingRows::write_row(std::int64_t node, float* out) const {
  if (node >= graph_.nodes()) return;
  std::vector<NodeId> sources;
  const auto add = [&](std::int64_t from, float /*weight*/) {
    if (rows_[from] != kNoNode) sources.push_back(rows_[from]);
  };
  add(node, 1);
  if (sources.empty()) {
    for_each_entry(graph_.outgoing(), node, add);
    if (graph_.directed()) for_each_entry(graph_.incoming(), node, add);
  }
  if (sources.empty()) return;
  std::fill_n(out, earlier_.cols, 0.0F);
  const float share = 1 / static_cast<float>(sources.size());
  for (const NodeId row : sources) {
    for (std::int64_t j = 0; j < earlier_.cols; ++j)
      out[j] += share * (earlier_.row(row)[j] / scale_);
  }
}

void StartingRows::write(Context& context, MatrixView<float> table, std::int64_t first,
                         std::int64_t stride) const {
  for (std::int64_t row = 0; row < table.rows; row += kBlockRows) {
    const auto part = table.row_block(row, std::min(kBlockRows, table.rows - row));
    HostMatrix<> block = to_host(context, part);
    for (std::int64_t i = 0; i < block.rows; ++i) {
      write_row(first + (row + i) * stride, block.view().row(i));
    }
    copy(context, block.view(), part);
  }
}

}  // namespace hopvec

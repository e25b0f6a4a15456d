#include "host/training/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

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

void set_to_mean(MatrixView<const float> earlier, std::span<const NodeId> sources, float* mean) {
  std::fill_n(mean, earlier.cols, 0.0F);
  const float share = 1 / static_cast<float>(sources.size());
  for (const NodeId row : sources) {
    for (std::int64_t j = 0; j < earlier.cols; ++j) mean[j] += share * earlier.row(row)[j];
  }
}

}  // namespace

StartingRows::StartingRows(const WarmStart& start, Graph graph)
    : earlier_(start.embeddings),
      graph_(std::move(graph)),
      rows_(rows_of_nodes(start, graph_.nodes())) {}

StartingRows StartingRows::columns(std::int64_t first, std::int64_t count) const {
  StartingRows part = *this;
  part.earlier_ = earlier_.col_block(first, count);
  return part;
}

std::vector<NodeId> StartingRows::sources_of(std::int64_t node) const {
  if (node >= graph_.nodes()) return {};
  if (rows_[node] != kNoNode) return {rows_[node]};
  std::vector<NodeId> sources;
  const auto add = [&](CsrView side) {
    for (std::int64_t e = side.offsets[node]; e < side.offsets[node + 1]; ++e) {
      if (rows_[side.indices[e]] != kNoNode) sources.push_back(rows_[side.indices[e]]);
    }
  };
  add(graph_.outgoing());
  if (graph_.directed()) add(graph_.incoming());
  return sources;
}

void StartingRows::write(Context& context, MatrixView<float> table, std::int64_t first,
                         std::int64_t stride) const {
  for (std::int64_t row = 0; row < table.rows; row += kBlockRows) {
    const auto part = table.row_block(row, std::min(kBlockRows, table.rows - row));
    HostMatrix<> block = to_host(context, part);
    for (std::int64_t i = 0; i < block.rows; ++i) {
      const std::vector<NodeId> sources = sources_of(first + (row + i) * stride);
      if (!sources.empty()) set_to_mean(earlier_, sources, block.view().row(i));
    }
    copy(context, block.view(), part);
  }
}

}  // namespace hopvec

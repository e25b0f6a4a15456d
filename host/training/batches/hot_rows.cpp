#include "host/training/batches/hot_rows.hpp"

#include <algorithm>
#include <numeric>

#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

/// In ascending order.
std::vector<NodeId> most_listed(CsrView rows, std::int64_t count) {
  std::vector<NodeId> listings(rows.cols);
  for (std::int64_t entry = 0; entry < rows.entries; ++entry) ++listings[rows.indices[entry]];
  std::vector<NodeId> nodes(rows.cols);
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::nth_element(nodes, nodes.begin() + count, std::greater(),
                           [&](NodeId node) { return listings[node]; });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

template <typename T>
Matrix<T> placed_rows(Context& context, MatrixView<const T> all, std::span<const NodeId> nodes) {
  constexpr std::int64_t kBlockValues = 1 << 22;
  Matrix<T> placed(context, std::ssize(nodes), all.cols);
  const std::int64_t rows = std::clamp<std::int64_t>(kBlockValues / all.cols, 1, placed.rows());
  auto block = HostMatrix<T>::zeros(rows, all.cols);
  for (std::int64_t first = 0; first < placed.rows(); first += rows) {
    const std::int64_t count = std::min(rows, placed.rows() - first);
    for (std::int64_t row = 0; row < count; ++row) {
      std::copy_n(all.row(nodes[first + row]), all.cols, block.view().row(row));
    }
    copy(context, block.view().row_block(0, count), placed.view().row_block(first, count));
  }
  return placed;
}

}  // namespace

std::int64_t HotRows::fitting(const PlacedGraph& graph, const SampledBlock& hop, double bytes) {
  // A column and a weight, twice, and a share of their rows' schedule.
  constexpr double kSlotBytes = 64;
  if (graph.plan.reduce() == Reduce::Max) return 0;
  bytes -= kSlotBytes * static_cast<double>(data_of(hop.plan()).forward.rows.csr.entries);
  const auto row_bytes = std::visit(
      [](auto x) { return static_cast<double>(x.cols * sizeof(*x.data)); }, graph.features);
  return static_cast<std::int64_t>(
      std::clamp(bytes / row_bytes, 0.0, static_cast<double>(graph.plan.cols())));
}

HotRows::HotRows(Context& context, const PlacedGraph& graph, SampledBlock& hop, Shipment& shipment,
                 std::int64_t rows)
    : hop_(hop),
      plan_(hop.cache_plan(context, shipment, rows)),
      places_(graph.plan.cols(), kNoNode) {
  const std::vector<NodeId> nodes = most_listed(data_of(graph.plan).forward.rows.csr, rows);
  for (NodeId place = 0; place < rows; ++place) places_[nodes[place]] = place;
  std::visit([&](auto all) { cache_ = placed_rows(context, all, nodes); }, graph.features);
}

void HotRows::add_terms(Context& context, MatrixView<float> aggregated) const {
  std::visit([&](auto x) { aggregate(context, plan_, x, aggregated, {.accumulate = true}); },
             view_of(cache_));
}

}  // namespace hopvec

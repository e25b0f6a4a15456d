#include "host/analysis/node_split.hpp"

#include <algorithm>
#include <numeric>

#include "host/analysis/draws.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::analysis {

Split random_split(const Csr& labels, double train_share, double validation_share,
                   std::uint64_t seed, std::uint32_t repeat) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < labels.rows; ++node) {
    if (labels.offsets[node] != labels.offsets[node + 1]) nodes.push_back(node);
  }
  Draws(seed, repeat).shuffle(nodes);
  const auto count = static_cast<double>(nodes.size());
  const auto validation = nodes.begin() + static_cast<std::int64_t>(train_share * count);
  const auto test = validation + static_cast<std::int64_t>(validation_share * count);
  require(validation != nodes.begin(), "a share of {} of {} labelled nodes leaves none to train on",
          train_share, nodes.size());
  return {{nodes.begin(), validation}, {validation, test}, {test, nodes.end()}};
}

std::vector<std::vector<NodeId>> stratified_folds(const Csr& labels, int count,
                                                  std::uint64_t seed) {
  require(count <= labels.rows, "{} folds are more than the {} graphs", count, labels.rows);
  std::vector<NodeId> rows(labels.rows);
  std::iota(rows.begin(), rows.end(), 0);
  Draws(seed).shuffle(rows);
  std::ranges::stable_sort(rows, {},
                           [&](NodeId row) { return labels.indices[labels.offsets[row]]; });
  std::vector<std::vector<NodeId>> folds(count);
  for (std::size_t dealt = 0; dealt < rows.size(); ++dealt)
    folds[dealt % count].push_back(rows[dealt]);
  return folds;
}

}  // namespace hopvec::analysis

#include "host/analysis/node_split.hpp"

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

}  // namespace hopvec::analysis

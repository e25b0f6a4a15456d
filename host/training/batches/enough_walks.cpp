#include "host/training/batches/enough_walks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <vector>

#include "host/graph/csr.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kMostSampledSteps = 1 << 18;
constexpr std::int64_t kFewestSampledWalks = 16;

bool has_edge(CsrView rows, NodeId node) {
  for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
    if (weight_at(rows, e) > 0) return true;
  }
  return false;
}

double pairs_in_walk(std::int64_t length, std::int64_t window) {
  const std::int64_t reach = std::min(window, length - 1);
  return static_cast<double>(reach * (2 * length - reach - 1));
}

/// A WalkPlan would prepare every row for the sake of a few.
class SampleWalker {
 public:
  explicit SampleWalker(CsrView rows) : rows_(rows) {}

  /// In nodes.
  int length_from(NodeId node, int most) {
    int length = 1;
    while (length < most && (node = step_from(node)) != kNoNode) ++length;
    return length;
  }

 private:
  NodeId step_from(NodeId node) {
    const auto size = static_cast<std::uint32_t>(row_length(rows_, node));
    if (size == 0) return kNoNode;
    const NodeId* targets = rows_.indices + rows_.offsets[node];
    const kernels::RandomWords random = kernels::philox(0, steps_++, 0);
    if (rows_.weights == nullptr) {
      return targets[kernels::below(size, random.word[0], random.word[1])];
    }
    const std::vector<double>& sums = running_weights(node);
    if (sums.back() == 0) return kNoNode;
    const double place = kernels::unit_float(random.word[0]) * sums.back();
    return targets[std::ranges::upper_bound(sums, place) - sums.begin()];
  }

  const std::vector<double>& running_weights(NodeId node) {
    std::vector<double>& sums = running_weights_[node];
    if (!sums.empty()) return sums;
    double sum = 0;
    for (std::int64_t e = rows_.offsets[node]; e < rows_.offsets[node + 1]; ++e) {
      sums.push_back(sum += std::max(rows_.weights[e], 0.0F));
    }
    return sums;
  }

  CsrView rows_;
  std::uint64_t steps_ = 0;
  std::unordered_map<NodeId, std::vector<double>> running_weights_;
};

}  // namespace

int enough_walks(const Graph& graph, const WalkSimilarity& walks) {
  if (!graph.directed()) return walks.walks_per_node;
  const CsrView outgoing = graph.outgoing();
  const CsrView incoming = graph.incoming();
  // A node without edges gives no pairs, but needs none either.
  std::vector<NodeId> starts;
  std::int64_t dead_ends = 0;
  for (NodeId node = 0; node < outgoing.rows; ++node) {
    if (has_edge(outgoing, node)) {
      starts.push_back(node);
    } else if (has_edge(incoming, node)) {
      ++dead_ends;
    }
  }
  if (dead_ends == 0) return walks.walks_per_node;

  const std::int64_t count = std::ssize(starts);
  const std::int64_t sampled = std::max(kMostSampledSteps / walks.walk_length, kFewestSampledWalks);
  SampleWalker walker(outgoing);
  double pairs = 0;
  for (std::int64_t walk = 0; walk < sampled; ++walk) {
    const NodeId start = starts[walk * count / sampled];
    pairs += pairs_in_walk(walker.length_from(start, walks.walk_length), walks.window);
  }
  const double given = pairs / static_cast<double>(sampled) * static_cast<double>(count);
  const double wanted =
      pairs_in_walk(walks.walk_length, walks.window) * static_cast<double>(count + dead_ends);
  const double times = std::min<double>(wanted / given, walks.walk_length);
  return static_cast<int>(
      std::min<double>(std::round(times * walks.walks_per_node), std::numeric_limits<int>::max()));
}

}  // namespace hopvec

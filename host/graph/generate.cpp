#include "host/graph/generate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "host/runtime/require.hpp"
#include "kernels/common/permutation.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

using kernels::below;
using kernels::philox;
using kernels::RandomWords;

constexpr std::int64_t kMostEdges = std::int64_t{1} << 36;

enum class Stream : std::uint32_t { Partition, Features, RmatEdges, RmatIds };

std::uint64_t key_for(std::uint64_t seed, Stream stream) {
  return kernels::philox_key(seed, kernels::Purpose::Generate, static_cast<std::uint32_t>(stream));
}

/// Uniform in [0, count), less the `skipped` values from `first` on.
NodeId draw_outside(NodeId count, NodeId first, NodeId skipped, const RandomWords& random) {
  const auto drawn = static_cast<NodeId>(below(count - skipped, random.word[0], random.word[1]));
  return drawn < first ? drawn : drawn + skipped;
}

/// Descends through the quadrants for a block of edges at once, so that the loops vectorise.
class RmatBlock {
 public:
  static constexpr int kEdges = 256;

  RmatBlock(const RmatOptions& options, std::uint64_t key, std::int64_t first_edge) {
    const auto bound = [](double share) {
      return static_cast<std::int32_t>(std::lround(share * 0x1p16));
    };
    const std::int32_t a = bound(options.a);
    const std::int32_t ab = bound(options.a + options.b);
    const std::int32_t abc = bound(options.a + options.b + options.c);
    const auto levels = static_cast<int>(std::bit_width<std::uint32_t>(options.nodes - 1));
    constexpr int kLevelsPerDraw = 8;
    std::array<std::array<std::uint32_t, kEdges>, 4> words{};
    for (int level = 0; level < levels; ++level) {
      const int part = level % kLevelsPerDraw;
      if (part == 0) {
        for (int i = 0; i < kEdges; ++i) {
          const RandomWords random = philox(key, first_edge + i, level);
          for (int w = 0; w < 4; ++w) words[w][i] = random.word[w];
        }
      }
      for (int i = 0; i < kEdges; ++i) {
        const auto point = static_cast<std::int32_t>(words[part / 2][i] >> part % 2 * 16 & 0xFFFFU);
        const bool lower = point >= ab;
        const bool right = ((point >= a) != lower) != (point >= abc);
        rows[i] = 2 * rows[i] + static_cast<std::uint32_t>(lower);
        cols[i] = 2 * cols[i] + static_cast<std::uint32_t>(right);
      }
    }
  }

  std::array<std::uint32_t, kEdges> rows{};
  std::array<std::uint32_t, kEdges> cols{};
};

}  // namespace

PlantedPartition planted_partition(const PlantedPartitionOptions& options) {
  const NodeId nodes = options.nodes;
  const std::int64_t communities = options.communities;
  require(communities >= 1, "a planted partition needs at least 1 community, not {}", communities);
  require(nodes >= 2 * communities, "{} communities need at least {} nodes, not {}", communities,
          2 * communities, nodes);
  require(options.mean_degree > 0 && options.mean_degree * nodes <= 2.0 * kMostEdges,
          "the mean degree is {}, but must be positive and give at most {} edges",
          options.mean_degree, kMostEdges);
  require(options.mixing >= 0 && options.mixing <= 1, "mixing is {}, but must be from 0 to 1",
          options.mixing);

  // Nodes take turns as the source, so a mean degree under 2 is raised to give each one an edge.
  const auto edges = std::max<std::int64_t>(nodes, std::llround(options.mean_degree * nodes / 2));
  PlantedPartition result{{nodes, std::vector<NodeId>(edges), std::vector<NodeId>(edges)},
                          std::vector<std::int32_t>(nodes)};
  for (NodeId node = 0; node < nodes; ++node) {
    result.community[node] = static_cast<std::int32_t>(node * communities / nodes);
  }
  const auto first_of = [&](std::int64_t community) {
    return static_cast<NodeId>(kernels::ceil_div(community * nodes, communities));
  };
  const std::uint64_t key = key_for(options.seed, Stream::Partition);
  for (std::int64_t edge = 0; edge < edges; ++edge) {
    const auto source = static_cast<NodeId>(edge % nodes);
    const NodeId first = first_of(result.community[source]);
    const NodeId size = first_of(result.community[source] + 1) - first;
    const RandomWords random = philox(key, edge, 0);
    const bool crosses = communities > 1 && random.word[2] * 0x1p-32 < options.mixing;
    result.edges.sources[edge] = source;
    result.edges.targets[edge] = crosses ? draw_outside(nodes, first, size, random)
                                         : first + draw_outside(size, source - first, 1, random);
  }
  return result;
}

HostMatrix<> community_features(const std::vector<std::int32_t>& community, int width, float signal,
                                std::uint64_t seed) {
  require(width >= 1, "the feature width is {}, but must be at least 1", width);
  require(std::isfinite(signal), "the feature signal is {}, but must be finite", signal);
  std::int64_t communities = 1;
  for (const std::int32_t id : community) {
    require(id >= 0, "a community is numbered {}, but none may be negative", id);
    communities = std::max(communities, std::int64_t{id} + 1);
  }
  // With fewer columns than communities, some communities share one.
  const std::int64_t period = std::min<std::int64_t>(communities, width);
  const std::uint64_t key = key_for(seed, Stream::Features);
  auto features = HostMatrix<>::zeros(std::ssize(community), width);
  for (std::int64_t node = 0; node < features.rows; ++node) {
    RandomWords random{};
    for (int col = 0; col < width; ++col) {
      if (col % 4 == 0) random = philox(key, node, col);
      features(node, col) = 2 * kernels::unit_float(random.word[col % 4]) - 1;
    }
    for (std::int64_t col = community[node] % period; col < width; col += period) {
      features(node, col) += signal;
    }
  }
  return features;
}

EdgeList rmat(const RmatOptions& options) {
  require(options.nodes >= 2, "an R-MAT graph needs at least 2 nodes, not {}", options.nodes);
  require(options.edges >= 0 && options.edges <= kMostEdges,
          "an R-MAT graph has from 0 to {} edges, not {}", kMostEdges, options.edges);
  constexpr double kRounding = 1e-9;
  require(options.a >= 0 && options.b >= 0 && options.c >= 0 &&
              options.a + options.b + options.c <= 1 + kRounding,
          "the R-MAT shares are {}, {} and {}; none may be negative, nor their sum over 1",
          options.a, options.b, options.c);

  EdgeList list{options.nodes, std::vector<NodeId>(options.edges),
                std::vector<NodeId>(options.edges)};
  const auto nodes = static_cast<std::uint32_t>(options.nodes);
  const kernels::Permutation shuffle(nodes, philox(key_for(options.seed, Stream::RmatIds), 0, 0));
  std::vector<NodeId> ids(nodes);
  for (std::uint32_t i = 0; i < nodes; ++i) ids[i] = static_cast<NodeId>(shuffle(i));
  // The matrix is a power of two wide. Wrapping what lies past the last node, and giving a loop a
  // uniform other end, takes bounded time for any shares, which drawing again would not.
  const auto id_of = [&](std::uint32_t i) { return ids[i < nodes ? i : i - nodes]; };

  const std::uint64_t key = key_for(options.seed, Stream::RmatEdges);
  constexpr std::uint64_t kLoopDraw = 32;  // Past the number of any level.
  for (std::int64_t first = 0; first < options.edges; first += RmatBlock::kEdges) {
    const RmatBlock block(options, key, first);
    const auto count = std::min<std::int64_t>(RmatBlock::kEdges, options.edges - first);
    for (std::int64_t i = 0; i < count; ++i) {
      const NodeId source = id_of(block.rows[i]);
      const NodeId target = id_of(block.cols[i]);
      list.sources[first + i] = source;
      list.targets[first + i] = target != source ? target
                                                 : draw_outside(options.nodes, source, 1,
                                                                philox(key, first + i, kLoopDraw));
    }
  }
  return list;
}

}  // namespace hopvec

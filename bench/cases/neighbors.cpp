#include "hopvec/ops/neighbors.hpp"

#include <algorithm>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "host/graph/csr.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/topology.hpp"

namespace hopvec::bench {
namespace {

/// One batch of a loader, with its allocations and its waits.
class NeighborsCase final : public Case {
 public:
  explicit NeighborsCase(const Setting& setting)
      : Case(setting),
        sampler_(timed([&] {
          return NeighborSampler(context_,
                                 topology_of(context_, as_given(graph_, "the graph"), {}));
        })),
        seeds_(context_, spread(graph_.rows, kSeeds)),
        sample_(draw()) {}

  void run() override { sample_ = draw(); }

  void check() override {
    run();
    const std::vector<NodeId> nodes = to_host(context_, sample_.nodes.view());
    const std::vector<NodeId> sources = to_host(context_, sample_.sources.view());
    const std::vector<NodeId> targets = to_host(context_, sample_.targets.view());
    const std::vector<std::int64_t> edges = to_host(context_, sample_.edges.view());
    std::int64_t expected = 0;
    for (std::int64_t place = 0; place < std::ssize(nodes) - sample_.node_counts.back(); ++place) {
      expected += std::min<std::int64_t>(row_length(graph_, nodes[place]), kFanout);
    }
    require(std::ssize(edges) == expected, "{} edges were drawn, not {}", edges.size(), expected);
    for (std::size_t edge = 0; edge < edges.size(); ++edge) {
      const std::int64_t* ends = graph_.offsets + nodes.at(targets[edge]);
      require(edges[edge] >= ends[0] && edges[edge] < ends[1] &&
                  graph_.indices[edges[edge]] == nodes.at(sources[edge]),
              "edge {} of the sample is not the graph's", edge);
    }
  }

  [[nodiscard]] Work work() const override {
    const auto edges = static_cast<double>(sample_.edges.size());
    return {.items = edges, .bytes = 24 * edges + 12 * static_cast<double>(sample_.nodes.size())};
  }

 private:
  static constexpr int kSeeds = 1024;
  static constexpr int kFanout = 10;

  NeighborSample draw() {
    return sample_neighbors(context_, sampler_, seeds_.view(),
                            {.fanout = {kFanout, kFanout, kFanout}, .key = {++draws_}});
  }

  NeighborSampler sampler_;
  Buffer<NodeId> seeds_;
  std::uint64_t draws_ = 0;
  NeighborSample sample_;
};

}  // namespace

void add_sampling_cases(const Options& /*options*/, std::vector<Recipe>& recipes) {
  recipes.push_back(recipe<NeighborsCase>("neighbors", "10_10_10"));
}

}  // namespace hopvec::bench

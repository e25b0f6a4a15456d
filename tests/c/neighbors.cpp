#include <vector>

#include "tests/c/c_test.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using CNeighbors = CTest;

TEST_F(CNeighbors, ASampleOutlastsItsSamplerAndLendsItsTopology) {
  const Csr graph = csr_of(4, {{}, {}, {1, 3}, {0}});
  const hopvec_csr rows = c_view(graph);
  HostMatrix<> weights{1, 3, {0, 1, 1}};
  hopvec_topology* topology = nullptr;
  hopvec_neighbor_sampler* sampler = nullptr;
  hopvec_neighbor_sample* sample = nullptr;
  ASSERT_TRUE(works(hopvec_topology_from_csr(context, &rows, nullptr, &topology)));
  ASSERT_TRUE(works(hopvec_neighbor_sampler_create(context, topology, c_view(weights), &sampler)));
  const std::int32_t seeds[] = {2, 9};
  const std::int32_t fanout[] = {1, -1};
  const hopvec_neighbor_sample_options options{sizeof options, 2, fanout};
  EXPECT_TRUE(refused("seed 1 is 9",
                      hopvec_sample_neighbors(context, sampler, seeds, 2, &options, &sample)));
  ASSERT_TRUE(works(hopvec_sample_neighbors(context, sampler, seeds, 1, &options, &sample)));
  hopvec_neighbor_sampler_destroy(sampler);
  hopvec_topology_destroy(topology);

  hopvec_neighbor_sample_arrays got{sizeof got};
  ASSERT_TRUE(works(hopvec_neighbor_sample_get(sample, &got)));
  const auto listed = [](const auto* first, std::int64_t count) {
    return std::vector<std::int64_t>(first, first + count);
  };
  using List = std::vector<std::int64_t>;
  EXPECT_EQ(listed(got.nodes, got.node_count), (List{2, 3, 0}));
  EXPECT_EQ(listed(got.sources, got.edge_count), (List{1, 2}));
  EXPECT_EQ(listed(got.targets, got.edge_count), (List{0, 1}));
  EXPECT_EQ(listed(got.edges, got.edge_count), (List{1, 2}));
  EXPECT_EQ(listed(got.node_counts, 3), (List{1, 1, 1}));
  EXPECT_EQ(listed(got.edge_counts, 2), (List{1, 1}));
  EXPECT_EQ(got.seeds, nullptr);

  hopvec_aggregation_plan* plan = nullptr;
  ASSERT_TRUE(
      works(hopvec_aggregation_plan_from_topology(context, got.topology, {}, nullptr, &plan)));
  hopvec_neighbor_sample_destroy(sample);
  HostMatrix<> x{3, 1, {1, 10, 100}};
  HostMatrix<> sums = x;
  EXPECT_TRUE(works(hopvec_aggregate(context, plan, c_view(x), c_view(sums), nullptr)));
  EXPECT_EQ(sums.values, (std::vector<float>{10, 100, 0}));
  hopvec_aggregation_plan_destroy(plan);
}

}  // namespace
}  // namespace hopvec::test

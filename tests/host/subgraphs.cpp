#include <gtest/gtest.h>

#include <cmath>

#include "hopvec/model.hpp"
#include "host/model/neighborhood_rows.hpp"
#include "host/model/readout.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

TEST(Subgraphs, PoolBySumMeanAndMax) {
  Context context;
  const HostMatrix<> z{3, 1, {-1, -2, 6}};
  const Csr sets = csr_of(3, {{0, 1}, {}, {2, 1}});
  EXPECT_EQ(pool(context, z, sets, Reduce::Sum).values, (std::vector<float>{-3, 0, 4}));
  EXPECT_EQ(pool(context, z, sets, Reduce::Mean).values, (std::vector<float>{-1.5, 0, 2}));
  EXPECT_EQ(pool(context, z, sets, Reduce::Max).values, (std::vector<float>{-1, 0, 6}));
  EXPECT_TRUE(fails_with("node 1 twice", [&] {
    pool(context, z, csr_of(3, {{1, 1}}), Reduce::Sum);
  }));
}

TEST(Subgraphs, ABatchCopiesSharedNodesAndKeepsOnlyInnerEdges) {
  const Graph path({4, {0, 1, 2}, {1, 2, 3}, {5, 6, 7}});
  const std::vector<NodeId> chosen{1, 0};
  const Dataset batch = batch_of(path, HostMatrix<>{4, 1, {10, 11, 12, 13}},
                                 csr_of(4, {{0, 1, 3}, {2, 1}}), csr_of(2, {{0}, {1}}), chosen);
  const CsrView rows = batch.graph.outgoing();
  EXPECT_EQ(std::vector(rows.indices, rows.indices + rows.entries),
            (std::vector<NodeId>{1, 0, 3, 2}));
  EXPECT_EQ(std::vector(rows.weights, rows.weights + rows.entries),
            (std::vector<float>{6, 6, 5, 5}));
  EXPECT_EQ(std::get<HostMatrix<>>(batch.features).values,
            (std::vector<float>{12, 11, 10, 11, 13}));
  EXPECT_EQ(batch.labels.indices, (std::vector<NodeId>{1, 0}));
}

TEST(NeighborhoodRows, SurfingGivesThePositivePmiOfTheExactVisits) {
  // Two separate edges. Going on with chance 1/2, a surfer who has left one end is at the other for
  // 2/3 of the time and back for 1/3, where chance alone gives 1/4.
  const Graph graph({4, {0, 2}, {1, 3}});
  const Csr rows = neighborhood_rows(Context(),
                                     {.encoder = NeighborhoodEncoder{.surfing = 0.5F},
                                      .inputs = 4,
                                      .visit_shares = visit_shares(graph)},
                                     graph);
  const float back = std::log(4.0F / 3) / std::log(8.0F / 3);
  EXPECT_EQ(rows.indices, (std::vector<NodeId>{0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(near(rows.weights, std::vector<float>{back, 1, 1, back, back, 1, 1, back}, 1e-3));
}

}  // namespace
}  // namespace hopvec::test

#include "hopvec/ops/walk.hpp"

#include "host/graph/generate.hpp"
#include "tests/simt/sectors.hpp"
#include "tests/support/backend_test.hpp"

namespace hopvec::test {
namespace {

using WalkSectors = BackendTest;

TEST_F(WalkSectors, StoresAreCoalescedAndWriteEachNodeOnce) {
  const Graph graph(rmat({.nodes = 256, .edges = 2048}));
  Matrix<NodeId> walks(tested, 96, 80);
  const std::int64_t bytes = walks.rows() * walks.cols() * sizeof(NodeId);
  for (const WalkBias bias : {WalkBias{}, WalkBias{0.5, 2}}) {
    const WalkPlan plan(tested, graph.outgoing(), bias);
    tested.synchronize();
    const simt::SectorCounter counter(walks.view().data, bytes);
    random_walks(tested, plan, walks.view());
    tested.synchronize();
    EXPECT_EQ(counter.stores.bytes, bytes);
    EXPECT_EQ(counter.stores.overfetch(), 1);
    EXPECT_EQ(counter.stores.requests, bytes / 128);
  }
}

}  // namespace
}  // namespace hopvec::test

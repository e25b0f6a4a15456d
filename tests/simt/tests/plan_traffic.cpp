// What passes between the host and the device while a plan is built.
#include "host/training/batches/noise.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

using PlanTraffic = BackendTest;

/// Three readings of the findings, and the first and the last offset.
constexpr int kMostReadings = 5;
constexpr int kMostBytesRead = 3 * 64 + 16;

TEST_F(PlanTraffic, AJobUploadsAnUndirectedGraphOnceForItsWalksAndItsNoise) {
  for (const bool weighted : {false, true}) {
    const Graph graph = hubs_and_leaves(2, 500, weighted);
    simt::counts() = {};
    plan_walks_and_noise(tested, graph, {0.5, 2});
    constexpr int kNoiseOffsetBytes = 16;
    EXPECT_EQ(simt::counts().to_device.bytes, 8 * (graph.nodes() + 1) +
                                                  graph.outgoing().entries * (weighted ? 8 : 4) +
                                                  kNoiseOffsetBytes);
    EXPECT_LE(simt::counts().to_host.copies, kMostReadings);
    EXPECT_LE(simt::counts().to_host.bytes, kMostBytesRead);
  }
}

TEST_F(PlanTraffic, AMatrixOnTheDeviceStaysThereEvenToBeSorted) {
  const Csr rows = random_csr({.rows = 300, .cols = 300, .hub_rows = {900}, .weighted = true});
  const Buffer<std::int64_t> offsets(tested, rows.offsets);
  const Buffer<NodeId> indices(tested, rows.indices);
  const Buffer<float> weights(tested, rows.weights);
  simt::counts() = {};
  const WalkPlan plan(
      tested,
      {300, 300, indices.size(), offsets.data(), indices.data(), weights.data(), tested.device()},
      {0.5, 2});
  EXPECT_EQ(simt::counts().to_device.bytes, 0);
  EXPECT_LE(simt::counts().to_host.copies, kMostReadings);
  EXPECT_LE(simt::counts().to_host.bytes, kMostBytesRead);
}

}  // namespace
}  // namespace hopvec::test

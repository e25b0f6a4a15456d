#include <numeric>
#include <utility>
#include <vector>

#include "hopvec/ops/pair_loss.hpp"
#include "hopvec/ops/skipgram.hpp"
#include "tests/simt/sectors.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using PairCoalescing = BackendTest;

TEST_F(PairCoalescing, GathersAndStoresFillTheirSectors) {
  constexpr int kNodes = 40;
  Context context = tested_context({.deterministic = true});
  std::vector<NodeId> scattered(24);
  for (int i = 0; i < std::ssize(scattered); ++i) scattered[i] = i * 17 % kNodes;
  const Buffer<NodeId> nodes(context, scattered);
  for (const int width : {16, 64, 128, 256}) {
    const Matrix<> table(context, random_matrix(kNodes, width, 1).view());
    Matrix<> gradient(context, table.view());
    context.synchronize();
    const std::size_t bytes = sizeof(float) * kNodes * width;
    const simt::SectorCounter gathers(table.view().data, bytes);
    const simt::SectorCounter sums(gradient.view().data, bytes);
    pair_loss(context, {nodes.view(), nodes.view()}, {table.view(), table.view()},
              {gradient.view(), gradient.view()}, {});
    context.synchronize();
    EXPECT_LT(gathers.loads.overfetch(), 1.1) << width;
    EXPECT_LT(sums.stores.overfetch(), 1.1) << width;
  }
}

// Before compute capability 9.0, an atomic instruction adds one float a lane.
TEST_F(PairCoalescing, AtomicsAreAsWideAsTheDeviceHasAndFillTheirSectors) {
  constexpr int kWidth = 128;
  const std::vector<NodeId> walk{0, 2, 1, 3};
  for (const auto& [capability, lane_bytes] : {std::pair{80, 4}, std::pair{90, 16}}) {
    simt::machine().compute_capability = capability;
    Context context = tested_context({.precision = Precision::StrictFp32});
    const Buffer<NodeId> nodes(context, walk);
    const NodeDistribution noise(context, std::vector<float>(walk.size(), 1));
    Matrix<> table(context, random_matrix(nodes.size(), kWidth, 1).view());
    Matrix<> sums(context, table.view());
    const auto expect_full_atomics = [&, bytes = lane_bytes](const auto& action) {
      context.synchronize();
      const simt::SectorCounter counter(sums.view().data, sizeof(float) * sums.rows() * kWidth);
      action();
      context.synchronize();
      EXPECT_EQ(counter.stores.bytes, counter.stores.requests * 32 * bytes);
      EXPECT_EQ(counter.stores.overfetch(), 1);
    };
    expect_full_atomics([&] {
      pair_loss(context, {nodes.view(), nodes.view()}, {table.view(), table.view()},
                {sums.view(), sums.view()}, {});
    });
    expect_full_atomics([&] {
      skipgram_update(context, as_matrix(nodes.view(), 1, nodes.size()), noise, table.view(),
                      sums.view(), {});
    });
  }
}

TEST_F(PairCoalescing, APieceReadsAndAddsToEachRowOnceInWholeSectors) {
  constexpr int kWidth = 128;
  constexpr int kRowBytes = kWidth * sizeof(float);
  constexpr int kNodes = 2000;  // So that no instruction meets a negative twice.
  std::vector<NodeId> walk(80);
  std::iota(walk.begin(), walk.end(), 0);
  for (const auto& [capability, lane_bytes] : {std::pair{80, 4}, std::pair{90, 16}}) {
    simt::machine().compute_capability = capability;
    Context context = tested_context();
    const Buffer<NodeId> nodes(context, walk);
    const NodeDistribution noise(context, std::vector<float>(kNodes, 1));
    Matrix<> tables(context, random_matrix(2 * kNodes, kWidth, 1).view());
    context.synchronize();
    const simt::SectorCounter counter(tables.view().data, 2 * kNodes * kRowBytes);
    skipgram_update(context, as_matrix(nodes.view(), 1, 80), noise,
                    tables.view().row_block(0, kNodes), tables.view().row_block(kNodes, kNodes),
                    {});
    context.synchronize();
    // An atomic also counts as a load.
    EXPECT_EQ(counter.stores.bytes, (80 + 80 + 48) * kRowBytes);
    EXPECT_EQ(counter.loads.bytes, 2 * counter.stores.bytes);
    EXPECT_EQ(counter.stores.bytes, counter.stores.requests * 32 * lane_bytes);
    EXPECT_LE(counter.stores.overfetch(), 1);
    EXPECT_LE(counter.loads.overfetch(), 1);
  }
}

}  // namespace
}  // namespace hopvec::test

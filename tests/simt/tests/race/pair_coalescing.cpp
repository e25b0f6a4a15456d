#include <vector>

#include "hopvec/ops/pair_loss.hpp"
#include "tests/simt/sectors.hpp"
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

}  // namespace
}  // namespace hopvec::test

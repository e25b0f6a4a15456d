#include "hopvec/ops/sample.hpp"

#include <algorithm>
#include <cmath>

#include "hopvec/buffer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

using Sample = BackendTest;

std::vector<NodeId> drawn(Context& context, const std::vector<float>& weights, int count) {
  Buffer<NodeId> out(context, count);
  draw_nodes(context, NodeDistribution(context, weights), out.view(), {3});
  return to_host(context, out.view());
}

TEST_F(Sample, DrawsFollowTheWeightsAndAreTheSameOnEveryBackEnd) {
  constexpr int kDraws = 20000;
  const std::vector<float> weights{1, 0, 6, 3, 0};
  const std::vector<NodeId> nodes = drawn(tested, weights, kDraws);
  EXPECT_EQ(nodes, drawn(reference, weights, kDraws));
  for (NodeId node = 0; node < std::ssize(weights); ++node) {
    const double share = weights[node] / 10.0;
    EXPECT_NEAR(std::ranges::count(nodes, node), kDraws * share,
                4 * std::sqrt(kDraws * share * (1 - share)));
  }
}

TEST_F(Sample, RefusesWeightsThatAreNoDistribution) {
  EXPECT_TRUE(fails_with("node 1 has the weight -1", [&] { drawn(tested, {1, -1}, 1); }));
  EXPECT_TRUE(fails_with("no weight is positive", [&] { drawn(tested, {0, 0}, 1); }));
}

}  // namespace
}  // namespace hopvec::test

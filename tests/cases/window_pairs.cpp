#include <numeric>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/ops/window_pairs.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

using WindowPairs = BackendTest;
using Nodes = std::vector<NodeId>;

constexpr NodeId kPad = kNoNode;

/// The sources and targets for the walks in all but the first column, written between guards.
std::pair<Nodes, Nodes> pairs_of(Context& context, const HostMatrix<NodeId>& walks, int window) {
  constexpr NodeId kGuard = -77;
  const Matrix<NodeId> input(context, walks.view());
  const std::int64_t pairs = walks.rows * (walks.cols - 1) * 2 * window;
  Buffer<NodeId> memory(context, Nodes(2 * pairs + 3, kGuard));
  const Span<NodeId> sources = memory.view().subspan(1, pairs);
  const Span<NodeId> targets = memory.view().subspan(pairs + 2, pairs);
  window_pairs(context, input.view().col_block(1, walks.cols - 1), window, sources, targets);
  const Nodes all = to_host(context, memory.view());
  EXPECT_EQ((Nodes{all.front(), all[pairs + 1], all.back()}), Nodes(3, kGuard));
  return {to_host(context, sources), to_host(context, targets)};
}

TEST_F(WindowPairs, NeverPairPadding) {
  const auto [sources, targets] = pairs_of(tested, {1, 5, {9, 5, 6, 7, kPad}}, 1);
  EXPECT_EQ(sources, (Nodes{kPad, 5, 6, 6, 7, kPad, kPad, kPad}));
  EXPECT_EQ(targets, (Nodes{kPad, 6, 5, 7, 6, kPad, kPad, kPad}));
}

TEST_F(WindowPairs, GoFromLeftToRightWithinOneWalk) {
  for (const auto& [length, window] : {std::pair{0, 2}, {1, 1}, {3, 5}, {13, 3}, {40, 10}}) {
    auto walks = HostMatrix<NodeId>::zeros(21, length + 1);
    std::iota(walks.values.begin(), walks.values.end(), 0);
    std::pair<Nodes, Nodes> expected;
    for (const NodeId node : walks.values) {
      const int col = node % (length + 1);
      for (int shift = -window; col > 0 && shift <= window; ++shift) {
        if (shift == 0) continue;
        const bool inside = col + shift >= 1 && col + shift <= length;
        expected.first.push_back(inside ? node : kPad);
        expected.second.push_back(inside ? node + shift : kPad);
      }
    }
    EXPECT_EQ(pairs_of(tested, walks, window), expected) << "length " << length;
  }
}

TEST_F(WindowPairs, NameWhatIsWrongWithTheirArguments) {
  const Matrix<NodeId> walks(tested, 1, 2);
  Buffer<NodeId> memory(tested, 8);
  const auto pair_up = [&](int window, int targets_at) {
    return [=, this, &walks, &memory] {
      window_pairs(tested, walks.view(), window, memory.view().subspan(0, 4),
                   memory.view().subspan(targets_at, 4));
    };
  };
  EXPECT_TRUE(fails_with("window is 0", pair_up(0, 4)));
  EXPECT_TRUE(fails_with("sources has 4 elements, but must have 8", pair_up(2, 4)));
  EXPECT_TRUE(fails_with("sources and targets must not overlap", pair_up(1, 3)));
}

}  // namespace
}  // namespace hopvec::test

#include "kernels/common/replica_changes.hpp"

#include "tests/support/backend_test.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using ReplicaChanges = BackendTest;

/// The agreed table, and the first replica, to which `meanwhile` is added before the merge.
std::pair<HostMatrix<>, HostMatrix<>> merged(Context& context, const HostMatrix<>& before,
                                             const std::vector<HostMatrix<>>& replicas,
                                             const std::vector<float>& direction,
                                             float meanwhile = 0) {
  GuardedMatrix agreed(context, before, Layout::Padded);
  const Buffer<float> along(context, direction);
  auto sums = HostMatrix<>::zeros(before.rows, before.cols + kernels::kChangeSquares);
  GuardedMatrix own(context, sums);
  for (auto replica = replicas.rbegin(); replica != replicas.rend(); ++replica) {
    const Matrix<> table(context, replica->view());
    backend_of(context).measure_changes({table.view(), agreed.view(), along.data(), own.view()});
    std::ranges::transform(sums.values, own.read().values, sums.values.begin(), std::plus());
  }
  HostMatrix<> later = replicas.front();
  for (float& value : later.values) value += meanwhile;
  GuardedMatrix table(context, later);
  const Matrix<> summed(context, sums.view());
  backend_of(context).merge_changes(
      {own.view(), summed.view(), along.data(), table.view(), agreed.view()});
  return {agreed.read(), table.read()};
}

TEST_F(ReplicaChanges, AddUpIfUnrelatedAndAreAveragedIfAlike) {
  // Rows: no change; one replica's; two at right angles; the same step along the direction; the
  // same across it, which is taken 1.5 times; and both at once.
  const HostMatrix<> first{6, 3, {0, 0, 0, 1, 2, 3, 0, 2, 0, 4, 0, 0, 0, 0, 2, 4, 2, 0}};
  const HostMatrix<> second{6, 3, {0, 0, 0, 0, 0, 0, 0, 0, 5, 4, 0, 0, 0, 0, 2, 4, 0, 5}};
  const HostMatrix<> expected{6, 3, {0, 0, 0, 1, 2, 3, 0, 2, 5, 4, 0, 0, 0, 0, 3, 4, 2, 5}};
  auto [agreed, table] =
      merged(tested, HostMatrix<>::zeros(6, 3), {first, second}, {1, 0, 0}, 0.5F);
  EXPECT_TRUE(near(agreed, expected, 1e-6));
  for (float& value : table.values) value -= 0.5F;
  EXPECT_TRUE(near(table, expected, 1e-6));
}

TEST_F(ReplicaChanges, FollowTheReferenceAndLeaveIdleReplicasAsAgreed) {
  for (const int width : {1, 31, 32, 33, 130}) {
    const HostMatrix<> before = random_matrix(19, width, 1);
    const std::vector replicas{random_matrix(19, width, 2), random_matrix(19, width, 3),
                               random_matrix(19, width, 4)};
    for (const float part : {0.0F, 1 / std::sqrt(static_cast<float>(width))}) {
      const std::vector<float> direction(width, part);
      const auto [agreed, table] = merged(tested, before, replicas, direction);
      EXPECT_TRUE(near(agreed, merged(reference, before, replicas, direction).first, 1e-4));
      EXPECT_EQ(table.values, agreed.values);
    }
  }
}

}  // namespace
}  // namespace hopvec::test
